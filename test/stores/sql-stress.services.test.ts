import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { startMysql } from '../services/mysql.ts';
import { startPostgres } from '../services/servers.ts';
import { query, uniqueName } from '../support/database.ts';
import { ORDERS, recordOf, ums } from '../support/messages.ts';
import { openPlatform } from '../support/platform.ts';
import { seededRandom } from '../support/random.ts';
import { checkedCounts } from '../support/stream.ts';
import { startProxy } from './contract/proxy.ts';

const HOUR_MS = 3_600_000;
const range = (count) => Array.from({ length: count }, (_, index) => index);
const insert = (id, version = 1, text = 'a') =>
  ums('id:long, text:string', [['i', version, String(id), text]]);

const servers = {};
beforeAll(async () => {
  const [postgres, mysql, mariadb] = await Promise.all([
    startPostgres(),
    startMysql('mysql'),
    startMysql('mariadb'),
  ]);
  const ofMysql = (server) => ({
    ...server,
    database: 'shop',
    urlAt: (port) => `mysql://root@127.0.0.1:${port}`,
  });
  servers.mysql = ofMysql(mysql);
  servers.mariadb = ofMysql(mariadb);
  servers.postgresql = {
    port: Number(new URL(postgres.url).port),
    database: 'postgres',
    urlAt: (port) => `postgres://postgres@127.0.0.1:${port}`,
    query: (sql) => query(sql, postgres.url),
    stop: () => postgres.stop(),
  };
}, 180_000);
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));

async function open(system, { port = servers[system].port, table = uniqueName(), sink, ...flow } = {}) {
  const { database, urlAt, query: ask } = servers[system];
  const platform = await openPlatform({
    instances: [{ system, name: 'own', url: urlAt(port) }],
    sink: { namespace: `${system}.own.${database}.${table}`, createTable: true, ...sink },
    ...flow,
  });
  return {
    ...platform,
    table,
    ids: async () => (await ask(`select id from ${table} order by id`)).flat().map(Number),
    async deliver(records, handler = platform.handler) {
      const { flows } = await handler(eventOf(records));
      return checkedCounts(flows.findLast(({ flow: name }) => name === 'orders').counts);
    },
  };
}

const APPEND = { sink: { mode: 'append', keys: [] } };

describe.each(['postgresql', 'mysql'])('the positions in %s', (system) => {
  const rowsInLedger = async () =>
    Number(await servers[system].query('select count(*) from wormhole_positions').catch(() => 0));
  const recordAt = (offset, hour) => ({ ...recordOf(insert(offset), offset), timestamp: hour * HOUR_MS });

  it('take one row a week, whatever the order in which messages come', async () => {
    const [{ deliver, ids }, before, random] = [
      await open(system, APPEND),
      await rowsInLedger(),
      seededRandom(1),
    ];
    const start = 2 ** 52;
    const batches = range(60).map((batch) =>
      range(200).map((index) => recordAt(start + batch * 200 + index, batch * 5)),
    );
    for (const batch of random.shuffle(batches)) expect(await deliver(batch)).toEqual({ written: 200 });
    expect((await rowsInLedger()) - before).toBe(2);

    expect(await deliver(batches.flat())).toEqual({ stale: 12_000 });
    expect([(await ids()).length, (await rowsInLedger()) - before]).toEqual([12_000, 2]);
    // The topic was made again.
    expect(await deliver([recordAt(start, 1)])).toEqual({ written: 1 });
  });

  it('keep every hole, also where there are too many for one row', async () => {
    const [{ deliver, ids }, before] = [await open(system, APPEND), await rowsInLedger()];
    const all = range(3000).map((offset) => recordAt(offset, 0));
    expect(await deliver(all.filter(({ offset }) => offset % 2 === 0))).toEqual({ written: 1500 });
    expect(await deliver(all)).toEqual({ written: 1500, stale: 1500 });
    expect([await ids(), (await rowsInLedger()) - before]).toEqual([range(3000), 1]);
  });

  it('are forgotten after keepPositionsDays, and older messages are refused from then on', async () => {
    const [table, before, now] = [uniqueName(), await rowsInLedger(), Math.floor(Date.now() / HOUR_MS)];
    const keeping = (days) => open(system, { table, sink: { ...APPEND.sink, keepPositionsDays: days } });
    const [old, recent] = [
      range(2000).map((index) => recordAt(index * 256, now - 2400)),
      recordAt(600_000, now - 240),
    ];
    expect(await (await keeping(undefined)).deliver([...old, recent])).toEqual({ written: 2001 });
    expect((await rowsInLedger()) - before).toBe(1502);

    const { deliver, ids } = await keeping(30);
    expect(await deliver([old[0], recent])).toEqual({ stale: 2 });
    expect(await deliver([recordAt(600_001, now - 240)])).toEqual({ written: 1 });
    expect((await rowsInLedger()) - before).toBe(2);
    expect(await (await keeping(undefined)).deliver([...old, recent])).toEqual({
      deadLettered: 2000,
      stale: 1,
    });
    expect(await ids()).toHaveLength(2002);
  });

  it('let several writers append overlapping batches once', async () => {
    const { deliver, ids, newHandler } = await open(system, APPEND);
    const all = range(2000).map((offset) => recordAt(offset, offset >> 8));
    await deliver(all.slice(0, 1));
    await Promise.all(
      range(4).map(async (writer) => {
        const handler = newHandler();
        for (let first = writer * 50; first < 2000; first += 150)
          await deliver(all.slice(first, first + 300), handler);
      }),
    );
    await deliver(all);
    expect(await ids()).toEqual(range(2000));
  });
});

it('a Job refills a partitioned table that was truncated', async () => {
  const [table, { query: ask }] = [uniqueName(), servers.postgresql];
  await ask(`create table ${table} (id bigint, text text, ums_id_ bigint, ums_ts_ timestamp, ums_active_ int) partition by range (id);
    create table ${table}_low partition of ${table} for values from (0) to (10) partition by range (id);
    create table ${table}_inner partition of ${table}_low default`);
  const { write, runJob, ids } = await open('postgresql', { ...APPEND, table });
  await write(insert(1), insert(2));
  await ask(`create table ${table}_high partition of ${table} default`);
  expect((await runJob({})).outcomes).toEqual({ stale: 2 });
  await ask(`truncate ${table}`);
  expect([(await runJob({})).outcomes, await ids()]).toEqual([{ written: 2 }, [1, 2]]);
});

it.each(['mysql', 'mariadb'])(
  'a table of %s that was renamed away and back keeps its positions',
  async (system) => {
    const { write, runJob, ids, table } = await open(system, APPEND);
    const generations = async () =>
      Number(
        await servers[system].query(
          `select count(distinct target) from wormhole_positions where target like '%${table}%'`,
        ),
      );
    for (const id of [1, 3, 5]) {
      await write(insert(id));
      await servers[system].query(`rename table ${table} to ${table}_away`);
      await write(insert(id + 1));
      await servers[system].query(`drop table ${table}; rename table ${table}_away to ${table}`);
    }
    await runJob({});
    expect([await ids(), await generations()]).toEqual([[1, 2, 3, 4, 5, 6], 2]);
  },
);

it.each([
  ['postgresql', 'alter system set default_transaction_read_only = on'],
  ['mysql', 'set global super_read_only = on'],
])('after a failover of %s, the connections to the old primary are closed', async (system, demote) => {
  const old = system === 'mysql' ? await startMysql('mysql') : await startPostgres();
  onTestFinished(() => old.stop());
  const ask = old.query ?? ((sql) => query(sql, old.url));
  const proxy = await startProxy(old.port ?? Number(new URL(old.url).port));
  onTestFinished(() => proxy.stop());
  const { write, ids } = await open(system, { port: proxy.port });
  await Promise.all(range(4).map((id) => write(insert(id))));

  await ask(demote);
  if (system === 'postgresql') await ask('select pg_reload_conf(), pg_sleep(0.3)');
  proxy.targetPort = servers[system].port;
  expect([await write(insert(9)), await ids()]).toEqual([{ written: 1 }, [9]]);
});

it("a writer that is frozen in the middle of a large statement loses its locks, and a view's too", {
  timeout: 180_000,
}, async () => {
  const view = { inputs: { orders: { source: ORDERS, keys: ['id'] } }, sql: 'select id from orders' };
  const writers = [...Object.keys(servers).map((system) => [system, APPEND]), ['postgresql', view]];
  const outcomes = writers.map(async ([system, flow]) => {
    const proxy = await startProxy(servers[system].port);
    onTestFinished(() => proxy.stop());
    const frozen = await open(system, { port: proxy.port, ...flow });
    const other = await open(system, { table: frozen.table, ...flow });
    await frozen.write(insert(0));
    const record = recordOf(insert(1, 1, 'x'.repeat(2_000_000)), 1);
    const hasFrozen = proxy.freezeAfter(1_000_000);
    frozen.deliver([record]).catch(() => {});
    await hasFrozen;

    const attempts = [];
    for (const until = Date.now() + 55_000; Date.now() < until && !attempts.at(-1)?.written; )
      attempts.push(await other.deliver([record], other.newHandler()));
    return [system, attempts[0], attempts.at(-1), await other.ids()];
  });
  expect(await Promise.all(outcomes)).toEqual(
    // A view's writer waits for long enough to end the frozen one at its first try.
    writers.map(([system, flow]) => [
      system,
      flow === view ? { written: 1 } : { parked: 1 },
      { written: 1 },
      [0, 1],
    ]),
  );
});
