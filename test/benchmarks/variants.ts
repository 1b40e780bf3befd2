/** The same work in other forms. These have no target. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../../shared/core/package-path.ts';
import { startMysql } from '../services/mysql.ts';
import { ORDERS } from '../support/messages.ts';
import { flowOf, percentile } from './bench.ts';
import { emptyMysqlTable, mysqlFingerprint } from './table.ts';
import {
  CUSTOMER_COUNT,
  DEBEZIUM_SOURCE,
  debeziumRecord,
  FIRST_ID,
  SQL,
  spacedUmsRecord,
} from './workload.ts';

async function intoPostgres(bench, input, parts) {
  const lambdas = (await bench.deploy('stream', parts)).start(2);
  return { figures: await bench.medians({ ours: bench.filling(input, () => lambdas.invoke(input.events)) }) };
}

async function lookup(bench) {
  await bench.client.query(`create table customers (id bigint primary key, tier int);
    insert into customers select ${FIRST_ID} + n, n % 5 from generate_series(0, ${CUSTOMER_COUNT - 1}) as n;
    analyze customers`);
  const sql = 'select tier from customers where (id) in (${customer_id})';
  const steps = [{ sql: SQL }, { lookup: { from: 'postgresql.dw.postgres', sql } }];
  const input = await bench.input();
  const lambdas = (await bench.deploy('stream', { flows: [flowOf('orders', { steps })] })).start(2);
  const figures = await bench.medians({
    ours: bench.filling(input, () => lambdas.invoke(input.events), ['tier int']),
  });
  const wrong = `select from orders where tier is distinct from (customer_id - ${FIRST_ID}) % 5`;
  assert.equal((await bench.client.query(wrong)).rowCount, 0, 'The lookup gave wrong tiers.');
  return { figures };
}

async function mysql(bench) {
  const [input, server] = [await bench.input(), bench.untilMeasured(await startMysql('mysql'))];
  const stream = await bench.deploy('stream', {
    instances: [{ system: 'mysql', name: 'dw', url: `mysql://root@127.0.0.1:${server.port}` }],
    flows: [flowOf('orders', { sink: { namespace: 'mysql.dw.shop.orders', keys: ['id'] } })],
  });
  const lambdas = stream.start(2);
  const ours = async () => {
    await emptyMysqlTable(server);
    const result = await lambdas.invoke(input.events);
    assert.equal(await mysqlFingerprint(server), input.table, 'MySQL holds a wrong table.');
    return result;
  };
  return { figures: await bench.medians({ ours }) };
}

const REPORT_USAGE = `data:text/javascript,process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))`;

async function runCommand(...args) {
  const command = ['--import', REPORT_USAGE, packagePath('dist/cli/main.js'), 'run', ...args];
  const startMs = performance.now();
  const { stderr } = await promisify(execFile)(process.execPath, command);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split('\n').at(-1));
  return {
    seconds: (performance.now() - startMs) / 1000,
    cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
    peakMb: maxRSS / 1024,
  };
}

/** `wormhole run` backs the input up, and then runs a Job on that backup. Its workers share one process. */
async function replay(bench) {
  const input = await bench.input();
  const path = join(bench.folder, 'jobs.json');
  const manifest = bench.manifest({
    flows: [{ name: 'backup', source: ORDERS, kind: 'backup' }],
    jobs: [flowOf('orders')],
  });
  writeFileSync(path, JSON.stringify(manifest));
  const run = (...args) => runCommand(path, '--data', join(bench.folder, 'data'), ...args);
  await run(...bench.lines(input).paths.flatMap((own) => ['--input', own]));
  const ours = bench.filling(input, () => run('--job', 'orders'));
  return { figures: await bench.medians({ ours }, { warmUps: 0 }) };
}

/** One partition's messages, each as an event of its own. */
async function smallBatches(bench) {
  const input = await bench.input('single', { changes: bench.changes / 5, batchSize: 1 });
  const lambda = (await bench.deploy('stream')).start(1);
  const ours = bench.filling(input, async () => {
    const { batchesMs } = await lambda.invoke([input.events.flat()]);
    return { medianMs: percentile(batchesMs, 50), p99Ms: percentile(batchesMs, 99) };
  });
  return { figures: await bench.medians({ ours }) };
}

export const VARIANTS = {
  'one-tuple': async (bench) => intoPostgres(bench, await bench.input('one', { tuples: 1 })),
  'spaced-ums': async (bench) =>
    intoPostgres(bench, await bench.input('spaced', { encode: spacedUmsRecord })),
  debezium: async (bench) =>
    intoPostgres(bench, await bench.input('debezium', { tuples: 1, encode: debeziumRecord }), {
      sources: [DEBEZIUM_SOURCE],
    }),
  'shared-keys': async (bench) => intoPostgres(bench, await bench.input('shared', { sharedKeys: true })),
  lookup,
  mysql,
  replay,
  'small-batches': smallBatches,
};
