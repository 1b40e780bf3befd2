/** The measures of windows and of `retain`. Each gives its `figures`, and its `ratios` with their bounds. */
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { events, messageOf } from '../../examples/nexmark/generate.mjs';
import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { chunks } from '../../shared/core/collections.ts';
import { systemClock } from '../../shared/core/ports.ts';
import { compileFlow } from '../../shared/engine/compile-flow.ts';
import { Connections, connectWith } from '../../shared/stores/connections.ts';
import { NEXMARK } from '../views/nexmark.ts';
import { startFlink } from '../views/oracles/flink.ts';
import { writeEvents } from './input.ts';
import { flinkQuery, SETTINGS, sinkStatement, sourceStatements } from './nexmark-flink.ts';
import { jdbcUrl } from './peers/contenders.ts';
import { usageOf } from './peers/processes.ts';
import { timeRatio } from './report.ts';
import { dropState, stateMb } from './view-workload.ts';
import { PARTITIONS } from './workload.ts';

const MEMORY = { memoryMb: 1024 };
const SOURCES = NEXMARK.manifest.sources.map((source) => ({ ...source, topic: 'shop' }));

/** The partitions take turns. Gives Lambda's events, and a folder with the same messages for Flink. */
function writeInput(folder, all) {
  const generate = (partition) =>
    all.filter((_, index) => index % PARTITIONS.length === partition).map(messageOf);
  const lines = join(folder, 'lines');
  mkdirSync(lines, { recursive: true });
  for (const partition of PARTITIONS)
    writeFileSync(join(lines, `${partition}.json`), generate(partition).join('\n'));
  return { lines, events: writeEvents(folder, { generate, encode: (value) => [{ key: null, value }] }) };
}

/** Each run drops the state, whose history the view would otherwise wait for. */
function manifestOf(flow) {
  const inputs = Object.entries(flow.inputs ?? {}).map(([name, input]) => [
    name,
    { ...input, startEmpty: true },
  ]);
  return { sources: SOURCES, flows: [flow.inputs ? { ...flow, inputs: Object.fromEntries(inputs) } : flow] };
}

async function ownFigures(bench, { name, flow }, warmUp, input) {
  const functions = (await bench.deploy('stream', manifestOf(flow), MEMORY)).start(PARTITIONS.length);
  const run = async (own) => {
    await dropState(bench.client, name);
    await bench.client.query(`drop table if exists ${name}; checkpoint`);
    return functions.invoke(own.events);
  };
  await run(warmUp);
  const figures = (await bench.medians({ run: () => run(input) }, { warmUps: 0 })).run;
  await bench.stopContenders();
  return figures;
}

async function flinkFigures(bench, flink, query, warmUp, input) {
  const [{ client }, { name, flow }, table] = [bench, query, `flink_${query.name}`];
  const { rows: columns } = await client.query(
    "select attname as name, replace(format_type(atttypid, null), 'numeric', 'numeric(23, 3)') as type from pg_attribute where attrelid = $1::regclass and attnum > 0 and attname not like 'ums%' order by attnum",
    [name],
  );
  await flink.run(sinkStatement(table, columns, flow.sink.keys, jdbcUrl(bench)));
  const run = async ({ lines }) => {
    await client.query(
      `drop table if exists ${table}; create table ${table} (${columns.map((own) => `${own.name} ${own.type}`)}, primary key (${flow.sink.keys})); checkpoint`,
    );
    for (const statement of sourceStatements(lines)) await flink.run(statement);
    const before = usageOf([flink.pid]);
    const seconds = (await flink.run(`insert into ${table} ${flinkQuery(query)}`)) / 1000;
    return { seconds, cpuSeconds: usageOf([flink.pid]).cpuSeconds - before.cpuSeconds };
  };
  await run(warmUp);
  const figures = (await bench.medians({ run: () => run(input) }, { warmUps: 0 })).run;
  const [own, other] = [`${name} where ums_active_ = 1`, table].map(
    (rows) => `select ${columns.map((column) => `${column.name}::${column.type}`)} from ${rows}`,
  );
  const { rows } = await client.query(
    `(${own} except all ${other}) union all (${other} except all ${own}) order by 1 limit 4`,
  );
  assert.deepEqual(rows, [], `The contenders left different tables for ${name}.`);
  await client.query(`drop table ${name}, ${table}`);
  return figures;
}

/** Each query by itself, on a fifth as many events as the workload has changes. WORMHOLE_BENCH_QUERIES names only some. */
async function nexmark(bench) {
  const [warmUp, input] = [25, 5].map((part) =>
    writeInput(join(bench.folder, `nexmark-${part}`), [...events(bench.changes / part)]),
  );
  const queries = NEXMARK.queries.filter(
    ({ name }) => process.env.WORMHOLE_BENCH_QUERIES?.split(',').includes(name) ?? true,
  );
  const [flink, figures, ratios] = [
    startFlink(
      { ...SETTINGS, 'execution.checkpointing.dir': `file://${bench.folder}/checkpoints` },
      bench.folder,
    ),
    {},
    [],
  ];
  try {
    for (const query of queries) {
      const [own, other] = [`wormhole ${query.name}`, `flink ${query.name}`];
      figures[own] = await ownFigures(bench, query, warmUp, input);
      await dropState(bench.client, query.name);
      if (!flinkQuery(query)) continue;
      figures[other] = await flinkFigures(bench, flink, query, warmUp, input);
      if (query.flow.inputs)
        ratios.push({
          name: `Rate of ${query.name} against Flink's`,
          value: figures[other].seconds / figures[own].seconds,
          atLeast: 0.5,
        });
    }
  } finally {
    await flink.stop();
  }
  return { figures, ratios };
}

const RETAIN = { spans: 12, passes: 4, settled: 2, bound: 1.25 };

/** The events of twelve retentions, with a pass of the recovery function's work after each quarter of one. */
async function viewRetain(bench) {
  const [{ spans, passes, settled, bound }, count] = [RETAIN, bench.changes / 25];
  const parts = manifestOf({
    name: 'retained',
    inputs: NEXMARK.queries.find(({ name }) => name === 'q5').flow.inputs,
    sql: "select auction, window.start, count(*) as bids, sum(price) as total from bid group by auction, window(date_time, '5 seconds')",
    retain: `${Math.ceil(count / 1000)} seconds`,
    sink: { namespace: 'postgresql.dw.postgres.retained', keys: ['auction', 'start'], createTable: true },
  });
  const functions = (await bench.deploy('stream', parts, MEMORY)).start(PARTITIONS.length);
  const ports = { clock: systemClock, connections: new Connections(connectWith({}), systemClock) };
  const upkeep = await compileFlow(
    defineFlows(manifestSchema.parse(bench.manifest(parts)))[0],
    'bench',
  ).upkeep(ports);
  const [bids, figures] = [[...events(count * spans)].filter(({ table }) => table === 'bid'), {}];
  for (const [index, some] of chunks(bids, Math.ceil(bids.length / spans / passes)).entries()) {
    const input = writeInput(join(bench.folder, 'retained'), some);
    const startMs = performance.now();
    await functions.invoke(input.events);
    await upkeep.catchUp(true);
    const span = `retention ${Math.floor(index / passes) + 1}`;
    const seconds = (figures[span]?.seconds ?? 0) + (performance.now() - startMs) / 1000;
    // Autovacuum would come as often, if the events took as long as their times say.
    await bench.client.query('vacuum');
    figures[span] = { seconds, stateMb: await stateMb(bench.client, ['retained']) };
  }
  await ports.connections.close();
  const { rows } = await bench.client.query(
    'select sum(bids)::int as count from retained where ums_active_ = 1',
  );
  assert.equal(rows[0].count, bids.length, 'The view left a wrong table.');
  const [first, last] = [`retention ${settled}`, `retention ${spans}`];
  const ofSize = {
    name: `State of ${last} against ${first}`,
    value: figures[last].stateMb / figures[first].stateMb,
    atMost: bound,
  };
  return { figures, ratios: [timeRatio(figures, last, first, bound), ofSize] };
}

export const TIME_MEASURES = { nexmark, 'view-retain': viewRetain };
