import { once } from 'node:events';
import { createServer } from 'node:net';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { reviewManifest } from '../../shared/control/manifest/review.ts';
import { phoenix } from '../../shared/stores/phoenix/connector.ts';
import { runSql, startPhoenix } from '../services/phoenix.ts';
import { uniqueName } from '../support/database.ts';
import { openStore } from './contract/fixture.ts';
import { storeContract } from './contract/suite.ts';
import { lookUp } from './look-up.ts';

let server = null;
beforeAll(async () => {
  server = await startPhoenix();
});
afterAll(() => server?.stop());

const FIELDS = 'id:long, name:string';
const SYSTEM = 'ums_id_ bigint, ums_ts_ timestamp, ums_active_ integer';
const sql = (text) => runSql(server.port, text);
const tableWith =
  (columns, options = '') =>
  ({ name }) =>
    sql(
      `create table shop.${name} (id bigint not null, ${columns}, ${SYSTEM} constraint pk primary key (id)) ${options}`,
    );

const store = {
  system: 'phoenix',
  database: 'shop',
  port: () => server.port,
  instance: (port) => ({ url: `http://127.0.0.1:${port}` }),
  sink: { createTable: true, evolve: true, datetimes: 'text' },
  // Four for work, and one for further frames.
  maxConnections: 5,
  limits: { types: ['emptyString'], keys: ['empty'], names: ['quotes'] },
  refused: { fields: 'name:string', good: 'abc', bad: 'abcd', prepare: tableWith('name varchar(3)') },
  lookup: ({ name }, pairs) =>
    `select id as found, name from shop.${name} where (${pairs.map(([column]) => column)}) in (${pairs.map(([, field]) => `\${${field}}`)})`,
  read: ({ name }) => sql(`select * from shop.${name}`),
};
const open = (options = {}, sink = {}) =>
  openStore({ ...store, sink: { ...store.sink, ...sink } }, { fields: FIELDS, ...options });

storeContract('Phoenix', store);

test.each([
  ['decimal(5,2)', 'decimal', '999.99', '1.005'],
  ['decimal(5,2)', 'decimal', '-0.01', '1000'],
  ['decimal', 'decimal', `0.${'1'.repeat(38)}`, `1.${'1'.repeat(38)}`],
  ['integer', 'long', '2147483647', '2147483648'],
  ['double', 'long', '9007199254740992', '9007199254740993'],
  ['char(3)', 'string', 'ab', 'ab '],
  ['timestamp', 'datetime', '1969-12-31 23:59:59.123000', '2024-03-10 02:30:00.123456'],
])('a %s takes a %s like %s, and refuses %s', async (column, type, good, bad) => {
  const { put, read } = await open({
    fields: `id:long, amount:${type}`,
    prepare: tableWith(`amount ${column}`),
  });
  expect(await put(['i', 1, '1', good], ['i', 1, '2', bad])).toEqual({ written: 1, deadLettered: 1 });
  expect(await read('amount')).toEqual([[good]]);
});

test('settings allow cutting microseconds and storing empty text as null', async () => {
  const sink = { datetimes: 'timestamp', onRounding: 'round', onEmpty: 'setNull' };
  const { put, read } = await open({ fields: `${FIELDS}, seen:datetime` }, sink);
  expect(await put(['i', 1, '1', '', '2024-03-10 02:30:00.123999'])).toEqual({ written: 1 });
  expect(await read('name', 'seen')).toEqual([[null, '2024-03-10 02:30:00.123000']]);
});

test('a row without a version is overwritten, in a table with a lower-case column', async () => {
  const { put, read, table } = await open({ prepare: tableWith('"name" varchar') }, { evolve: false });
  await sql(`upsert into shop.${table.name} (id, "name") values (1, 'old')`);
  expect(await put(['u', 0, '1', 'new'])).toEqual({ written: 1 });
  expect(await read('name')).toEqual([['new']]);
});

test('the database "default" means no schema', async () => {
  const { put, table } = await openStore({ ...store, database: 'default' }, { fields: FIELDS });
  await put(['i', 1, '1', 'a']);
  expect(await sql(`select name from ${table.name}`)).toEqual([{ name: 'a' }]);
});

test('a table whose name matches as a pattern is not taken for the table', async () => {
  const name = uniqueName();
  await tableWith('other varchar')({ name: `${name}xa` });
  const { put } = await open({ name: `${name}_a` });
  expect(await put(['i', 1, '1', 'a'])).toEqual({ written: 1 });
});

test.each([
  ['is missing', { prepare: () => {} }, 'NO_TABLE'],
  ['lacks a column', { prepare: tableWith('other varchar') }, 'MISSING_COLUMN'],
  ['has other keys', { prepare: tableWith('name varchar'), keys: ['name'] }, 'WRONG_KEYS'],
  ['is immutable', { prepare: tableWith('name varchar', 'immutable_rows = true') }, 'BAD_STATEMENT'],
])('rows are parked if the table %s', async (_, options, code) => {
  const { put, logs } = await open(options, { createTable: false, evolve: false });
  expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
  expect(JSON.stringify(logs)).toContain(code);
});

test('stale changes are found among more composite keys than one read takes', async () => {
  const { put } = await open({ fields: 'a:int, b:int', keys: ['a', 'b'] });
  const rows = Array.from({ length: 80 }, (_, index) => ['i', 1, index, -index]);
  expect(await put(...rows)).toEqual({ written: 80 });
  expect(await put(...rows, ['i', 1, 1, -2])).toEqual({ stale: 80, written: 1 });
});

test('a lookup key that the column could not hold is a miss', async () => {
  const filled = await open();
  await filled.put(['i', 1, '7', 'seven']);
  const query = store.lookup(filled.table, [['id', 'wanted']]);
  const { found } = await lookUp(filled, query, 'wanted:string', [['7'], ['7up'], ['7.5'], ['']]);
  expect(found.map(({ name }) => name)).toEqual(['seven', null, null, null]);
});

test.each(['upsert into t (a) values (1)', 'select a from t where b = ?', 'select next value for s from t'])(
  'a lookup may not be: %s',
  (query) => expect(() => phoenix.lookupKeys(query)).toThrow(/A lookup/),
);

test('a Flow to an unreachable Phoenix validates, and parks its rows', async () => {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  const { put, manifest, logs } = await openStore(
    { ...store, network: () => ({ port, stop() {} }) },
    { fields: FIELDS },
  );
  expect((await reviewManifest(manifest())).problems).toEqual([]);
  expect(await put(['i', 1, '1', 'a'], ['i', 2, '2', 'b'])).toEqual({ parked: 2 });
  expect(JSON.stringify(logs)).toContain('UNREACHABLE');
});

describe.skipIf(process.env.WORMHOLE_TEST_PHOENIX_URL)('with faults that only the stand-in can make', () => {
  afterEach(() => {
    server.before = undefined;
    server.avatica.maxFrameRows = Infinity;
  });

  function onceBefore(wanted, action) {
    server.before = (name) => {
      if (name !== wanted) return;
      server.before = undefined;
      action();
    };
  }

  test.each([
    ['a newer', 2n ** 53n + 1n, null],
    ['an equal', 2n ** 53n, null],
    ['an older', 2n ** 53n - 1n, 'mine'],
  ])('the statement itself decides when %s version lands after the read', async (_, rival, name) => {
    const { put, read, table } = await open();
    const plant = `upsert into shop.${table.name} (id, ums_id_) values (1, ${rival})`;
    onceBefore('ExecuteBatchRequest', () => server.avatica.engine.compile(plant).run([])());
    expect(await put(['i', 2n ** 53n, '1', 'mine'])).toEqual({ written: 1 });
    expect(await read('name', 'ums_id_')).toEqual([[name, String(name ? 2n ** 53n : rival)]]);
  });

  test.each([
    ['PrepareRequest', 'connections'],
    ['ExecuteRequest', 'statements'],
    ['ExecuteBatchRequest', 'statements'],
    ['FetchRequest', 'statements'],
  ])('a write starts again if, before a %s, the server forgets its %s', async (request, cache) => {
    const { put, read } = await open();
    server.avatica.maxFrameRows = 2;
    onceBefore(request, () => server.avatica[cache].clear());
    expect(await put(['i', 1, '1', 'a'])).toEqual({ written: 1 });
    expect([server.before, await read('name')]).toEqual([undefined, [['a']]]);
  });

  test('a lookup reads every frame, and leaves nothing open', async () => {
    const filled = await open();
    await filled.put(...[1, 2, 3, 4, 5].map((id) => ['i', 1, String(id), 'same']));
    const { avatica } = server;
    const openCount = () => avatica.connections.size + avatica.statements.size;
    const before = openCount();
    avatica.maxFrameRows = 2;
    const query = `select id as found from shop.${filled.table.name} where name = \${wanted}`;
    const { found } = await lookUp(filled, query, 'wanted:string', [['same']]);
    expect(found.map((row) => row.found)).toEqual([1n, 2n, 3n, 4n, 5n]);
    expect(openCount()).toBe(before);
  });

  test('a row that only the server refuses fails alone', async () => {
    const { put, read, table } = await open();
    await put(['i', 1, '1', 'a']);
    const { columns } = server.avatica.engine.tables.get(`SHOP.${table.name.toUpperCase()}`);
    onceBefore('ExecuteBatchRequest', () => Object.assign(columns[1], { size: 1 }));
    expect(await put(['i', 1, '2', 'b'], ['i', 1, '3', 'long'], ['i', 1, '4', 'c'])).toEqual({
      written: 2,
      deadLettered: 1,
    });
    expect(await read('name')).toEqual([['a'], ['b'], ['c']]);
  });

  test.each([
    [500, '{"response":"error","exceptions":[]}', 'phoenix.queryserver.serialization'],
    [200, '<html>Welcome</html>', 'BAD_REPLY'],
    [200, '', 'BAD_REPLY'],
  ])('a reply of %i %s parks rows', async (status, body, words) => {
    const { put, logs } = await open();
    server.before = () => ({ status, body });
    expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
    expect(JSON.stringify(logs)).toContain(words);
  });

  test('the password is read again after it is refused', async () => {
    let [stored, accepted] = ['first', 'first'];
    const instance = {
      name: 'store',
      url: `http://ann@127.0.0.1:${server.port}`,
      password: { secret: 'word' },
    };
    const connected = await phoenix.connect(instance, 'shop', { secrets: { read: async () => stored } });
    server.before = (_name, _request, { headers }) =>
      headers.authorization === `Basic ${btoa(`ann:${accepted}`)}` ? undefined : { status: 401, body: '' };
    await connected.ping();
    [stored, accepted] = ['second', 'second'];
    await expect(connected.ping()).rejects.toMatchObject({ code: 'ACCESS_DENIED' });
    await connected.ping();
    await connected.close();
  });
});
