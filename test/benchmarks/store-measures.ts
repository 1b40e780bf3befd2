/** Compact UMS into other stores, beside the least that a script has to do for the same rows. */
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Decimal128 } from 'mongodb';
import { createConnection } from 'mysql2/promise';
import { startMongo } from '../services/mongodb.ts';
import { startMysql } from '../services/mysql.ts';
import { startOpenSearch } from '../services/opensearch.ts';
import { flowOf } from './bench.ts';
import { finishedBatches } from './input.ts';
import { timeRatio } from './report.ts';
import { emptyMysqlTable, mysqlFingerprint, NAMES } from './table.ts';
import { PARTITIONS } from './workload.ts';

const DUPLICATE_KEY = 11_000;

/** `store.ready` makes a batch into what `store.write` sends, before the clock starts. `store.content` has to be equal after each run. */
async function beside(bench, input, store, atMost) {
  const parts = {
    instances: [{ name: 'dw', ...store.instance }],
    flows: [flowOf('orders', { sink: { keys: ['id'], ...store.sink } })],
  };
  const [{ events }, lambdas] = [input, (await bench.deploy('stream', parts, store)).start(2)];
  const batches = PARTITIONS.map((partition) =>
    Array.from(finishedBatches(partition, input.workload), store.ready),
  );
  const alone = async () => {
    const startMs = performance.now();
    await Promise.all(batches.map(store.write));
    return { seconds: (performance.now() - startMs) / 1000 };
  };
  let expected = store.expected;
  const checked = (run) => async () => {
    await store.empty();
    const result = await run();
    expected ??= await store.content();
    assert.equal(await store.content(), expected, 'A contender left a wrong table.');
    return result;
  };
  const figures = await bench.medians({ alone: checked(alone), ours: checked(() => lambdas.invoke(events)) });
  return { figures, ratios: [timeRatio(figures, 'ours', 'alone', atMost)] };
}

async function mysql(bench) {
  const input = await bench.input();
  const server = bench.untilMeasured(await startMysql('mysql', ['--skip-log-bin', '--secure-file-priv=']));
  const newer = (name) => `${name} = if(orders.ums_id_ < staged.ums_id_, staged.${name}, orders.${name})`;
  // The version comes last, since each assignment sees those before it.
  const assignments = [...NAMES.slice(1).filter((name) => name !== 'ums_id_'), 'ums_id_'].map(
    (name) => `orders.${newer(name)}`,
  );
  let files = 0;
  const store = {
    instance: { system: 'mysql', url: `mysql://root@127.0.0.1:${server.port}` },
    sink: { namespace: 'mysql.dw.shop.orders' },
    memoryMb: 512,
    expected: input.table,
    empty: () => emptyMysqlTable(server),
    content: () => mysqlFingerprint(server),
    ready(rows) {
      const path = join(bench.folder, `mysql-${files++}.tsv`);
      writeFileSync(path, rows.map((row) => `${row.join('\t')}\n`).join(''));
      return `load data infile '${path}' into table staged character set utf8mb4;
        insert into orders select * from staged on duplicate key update ${assignments}; truncate staged`;
    },
    async write(scripts) {
      const connection = await createConnection({
        host: '127.0.0.1',
        port: server.port,
        user: 'root',
        database: 'shop',
        multipleStatements: true,
      });
      await connection.query(
        'set session transaction isolation level read committed; create temporary table staged select * from orders limit 0',
      );
      for (const script of scripts) await connection.query(script);
      await connection.end();
    },
  };
  const { figures, ratios } = await beside(bench, input, store, 2.5);
  return {
    figures,
    ratios: [...ratios, { name: 'Peak memory against 512 MB', value: figures.ours.peakMb / 512, atMost: 1 }],
  };
}

const fifth = (bench) => bench.input('fifth', { changes: bench.changes / 5 });
const documentOf = (row) => Object.fromEntries(NAMES.map((name, index) => [name, row[index]]));
const WHOLE = ['id', 'customer_id', 'ums_id_'];

async function mongodb(bench) {
  const server = bench.untilMeasured(await startMongo());
  const orders = server.client.db('shop').collection('orders');
  const replacing = (own) => {
    const longs = Object.fromEntries(WHOLE.map((name) => [name, BigInt(own[name])]));
    const replacement = {
      ...own,
      ...longs,
      amount: Decimal128.fromString(own.amount),
      order_year: Number(own.order_year),
    };
    return {
      replaceOne: { filter: { _id: own.id, ums_id_: { $lt: longs.ums_id_ } }, replacement, upsert: true },
    };
  };
  const store = {
    instance: { system: 'mongodb', url: `mongodb://127.0.0.1:${server.port}` },
    sink: { namespace: 'mongodb.dw.shop.orders', datetimes: 'text' },
    empty: () => orders.drop(),
    content: async () =>
      (await orders.find().sort('_id').toArray()).map((own) => NAMES.map((name) => own[name])).join('\n'),
    ready: (rows) => rows.map(documentOf).map(replacing),
    async write(batches) {
      for (const operations of batches)
        await orders
          .bulkWrite(operations, { ordered: false })
          .catch((error) => assert.equal(error.code, DUPLICATE_KEY));
    },
  };
  return beside(bench, await fifth(bench), store, 2);
}

async function opensearch(bench) {
  const server = bench.untilMeasured(await startOpenSearch({ heapMb: 2048 }));
  const ask = async (method, path, body) =>
    (
      await fetch(`${server.url}/orders${path}`, {
        method,
        body,
        headers: { 'content-type': 'application/json' },
      })
    ).json();
  const typeOf = (name) => ({
    type: [...WHOLE, 'order_year', 'ums_active_'].includes(name)
      ? 'long'
      : name === 'amount'
        ? 'double'
        : 'keyword',
  });
  const mappings = { properties: Object.fromEntries(NAMES.map((name) => [name, typeOf(name)])) };
  const lines = (own) =>
    `{"index":{"_id":"${own.id}","version":${own.ums_id_},"version_type":"external"}}\n${JSON.stringify(own)}\n`;
  // A long is summed as a double, so a script takes the digits that differ.
  const sums = {
    id: "doc['id'].value % 1000000",
    version: "doc['ums_id_'].value % 10000000",
    live: "doc['ums_active_'].value",
    cents: "Math.round(doc['amount'].value * 100)",
  };
  const aggs = Object.fromEntries(Object.entries(sums).map(([name, script]) => [name, { sum: { script } }]));
  const store = {
    instance: { system: 'opensearch', url: server.url },
    sink: { namespace: 'opensearch.dw.orders.orders' },
    empty: () => ask('DELETE', '').then(() => ask('PUT', '', JSON.stringify({ mappings }))),
    async content() {
      await ask('POST', '/_refresh');
      const { hits, aggregations } = await ask(
        'POST',
        '/_search',
        JSON.stringify({ size: 0, track_total_hits: true, aggs }),
      );
      return JSON.stringify([
        hits.total,
        aggregations.id,
        aggregations.version,
        aggregations.live,
        aggregations.cents,
      ]);
    },
    ready: (rows) => rows.map(documentOf).map(lines).join(''),
    async write(bodies) {
      for (const body of bodies) await ask('POST', '/_bulk?filter_path=errors', body);
    },
  };
  return beside(bench, await fifth(bench), store, 2);
}

export const STORE_MEASURES = { mysql, mongodb, opensearch };
