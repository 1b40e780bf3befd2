import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ENCODINGS, startConnect } from '../cdc/connect.ts';
import { startSources } from '../cdc/databases.ts';
import { openCluster } from '../services/kafka.ts';
import { startKafka } from '../services/kafka-broker.ts';
import { answersAbout, startRegistry } from '../services/registry.ts';
import { waitUntil } from '../services/servers.ts';

/** Records an insert, an update and a delete of the benchmark's table, as the rig's Postgres connector sends them. */

const PREPARATION = `drop table orders;
  create table orders (id bigint primary key, customer_id bigint not null, price numeric(12, 2) not null,
    qty int not null, ordered_on date not null, paid_at timestamp(6), name text, city text, note text);
  alter table orders replica identity full`;

const CHANGES = [
  `insert into orders values (9007199254740993, 9007199254740994, 1234.56, 3, '2024-03-01',
     '2024-03-01 10:20:30.123456', 'customer 2', '北京', 'order note 1')`,
  "update orders set price = 1.28, note = 'order note 2'",
  'delete from orders',
];

const scratch = mkdtempSync(join(tmpdir(), 'wormhole-connect-'));
const [kafka, sources, registry] = await Promise.all([startKafka(), startSources(), startRegistry()]);
const [connect, cluster] = await Promise.all([
  startConnect(kafka.brokers, scratch),
  openCluster(kafka.brokers),
]);
try {
  const [[postgres], shapes] = [sources, {}];
  await postgres.run(PREPARATION);
  for (const [encoding, settingsFor] of Object.entries(ENCODINGS)) {
    const own = { 'slot.name': encoding, 'topic.prefix': 'pg', 'table.include.list': 'public.orders' };
    const sent = async () =>
      (await cluster.records('pg.public.orders'))
        .sort((left, right) => left.timestamp - right.timestamp)
        .slice(before);
    const before = Object.keys(shapes).length * 4;
    await connect.configure(encoding, { ...postgres.connector(), ...own, ...settingsFor(registry) });
    const isStreaming = async () =>
      (await postgres.rows("select from pg_stat_replication where state = 'streaming'")).length === 1;
    await waitUntil('the connector streams', isStreaming, 120_000);
    for (const sql of CHANGES) await postgres.run(sql);
    await waitUntil('the changes have been sent', async () => (await sent()).length === 4);
    await connect.reset(encoding);
    await waitUntil('the connector has stopped', async () => !(await isStreaming()));
    const text = (bytes) => bytes?.toString(encoding === 'avro' ? 'base64' : 'utf8') ?? null;
    const records = await sent();
    const ids =
      encoding === 'avro' ? [records[0].key, records[0].value].map((own) => own.readInt32BE(1)) : [];
    shapes[encoding] = {
      records: records.map(({ key, value }) => ({ key: text(key), value: text(value) })),
      answers: await answersAbout(registry.url, ids),
    };
  }
  writeFileSync(join(import.meta.dirname, 'fixtures/shapes.json'), `${JSON.stringify(shapes, null, 1)}\n`);
} finally {
  await Promise.all([connect.kill(), cluster.close()]);
  await Promise.all([kafka, registry, ...sources].map((server) => server.stop()));
  rmSync(scratch, { recursive: true });
}
