/**
 * Each is started once, and stays warm. `consume` has it read a topic from its start, and gives a function that ends
 * that. With `isLive`, it has the settings for the least delay, and otherwise those for the highest rate.
 */
import { ENCODINGS, startConnect } from '../../cdc/connect.ts';
import { startRegistry } from '../../services/registry.ts';
import { SHAPES } from '../debezium.ts';
import { AT_FULL_SPEED, startProgram } from './processes.ts';

export const jdbcUrl = ({ postgres }) =>
  `jdbc:postgresql://${new URL(postgres.url).host}/postgres?user=postgres&reWriteBatchedInserts=true`;

/** The deployed function, behind a program that stands for Lambda's poller. The poller's CPU counts as ours. */
export async function behindPollers(bench, brokers, parts, options) {
  const stream = await bench.deploy('stream', parts, options);
  const functions = stream.start(2).each;
  const pollers = functions.map((_, partition) =>
    startProgram('Poller', ['kafka'], [brokers, partition, bench.folder], bench.folder),
  );
  const relay = async (poller, partition) => {
    for (let path = await poller.nextLine(); path !== 'stopped'; path = await poller.nextLine()) {
      await functions[partition].invoke([path]);
      poller.stdin.write('next\n');
    }
  };
  return {
    pids: [...functions, ...pollers].map(({ pid }) => pid),
    async consume(topic) {
      const tell = (line) => pollers.map(({ stdin }) => stdin.write(`${line}\n`));
      tell(topic);
      const relays = Promise.all(pollers.map(relay));
      return () => tell('stop') && relays;
    },
    stop: () => Promise.all([...pollers, ...functions].map((own) => own.stop())),
  };
}

const wormhole = (bench, brokers, encoding) => behindPollers(bench, brokers, bench.readingDebezium(encoding));
const flink = (bench, brokers, encoding) =>
  flinkProgram(bench, 'FlinkUpsert', [brokers, encoding === 'schemas']);

export async function flinkProgram(bench, name, [brokers, ...more]) {
  const program = startProgram(name, ['flink'], [brokers, jdbcUrl(bench), ...more], bench.folder);
  const ask = (line) => program.stdin.write(`${line}\n`) && program.nextLine();
  return {
    pids: [program.pid],
    async consume(topic, isLive) {
      await ask(`${topic} ${isLive ? '10ms' : '1s'}`);
      return () => ask('stop');
    },
    stop: program.stop,
  };
}

const COPIED = `drop table if exists copied; create table copied (id bigint primary key, customer_id bigint,
  price numeric(12, 2), qty int, ordered_on date, paid_at timestamp(6), name text, city text, note text)`;

async function connect(bench, brokers, encoding) {
  const registry = encoding === 'avro' ? await registryWithShapes() : undefined;
  const worker = await startConnect(brokers, bench.folder, { folders: ['peers'], flags: AT_FULL_SPEED });
  let runs = 0;
  return {
    pids: [worker.pid()],
    table: 'copied',
    // A sink connector runs no SQL, so the comparison does that for it.
    rows: 'select *, price * qty as amount, extract(year from ordered_on) as order_year from (select id, customer_id, price, qty, ordered_on, paid_at, upper(name) as name, city, note from copied) as copied',
    async consume(topic) {
      const name = `${topic}-${runs++}`;
      await bench.client.query(`${COPIED}; checkpoint`);
      await worker.configure(name, {
        ...ENCODINGS[encoding](registry),
        ...{ 'connector.class': 'JdbcUpsert', 'tasks.max': '2', topics: topic, url: jdbcUrl(bench) },
        'consumer.override.max.poll.records': '10000',
        'consumer.override.max.partition.fetch.bytes': '16000000',
      });
      return () => worker.remove(name);
    },
    stop: () => Promise.all([worker.kill(), registry?.stop()]),
  };
}

/** An empty registry gives them the ids that they were recorded with. */
async function registryWithShapes() {
  const registry = await startRegistry();
  for (const [index, { schema }] of Object.values(SHAPES.avro.answers).entries())
    await fetch(`${registry.url}/subjects/shape-${index}/versions`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ schema }),
    });
  return registry;
}

/** A JDBC sink needs a schema, and Flink's format for Debezium's Avro needs Confluent's libraries. */
export const CONTENDERS = {
  plain: { wormhole, flink },
  schemas: { wormhole, flink, connect },
  avro: { wormhole, connect },
};
