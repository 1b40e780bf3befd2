import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { startKafka, withAdmin } from '../../services/kafka-broker.ts';
import { waitUntil } from '../../services/servers.ts';
import { percentile } from '../bench.ts';
import { debeziumWorkload, LAST_IDS } from '../debezium.ts';
import { emptyTable, liveFingerprint } from '../table.ts';
import { FIRST_ID, PARTITIONS } from '../workload.ts';
import { CONTENDERS } from './contenders.ts';
import { startProgram, usageOf } from './processes.ts';

const LIMIT_MS = 900_000;
const LIVE = { perSecond: 1000, warmSeconds: 10, seconds: 20 };

/** Wormhole and its peers, each from the same broker into the same Postgres. */
export class Race {
  #topics = 0;

  static async open(bench) {
    const { brokers } = bench.untilMeasured(await startKafka());
    const producer = bench.untilMeasured(startProgram('Producer', ['kafka'], [brokers], bench.folder));
    return Object.assign(new Race(), { bench, brokers, producer });
  }

  /** One contender runs at a time, so that an idle one takes no CPU from another. */
  async medians(encoding) {
    const input = await this.bench.debezium(encoding);
    const warmUp = await this.filledTopic({ ...input.workload, changes: input.workload.changes / 5 });
    const topic = await this.filledTopic(input.workload);
    return this.#forEachContender(encoding, async (contender, name) => {
      await this.#drain(contender, warmUp);
      const run = async () => {
        const tableOf = () => liveFingerprint(this.bench.client, contender.rows);
        // A peer's last deletes may follow its last rows, and stopping it in between would drop them.
        const settle = () =>
          waitUntil('the table is whole', async () => (await tableOf()) === input.liveRows, 20_000).catch(
            () => {},
          );
        const result = await this.#drain(contender, topic, settle);
        assert.equal(await tableOf(), input.liveRows, `${name} left a wrong table.`);
        return result;
      };
      return (await this.bench.medians({ run }, { warmUps: 0 })).run;
    });
  }

  /** From handing a change to the producer until the commit that makes it visible. Every change is an insert. */
  delays(encoding) {
    const { perSecond, warmSeconds, seconds } = LIVE;
    const workload = {
      ...debeziumWorkload(encoding),
      changes: perSecond * (warmSeconds + seconds),
      hasOnlyInserts: true,
    };
    return this.#forEachContender(encoding, async (contender) => {
      const { table = 'orders' } = contender;
      await this.#drain(contender, await this.filledTopic({ ...workload, changes: 100_000 }));
      const topic = await this.#newTopic();
      await emptyTable(this.bench.client);
      const stop = await contender.consume(topic, true);
      const sentMs = await this.#sendEvenly(topic, workload, perSecond);
      await this.until(hasEnded(table));
      await stop();
      const { rows } = await this.bench.client.query(
        `select (id - ${FIRST_ID})::int as key, extract(epoch from pg_xact_commit_timestamp(xmin))::float8 * 1000 as ms from ${table}`,
      );
      assert.equal(rows.length, workload.changes, 'A contender left a wrong table.');
      const delays = rows
        .filter(({ key }) => key >= perSecond * warmSeconds && key in sentMs)
        .map(({ key, ms }) => ms - sentMs[key]);
      return { medianMs: percentile(delays, 50), p99Ms: percentile(delays, 99) };
    });
  }

  async #forEachContender(encoding, measure) {
    const figures = {};
    for (const [name, start] of Object.entries(CONTENDERS[encoding])) {
      const contender = await start(this.bench, this.brokers, encoding);
      figures[`${name} ${encoding}`] = await measure(contender, `${name} ${encoding}`).finally(
        contender.stop,
      );
    }
    return figures;
  }

  /** The clock starts with the first visible row, so that planning a job or joining a group does not count. */
  async #drain({ consume, pids, table = 'orders' }, topic, settle = () => {}) {
    await emptyTable(this.bench.client);
    const stop = await consume(topic, false);
    await this.until(`exists (select from ${table})`);
    const [startMs, before] = [performance.now(), usageOf(pids)];
    await this.until(hasEnded(table));
    const [seconds, { cpuSeconds, peakMb }] = [(performance.now() - startMs) / 1000, usageOf(pids)];
    await settle();
    await stop();
    return { seconds, cpuSeconds: cpuSeconds - before.cpuSeconds, peakMb };
  }

  async until(condition) {
    for (const deadline = Date.now() + LIMIT_MS; Date.now() < deadline; await setTimeout(20))
      if ((await this.bench.client.query(`select ${condition} as holds`)).rows[0].holds) return;
    throw new Error(`A contender did not get as far as: ${condition}`);
  }

  async #newTopic() {
    const topic = `shop-${this.#topics++}`;
    const topics = [{ topic, numPartitions: PARTITIONS.length }];
    await withAdmin(this.brokers, async (admin) => {
      await admin.createTopics({ topics, waitForLeaders: false });
      await waitUntil('the topic has leaders', () => admin.fetchTopicOffsets(topic));
    });
    return topic;
  }

  async filledTopic({ generate, encode, ...workload }) {
    const topic = await this.#newTopic();
    for (const partition of PARTITIONS)
      for (const message of generate(partition, workload))
        if (!this.#send(topic, partition, encode(message))) await once(this.producer.stdin, 'drain');
    this.producer.stdin.write(frameOf([null]));
    await this.producer.nextLine();
    return topic;
  }

  /** Gives the time at which each change was sent. */
  async #sendEvenly(topic, { generate, encode, ...workload }, perSecond) {
    const partitions = PARTITIONS.map((partition) =>
      Array.from(generate(partition, workload), (message) => encode(message)),
    );
    const [sentMs, startMs] = [[], Date.now()];
    for (let number = 0; number < workload.changes; number++) {
      const waitMs = startMs + (number * 1000) / perSecond - Date.now();
      if (waitMs > 0) await setTimeout(waitMs);
      const partition = number % PARTITIONS.length;
      sentMs.push(Date.now());
      this.#send(topic, partition, partitions[partition][Math.floor(number / PARTITIONS.length)]);
    }
    return sentMs;
  }

  #send(topic, partition, records) {
    return this.producer.stdin.write(
      frameOf(records.flatMap(({ key, value }) => [topic, String(partition), key, value])),
    );
  }
}

const hasEnded = (table) => `(select count(*) from ${table} where id in (${LAST_IDS})) = ${LAST_IDS.length}`;

/** Each part after its length, which is -1 for a null. */
function frameOf(parts) {
  return Buffer.concat(
    parts.flatMap((part) => {
      const [length, bytes] = [Buffer.alloc(4), Buffer.from(part ?? '')];
      length.writeInt32BE(part === null ? -1 : bytes.length);
      return [length, bytes];
    }),
  );
}
