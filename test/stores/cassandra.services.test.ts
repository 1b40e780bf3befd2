import { parse } from 'lossless-json';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { cassandra } from '../../shared/stores/cassandra/connector.ts';
import { CASSANDRA_USER, startCassandra } from '../services/cassandra.ts';
import { postgresEvent, UNAVAILABLE } from '../support/changes.ts';
import { uniqueName } from '../support/database.ts';
import { ORDERS, recordOf } from '../support/messages.ts';
import { found } from '../support/origin.ts';
import { eraseOn } from '../support/rows.ts';
import { openStore } from './contract/fixture.ts';
import { storeContract } from './contract/suite.ts';
import { lookUp } from './look-up.ts';

let server = null;
beforeAll(async () => {
  server = await startCassandra();
  await server.run(
    "create keyspace shop with replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
  );
}, 200_000);
afterAll(() => server.stop());

/** The server's own JSON, so that none of the driver's decoding is trusted. */
async function readTable({ name }) {
  const rows = await server.run(`select json * from shop."${name}"`);
  const cell = ([column, value]) => [
    column.replace(/^"(.*)"$/s, '$1').replaceAll('""', '"'),
    cellText(value),
  ];
  return rows.map((row) => Object.fromEntries(Object.entries(parse(row['[json]'], null, String)).map(cell)));
}

function cellText(value) {
  if (value === null) return null;
  if (/^0x[\da-f]*$/.test(value)) return Buffer.from(value.slice(2), 'hex').toString('base64');
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

const store = {
  system: 'cassandra',
  database: 'shop',
  port: () => server.port,
  instance: (port) => ({
    url: `cassandras://${CASSANDRA_USER}@127.0.0.1:${port}`,
    password: { secret: 'cassandra' },
    certificateAuthority: server.certificate,
  }),
  secrets: { cassandra: CASSANDRA_USER },
  sink: { createTable: true, evolve: true },
  // One for the cluster's events, and one for each node.
  maxConnections: 2,
  refused: { fields: 'name:string', good: 'a', bad: 'a\ud800' },
  lookup: ({ name }, pairs) =>
    `select id as found, name from ${name} where (${pairs.map(([column]) => column)}) in (${pairs.map(([, field]) => `\${${field}}`)})`,
  read: readTable,
};

storeContract('Cassandra', store);

const SYSTEM = 'ums_id_ bigint, ums_ts_ timestamp, ums_active_ int';

/** A Flow into a table that its owner has made. */
function openOwn(definition, fields, { sink = {}, ...options } = {}) {
  const prepare = ({ name }) => server.run(`create table shop.${name} (${SYSTEM}, ${definition})`);
  return openStore({ ...store, sink }, { fields, prepare, ...options });
}

const faultOf = async ({ handler, message }, ...changes) =>
  JSON.stringify(await handler(eventOf([recordOf(message(...changes))])));

test('a repair replaces the whole row, with lesser values and nulls too, and the next id still wins', async () => {
  const { put, read, runJob } = await openOwn(
    'id bigint primary key, a int, b int, c int',
    'id:long, a:int, b:int, c:int',
  );
  await put(['i', 7, '1', 5, 5, null]);
  for (const [sql, row] of [
    ['a - 1 as a, cast(null as int) as b, 1 as c', ['4', null, '1']],
    ['a - 2 as a, b, c', ['3', '5', null]],
  ]) {
    await runJob({ repair: true, steps: [{ sql: `select id, ${sql} from orders` }] });
    expect(await read('a', 'b', 'c')).toEqual([row]);
  }
  await put(['u', 8, '1', 0, 0, 0]);
  expect(await read('a', 'b', 'c')).toEqual([['0', '0', '0']]);
});

test('rows that something else wrote, changed or deleted still follow their ids', async () => {
  const { put, read, runJob, table } = await openOwn(
    'id bigint primary key, name text, mine text',
    'id:long, name:string',
  );
  await server.run(`insert into shop.${table.name} (id, name, mine, ums_id_) values (1, 'old', 'kept', 9)`);
  await server.run(`insert into shop.${table.name} (id, name) values (2, 'without a version')`);
  expect(await put(['u', 8, '1', 'late'], ['u', 1, '2', 'b'], ['i', 1, '3', 'c'])).toEqual({
    stale: 1,
    written: 2,
  });
  expect(await put(['u', 10, '1', 'a'])).toEqual({ written: 1 });
  await server.run(`update shop.${table.name} set name = 'spoilt' where id = 2`);
  await server.run(`delete from shop.${table.name} where id = 3`);
  await runJob({ repair: true });
  expect(await read('name', 'mine')).toEqual([
    ['a', 'kept'],
    ['b', null],
    ['c', null],
  ]);
});

test('many rows of one partition land, from several writers', async () => {
  const { message, newHandler, read, runJob, table } = await openOwn(
    'shop int, id int, name text, sign text static, primary key (shop, id)',
    'id:int, shop:int, name:string',
    { keys: ['id', 'shop'] },
  );
  const write = (version) => {
    const changes = Array.from({ length: 200 }, (_, id) => ['u', version, id, id % 2, `v${version}`]);
    return newHandler()(eventOf([recordOf(message(...changes), version)]));
  };
  await Promise.all([1, 3, 2].map(write));
  expect(await read('name')).toEqual(Array.from({ length: 200 }, () => ['v3']));
  await server.run(`update shop.${table.name} set sign = 'no rows' where shop = 7`);
  expect(found(await runJob({ verify: true }))).toEqual({ matching: 200 });
});

const UUID = '123e4567-e89b-12d3-a456-426614174000';

test.each([
  // The column, the field, a value with what the server makes of it, and values that it would alter.
  ['tinyint', 'int', -128, '-128', [128]],
  ['varint', 'decimal', '-123456789012345678901234567890', '-123456789012345678901234567890', ['1.5']],
  ['decimal', 'string', '-0.0010', '-0.0010', ['NaN', 'a']],
  ['float', 'double', '0.5', '0.5', ['1e300', '1e-300']],
  [
    'timestamp',
    'datetime',
    '1969-12-31 23:59:59.999',
    '1969-12-31 23:59:59.999Z',
    ['2024-01-01 00:00:00.000001'],
  ],
  ['date', 'string', '0099-01-02', '0099-01-02', ['2024-01-01 00:00:01', 'today']],
  ['time', 'string', '23:59:59.000001', '23:59:59.000001000', ['24:00:00', '1']],
  ['uuid', 'string', UUID.toUpperCase(), UUID, ['1']],
  ['timeuuid', 'string', UUID, UUID, [UUID.replace('-12d3', '-42d3')]],
  ['inet', 'string', '10.0.0.1', '10.0.0.1', ['example.com']],
  ['inet', 'string', '64:ff9b::1.2.3.4', '64:ff9b:0:0:0:0:102:304', ['fe80::1%1']],
  ['ascii', 'string', 'a', 'a', ['é']],
  ['boolean', 'int', 1, 'true', [2]],
  [
    'list<bigint>',
    'jsonarray',
    '[9007199254740993,1,1]',
    '["9007199254740993","1","1"]',
    ['[null]', '[1.5]'],
  ],
  ['list<int>', 'jsonarray', '[]', null, ['[[1]]']],
  ['set<text>', 'jsonarray', '["b","a"]', '["a","b"]', ['["a","a"]']],
  [
    'map<int, frozen<list<decimal>>>',
    'string',
    '{"2":[1.50],"1":[]}',
    '{"1":[],"2":["1.50"]}',
    ['[1]', '{"a":[]}', '{'],
  ],
])('%s holds what fits it exactly, and verify agrees', async (column, field, given, stored, refused) => {
  const { put, read, runJob } = await openOwn(
    `id int primary key, value ${column}`,
    `id:int, value:${field}`,
  );
  expect(await put(['i', 1, 1, given])).toEqual({ written: 1 });
  expect(found(await runJob({ verify: true }))).toEqual({ matching: 1 });
  for (const value of refused) expect(await put(['u', 2, 1, value])).toEqual({ deadLettered: 1 });
  expect(await read('value')).toEqual([[stored]]);
});

test('onRounding: round makes and fills a timestamp', async () => {
  const { put, read } = await openStore(
    { ...store, sink: { createTable: true, onRounding: 'round' } },
    { fields: 'id:int, at:datetime' },
  );
  await put(['i', 1, 1, '2024-03-10 02:30:00.123556']);
  expect(await read('at')).toEqual([['2024-03-10 02:30:00.124Z']]);
});

test('equal decimals are one key, and a key that Cassandra cannot have is a dead letter', async () => {
  const decimals = await openStore(store, { fields: 'id:decimal, name:string' });
  await decimals.put(['i', 1, '2.50', 'a']);
  await decimals.put(['u', 2, '2.5', 'b']);
  expect(await decimals.read('name')).toEqual([['b']]);
  const { put } = await openStore(store, { fields: 'id:string' });
  expect(await put(['i', 1, ''], ['i', 1, 'a'], ['i', 1, 'é'.repeat(40_000)])).toEqual({
    written: 1,
    deadLettered: 2,
  });
});

test('a decimal key is found as another writer has spelt it, by a write, a lookup and an erasure', async () => {
  const flow = await openOwn('id decimal primary key, name text', 'id:decimal, name:string');
  const insert = (id) => server.run(`insert into shop.${flow.table.name} (id, name) values (${id}, 'old')`);
  await insert('7.10');
  expect(await flow.put(['u', 1, '7.1', 'new'], ['i', 1, '100.0', 'other'])).toEqual({ written: 2 });
  expect(await flow.read('id', 'name')).toEqual([
    ['100', 'other'],
    ['7.10', 'new'],
  ]);
  const sql = `select name from ${flow.table.name} where id = \${wanted}`;
  expect((await lookUp(flow, sql, 'wanted:decimal', [['7.100']], store.secrets)).found).toMatchObject([
    { name: 'new' },
  ]);
  await eraseOn(flow, [{ id: '7.1' }]);
  expect(await flow.read('id')).toEqual([['100']]);
  await insert('100.00');
  expect(await faultOf(flow, ['u', 2, '100', 'twin'])).toContain('TWIN_ROWS');
});

test('an update that leaves a value unchanged is parked, if that value would expire before its row', async () => {
  const sources = [{ namespace: ORDERS, format: 'debezium', columns: { id: 'long' } }];
  const { write, table } = await openOwn('id bigint primary key, name text', 'id:long', { sources });
  await server.run(`alter table shop.${table.name} with default_time_to_live = 600`);
  expect(await write(postgresEvent('c', 1, { id: 1, name: 'a' }))).toEqual({ written: 1 });
  expect(await write(postgresEvent('u', 2, { id: 1, name: UNAVAILABLE }))).toEqual({ parked: 1 });
});

test("an append into a table with its owner's key skips a repeat, and never overwrites", async () => {
  const { put, read } = await openOwn('id int primary key, name text', 'id:int, name:string', {
    mode: 'append',
  });
  expect(await put(['i', 1, 1, 'a'], ['i', 2, 1, 'b'])).toEqual({ written: 1, deadLettered: 1 });
  expect(await put(['i', 1, 1, 'a'])).toEqual({ stale: 1 });
  expect(await read('name')).toEqual([['a']]);
});

test.each([
  ['id int, name text, primary key (id, name)', 'Make them the same'],
  ['id int primary key', 'add (\\"name\\" text)'],
  ['id int primary key, name duration', 'not supported'],
])('a table that does not fit parks its rows: %s', async (definition, advice) => {
  const flow = await openOwn(definition, 'id:int, name:string');
  expect(await faultOf(flow, ['i', 1, 1, 'a'])).toContain(advice);
  expect(await flow.read('id')).toEqual([]);
});

test('a preview creates nothing, and a table that is made again with other types is written by them', async () => {
  const { preview, put, read, table } = await openStore(store, { fields: 'id:int, name:string' });
  expect(JSON.stringify(await preview(['i', 1, 1, '7']))).toContain('create table if not exists');
  await expect(readTable(table)).rejects.toThrow('does not exist');
  await put(['i', 1, 1, '7']);
  await server.run(`drop table shop.${table.name}`);
  await server.run(`create table shop.${table.name} (${SYSTEM}, id bigint primary key, name int)`);
  expect(await put(['i', 1, 1, '7'])).toEqual({ written: 1 });
  expect(await read('id', 'name')).toEqual([['1', '7']]);
});

test("a lookup has the table's types, and finds a partition's rows or those of an index", async () => {
  const filled = await openOwn(
    'shop text, id int, price decimal, tags set<text>, kind text, primary key (shop, id)',
    'id:int',
  );
  const name = filled.table.name;
  for (const row of ["'a', 1, 1E+3, {'x'}, 'k'", "'a', 2, 2.50, null, 'k'", "'a', 3, 0, null, 'other'"])
    await server.run(`insert into shop.${name} (shop, id, price, tags, kind) values (${row})`);
  const run = (sql, rows) => lookUp(filled, sql, 'wanted:string', rows, store.secrets);
  const { found: rows } = await run(
    `select id, price, tags from ${name} where shop = \${wanted} and kind = 'k'`,
    [['a'], ['']],
  );
  expect(rows.map(({ id, price, tags }) => [id, price && String(price), tags])).toEqual([
    [1, '1000', '["x"]'],
    [2, '2.50', null],
    [null, null, null],
  ]);
  const byKind = () => run(`select id from ${name} where kind = \${wanted}`, [['other']]);
  expect((await byKind()).counts).toEqual({ parked: 1 });
  await server.run(`create index on shop.${name} (kind) using 'sai'`);
  await expect.poll(async () => (await byKind()).found, { timeout: 20_000 }).toMatchObject([{ id: 3 }]);
});

async function connected(changes, password = () => CASSANDRA_USER, keyspace = 'shop') {
  const instance = { name: 'a', ...store.instance(server.port), ...changes };
  const opened = await cassandra.connect(instance, keyspace, { secrets: { read: async () => password() } });
  onTestFinished(() => opened.close());
  return opened;
}

test("a rotated password needs no restart, and a stranger's certificate is refused", async () => {
  let password = 'old';
  const rotating = await connected({}, () => password);
  await expect(rotating.ping()).rejects.toMatchObject({ code: 'CASSANDRA_SIGN_IN', storeDown: true });
  password = CASSANDRA_USER;
  await rotating.ping();
  await expect((await connected({ certificateAuthority: undefined })).ping()).rejects.toThrow('SELF_SIGNED');
});

test('a datacenter or a keyspace that is not there is named', async () => {
  const inDatacenter = (name) =>
    connected({ url: `cassandra://${CASSANDRA_USER}@127.0.0.1:${server.port}?datacenter=${name}` });
  await (await inDatacenter('datacenter1')).ping();
  await expect((await inDatacenter('eu')).ping()).rejects.toThrow('datacenter1');
  await expect((await connected({}, undefined, 'none')).ping()).rejects.toThrow('no keyspace "none"');
});

test('a role without rights parks its rows, and is told what to grant', async () => {
  const user = uniqueName();
  await server.run(`create role ${user} with login = true and password = '${CASSANDRA_USER}'`);
  const instance = (port) => ({ ...store.instance(port), url: `cassandras://${user}@127.0.0.1:${port}` });
  expect(await faultOf(await openStore({ ...store, instance }, { fields: 'id:int' }), ['i', 1, 1])).toContain(
    'CASSANDRA_DENIED',
  );
});

test.each([
  ['cassandra://db.example', 'cassandras://'],
  ['cassandras://a:b@db.example', 'password'],
  ['cassandras://a.example:1,b.example:2', 'same port'],
  ['cassandras://db.example/shop', 'keyspace'],
  ['cassandras://db.example?consistency=one', 'datacenter'],
])('%s is refused without connecting', (url, advice) => {
  expect(() => cassandra.checkInstance({ url })).toThrow(advice);
});
