import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../shared/core/package-path.ts';
import { openCluster } from '../services/kafka.ts';
import { startKafka } from '../services/kafka-broker.ts';
import { waitUntil } from '../services/servers.ts';
import { startConnect } from './connect.ts';
import { linesOf, startSources } from './databases.ts';
import { largeText } from './shop.ts';

/** Records a few real messages of each kind, as `kcat -J` would print them, with the tables that they lead to. */

const FOLDER = packagePath('test/formats/fixtures/debezium');
const RECORDED = ['customers', 'products'];

const BEFOREHAND = [
  `insert into customers values (1, 'Åse', null, '${largeText('a')}'), (2, '陈', 'gold', null)`,
  `insert into products values (1, 19.99, 5, '${largeText('b')}'), (2, -0.01, 0, 'short')`,
];

/** Each is one transaction, with the number of records that it makes. */
const STREAMED = [
  [1, 'insert into products values (3, 1234567890.12, 1, null)'],
  [2, 'update products set stock = 4 where id = 1', 'update products set stock = 3 where id = 1'],
  [2, 'delete from products where id = 2'],
  [3, 'delete from products where id = 3', "insert into products values (3, 7, 7, 'again')"],
  [3, 'update products set id = 4 where id = 3'],
  [1, "update customers set name = 'Åse B' where id = 1"],
  [3, 'update customers set id = 3 where id = 1'],
];

async function record(source, { brokers, records }, connect) {
  const all = async () => (await Promise.all(RECORDED.map((table) => records(source.topicOf(table))))).flat();
  let count = 0;
  const awaitMore = (more) => {
    count += more;
    return waitUntil(`${source.name} has sent ${count} records`, async () => (await all()).length === count);
  };
  for (const sql of BEFOREHAND) await source.run(sql);
  await connect.configure(source.name, source.connector(brokers));
  await awaitMore(4);
  const connection = await source.connect();
  for (const [more, ...statements] of STREAMED) {
    for (const sql of ['begin', ...statements, 'commit']) await connection.run(sql);
    await awaitMore(more);
  }
  await connection.end();
  await source.run("alter table products add region varchar(10) default 'eu'");
  await source.signalSnapshot('fill', 'products');
  await awaitMore(2);
  await source.run("alter table customers add region varchar(10) default 'us'");
  await source.signalSnapshot('again', 'customers', 'blocking');
  await awaitMore(2);

  const lines = (await all()).sort((left, right) => left.timestamp - right.timestamp).map(kcatLine);
  writeFileSync(join(FOLDER, `${source.name}.jsonl`), `${lines.join('\n')}\n`);
  const tables = {};
  for (const table of RECORDED)
    tables[table] = {
      topic: source.topicOf(table),
      rows: linesOf(await source.rows(`select * from ${table}`)),
    };
  writeFileSync(join(FOLDER, `${source.name}.tables.json`), `${JSON.stringify(tables, null, 1)}\n`);
}

function kcatLine({ topic, partition, offset, timestamp, headers, key, value }) {
  const pairs = Object.entries(headers).flat().map(String);
  const [keyText, payload] = [key, value].map((bytes) => bytes && String(bytes));
  return JSON.stringify({ topic, partition, offset, ts: timestamp, headers: pairs, key: keyText, payload });
}

const scratch = mkdtempSync(join(tmpdir(), 'wormhole-connect-'));
const [kafka, sources] = await Promise.all([startKafka(), startSources()]);
const [connect, cluster] = await Promise.all([
  startConnect(kafka.brokers, scratch),
  openCluster(kafka.brokers),
]);
try {
  mkdirSync(FOLDER, { recursive: true });
  for (const source of sources) await record(source, cluster, connect);
} finally {
  await Promise.all([connect.kill(), cluster.close()]);
  await Promise.all([kafka, ...sources].map((server) => server.stop()));
  rmSync(scratch, { recursive: true });
}
