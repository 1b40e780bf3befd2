/** The same work in other forms. These have no target. */
import assert from 'node:assert/strict';
import { flowOf, percentile } from './bench.ts';
import { CUSTOMER_COUNT, FIRST_ID, SQL } from './workload.ts';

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

/** One partition's messages, each as an event of its own. */
async function smallBatches(bench) {
  const input = await bench.input('single', { changes: bench.changes / 5, batchSize: 1 });
  const lambda = (await bench.deploy('stream')).start(1);
  const events = input.events.flat();
  const ours = bench.filling(input, async () => {
    const { batchesMs } = await lambda.invoke([events]);
    return { medianMs: percentile(batchesMs, 50), p99Ms: percentile(batchesMs, 99) };
  });
  return { figures: await bench.medians({ ours }) };
}

export const VARIANTS = {
  'shared-keys': async (bench) => ({
    figures: await bench.medians({
      ours: await bench.functions(await bench.input('shared', { sharedKeys: true })),
    }),
  }),
  lookup,
  'small-batches': smallBatches,
};
