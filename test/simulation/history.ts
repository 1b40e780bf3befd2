import { expect } from 'vitest';
import { LocalLauncher } from '../../cli/local/local-launcher.ts';
import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { defineJob } from '../../shared/control/manifest/define-jobs.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { JobHandler } from '../../shared/runners/jobs/handler.ts';
import { Jobs } from '../../shared/runners/jobs/jobs.ts';
import { DeadLetters } from '../../shared/runners/recovery/dead-letters.ts';
import { Recovery } from '../../shared/runners/recovery/recovery.ts';
import { createStreamHandler } from '../../shared/runners/stream/handler.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { FlowCatalog } from '../../shared/storage/flow-catalog.ts';
import { SYSTEM_COLUMNS } from '../support/database.ts';
import { ORDERS } from '../support/messages.ts';
import { BACKUP } from '../support/platform.ts';
import { seededRandom } from '../support/random.ts';
import { checkedCounts } from '../support/stream.ts';
import { PARTITIONS, PRODUCERS, passes, produce, reachesUpsert, sourceSettings } from './producers.ts';
import { World } from './world.ts';

const SERVICES = ['s3', 'dynamodb', 'sink'];

function manifestFor({ schema, producer }, paused) {
  const flow = (name, columns, sink) => ({
    name,
    source: ORDERS,
    paused,
    steps: [{ sql: `select id, qty * 2 as twice${columns} from orders where qty > 0` }],
    sink: { namespace: `postgresql.dw.any.${name}`, schema, ...sink },
  });
  return manifestSchema.parse({
    project: 'shop',
    instances: [{ system: 'postgresql', name: 'dw', url: 'postgres://localhost' }],
    sources: [{ namespace: ORDERS, ...sourceSettings(producer) }],
    flows: [flow('latest', ', note', { keys: ['id'] }), flow('log', '', { mode: 'append' }), BACKUP],
    jobs: [
      { name: 'a', flow: 'latest' },
      { name: 'b', flow: 'latest', repair: true },
      { name: 'c', flow: 'log' },
    ],
  });
}

/** What the tables and the dead letters must hold, worked out with none of the engine's code. */
function model({ changes, sent, topic }, producer) {
  const row = ({ version, id, qty, operation }) =>
    [producer.write ? '' : version, id, qty * 2, operation === 'd' ? 0 : 1].join(' ');
  const state = (change) =>
    producer.write && change.operation === 'd' ? `${change.id} deleted` : `${row(change)} ${change.note}`;
  const newest = new Map(changes.filter((own) => reachesUpsert(own, producer)).map((own) => [own.id, own]));
  const dead = topic
    .flat()
    .flatMap(({ rows, record }) =>
      rows.flatMap(({ qty }, index) =>
        qty === 'bad' ? `${record.partition} ${record.offset} ${index}` : [],
      ),
    );
  return {
    latest: [...newest.values()].map(state).sort(),
    log: sent.filter(passes).map(row).sort(),
    dead: { latest: dead.sort(), log: dead },
  };
}

/** Runs one history, and gives what came of it beside what should have. */
export async function simulate(seed, producerName, client, sabotage) {
  const producer = PRODUCERS[producerName];
  const random = seededRandom(seed);
  const world = new World(random, client, sabotage);
  const schema = `simulation_${seed}`;
  await client.query(`drop schema if exists ${schema} cascade; create schema ${schema};
    create table ${schema}.latest (id int primary key, twice int, note text, ${SYSTEM_COLUMNS});
    create table ${schema}.log (id int, twice int, ${SYSTEM_COLUMNS})`);
  const history = produce(producer, random);
  const committed = PARTITIONS.map(() => 0);
  const reports = [];

  const publish =
    (paused) =>
    ({ table }) =>
      new FlowCatalog(table).publish('shop', defineFlows(manifestFor({ schema, producer }, paused)));
  const consume = (partition) => async (ports) => {
    const batch = history.topic[partition].slice(
      committed[partition],
      committed[partition] + 1 + random.below(3),
    );
    const { flows } = await createStreamHandler('main', ports)(eventOf(batch.map(({ record }) => record)));
    reports.push(...flows.map(({ counts }) => ({ counts, rows: batch.flatMap(({ rows }) => rows).length })));
    // A commit can be lost too.
    if (!random.chance(world.faultRate * 3)) committed[partition] += batch.length;
  };
  const drain = (ports) => new Recovery(ports).run({ report: ({ counts }) => reports.push({ counts }) });
  const redrive = (name) => async (ports) => {
    const flow = (await new Recovery(ports).flows()).get(`shop/${name}`);
    for await (const { counts } of new DeadLetters(ports.objects, 'shop', name).redrive(flow, 'all', ports))
      reports.push({ counts });
  };
  const job = (index) => async (ports) => {
    const [manifest, launcher] = [
      manifestFor({ schema, producer }, false),
      new LocalLauncher(new JobHandler(ports), ports),
    ];
    const jobs = new Jobs({ ...ports, launcher });
    const address = await jobs.start(defineJob(manifest, manifest.jobs[index]));
    await launcher.idle();
    const { counts, state } = await jobs.status(address);
    reports.push({ counts });
    return { state, read: counts.read };
  };
  const unread = () =>
    PARTITIONS.filter((partition) => committed[partition] < history.topic[partition].length);

  await world.run(publish(false));
  world.faultRate = random.pick([0.02, 0.05, 0.12]);
  for (let round = 0; round < 12 && unread().length > 0; round++, world.clock.nowMs += random.below(20_000)) {
    world.down = new Set(SERVICES.filter((service) => random.chance(service === 'sink' ? 0.2 : 0.05)));
    const others = [
      drain,
      drain,
      publish(random.chance(0.5)),
      redrive(random.pick(['latest', 'log'])),
      job(random.below(3)),
    ];
    await world.run(...unread().map(consume), ...others.filter(() => random.chance(0.25)));
  }

  // The faults end, and nobody does anything more than resume the Flows.
  Object.assign(world, { faultRate: 0, down: new Set() });
  await world.run(publish(false));
  while (unread().length > 0) await world.run(...unread().map(consume));
  for (let pass = 0; pass < 3; pass++) {
    world.clock.nowMs += 600_000;
    await world.run(drain);
  }
  for (const { counts, rows = counts.read } of reports) {
    checkedCounts(counts);
    expect(counts.read).toBe(rows);
  }
  const actual = await observe(world, schema, producer);
  // Only now, since a Job would also fill in whatever had been lost.
  const [replay] = await world.run(job(2));
  const logAfterReplay = (await observe(world, schema, producer)).log;
  await client.query(`drop schema ${schema} cascade`);

  const expected = model(history, producer);
  return {
    faults: world.faults,
    actual: { ...actual, replay, logAfterReplay },
    expected: {
      ...expected,
      parked: [],
      replay: { state: 'done', read: history.sent.length },
      logAfterReplay: expected.log,
    },
  };
}

/** The ids that the other formats are given have their own tests, and a deleted row's values depend on order there. */
async function observe({ client, objects }, schema, producer) {
  const row = `concat_ws(' ', ${producer.write ? "''" : 'ums_id_'}, id, twice, ums_active_)`;
  const state = `case when ${Boolean(producer.write)} and ums_active_ = 0 then id || ' deleted' else ${row} || ' ' || note end`;
  const table = async (name, line) =>
    (await client.query(`select ${line} as line from ${schema}.${name}`)).rows.map(({ line }) => line).sort();
  const under = (prefix) => [...objects].filter(([key]) => key.startsWith(prefix));
  const dead = (flow) => {
    const entries = under(`dead-letters/shop/${flow}/`).flatMap(([, body]) => JSON.parse(body).entries);
    const rows = entries.flatMap(({ record, failures }) =>
      failures.flatMap(({ rows }) => rows.map((row) => `${record.partition} ${record.offset} ${row}`)),
    );
    return [...new Set(rows)].sort();
  };
  return {
    latest: await table('latest', state),
    log: await table('log', row),
    dead: { latest: dead('latest'), log: dead('log') },
    parked: under('parked/').map(([key]) => key),
  };
}
