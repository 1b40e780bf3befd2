import { once } from 'node:events';
import { createServer } from 'node:net';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { reviewManifest } from '../../shared/control/manifest/review.ts';
import { phoenix } from '../../shared/stores/phoenix/connector.ts';
import { startRelay } from '../services/phoenix/relay.ts';
import { callAvatica, runSql, startPhoenix } from '../services/phoenix.ts';
import { uniqueName } from '../support/database.ts';
import { openStore } from './contract/fixture.ts';
import { storeContract } from './contract/suite.ts';
import { lookUp } from './look-up.ts';

let server = null;
beforeAll(async () => {
  server = await startPhoenix();
}, 600_000);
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

test.each([
  ["name char(3) default 'x'", ''],
  ['name char(3)', 'store_nulls = true'],
])('a null is refused where it would become padding: %s %s', async (column, options) => {
  const { put, read } = await open({ prepare: tableWith(column, options) });
  expect(await put(['i', 1, '1', 'a'], ['i', 1, '2', null])).toEqual({ written: 1, deadLettered: 1 });
  expect(await read('name')).toEqual([['a']]);
});

test('a binary key that Phoenix would read back shorter is refused', async () => {
  const { put, read } = await open({ fields: 'id:binary' });
  expect(await put(['i', 1, 'Af8='], ['i', 1, '/wE='])).toEqual({ written: 1, deadLettered: 1 });
  expect(await read('id')).toEqual([['/wE=']]);
  const fixed = await open({
    fields: 'id:binary',
    prepare: ({ name }) => sql(`create table shop.${name} (id binary(2) primary key, ${SYSTEM})`),
  });
  expect(await fixed.put(['i', 1, 'Af8='])).toEqual({ written: 1 });
  expect(await fixed.read('id')).toEqual([['Af8=']]);
});

test.each(['salt_buckets = 3', 'column_encoded_bytes = 0', 'store_nulls = true'])(
  'a table may have %s',
  async (options) => {
    const { put, read } = await open({ prepare: tableWith("other.name varchar default 'x'", options) });
    await put(['i', 5, '1', 'a'], ['i', 5, '2', null], ['i', 5, '3', 'c']);
    expect(await put(['u', 4, '1', 'old'], ['u', 6, '3', null])).toEqual({ stale: 1, written: 1 });
    expect(await read('name')).toEqual([['a'], [null], [null]]);
  },
);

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

describe.skipIf(process.env.WORMHOLE_TEST_PHOENIX_URL)('a Query Server that is set up wrongly', () => {
  const openOn = (port, fields) =>
    openStore({ ...store, port: () => port, sink: { createTable: true } }, { fields });

  test('gets no date or time if it would shift them in summer', { timeout: 300_000 }, async () => {
    const port = await server.addQueryServer({ zone: 'Europe/London' });
    const filled = await openOn(port, 'id:long, day:date');
    expect(await filled.put(['i', 1, '1', '2024-07-01'])).toEqual({ parked: 1 });
    expect(JSON.stringify(filled.logs)).toContain('-Duser.timezone=UTC');
    expect(await filled.read('day')).toEqual([]);
    const by = (column) => `select id as found from shop.${filled.table.name} where ${column} = \${wanted}`;
    expect((await lookUp(filled, by('day'), 'wanted:date', [['2024-07-01']])).counts).toEqual({ parked: 1 });
    expect((await lookUp(filled, by('id'), 'wanted:long', [['1']])).counts).toEqual({ written: 1 });
  });

  test('is told apart if it speaks JSON', { timeout: 300_000 }, async () => {
    const { put, logs } = await openOn(await server.addQueryServer({ serialization: 'JSON' }), FIELDS);
    expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
    expect(JSON.stringify(logs)).toContain('phoenix.queryserver.serialization');
  });
});

describe('with faults between two requests', () => {
  async function openRelayed(options = {}) {
    const relay = await startRelay(server.port);
    onTestFinished(() => relay.stop());
    function onceBefore(wanted, action) {
      relay.before = async (name, request) => {
        if (name !== wanted) return;
        relay.before = undefined;
        await action(request);
      };
    }
    const opened = await openStore({ ...store, port: () => relay.port }, { fields: FIELDS, ...options });
    return { ...opened, relay, onceBefore };
  }

  test.each([
    ['varchar', 'string', 'a', 'bb'],
    ['char(3)', 'string', 'a', 'bb'],
    ['varbinary', 'binary', 'AP8=', 'AAA='],
    ['binary(2)', 'binary', 'AP8=', 'ASA='],
    ['tinyint', 'int', '-128', '127'],
    ['bigint', 'long', '-9223372036854775808', '9223372036854775807'],
    ['unsigned_int', 'int', '0', '2147483647'],
    ['float', 'float', '-1.1', '3e+38'],
    ['double', 'double', '-1e-300', '1e+300'],
    ['unsigned_double', 'double', '0.1', '1e+300'],
    ['decimal', 'decimal', '-0.5', `0.${'1'.repeat(38)}`],
    ['boolean', 'boolean', 'false', 'true'],
    ['date', 'date', '0001-01-01', '9999-12-31'],
    ['timestamp', 'datetime', '1969-12-31 23:59:59.999000', '2024-03-10 02:30:00.001000'],
  ])('a %s is exact in a new row, after an update, and after one that loses', async (column, type, a, b) => {
    const { put, read, table, onceBefore } = await openRelayed({
      fields: `id:long, own:${type}`,
      prepare: tableWith(`own ${column}`),
    });
    const putAll = (version, values) => put(...values.map((value, id) => ['u', version, String(id), value]));
    const stored = async () => (await read('id', 'own')).map(([, value]) => value);
    await putAll(1, [null, a, b, null, a]);
    expect(await stored()).toEqual([null, a, b, null, a]);
    const newest = [a, b, null, null, b];
    await putAll(2, newest);
    expect(await stored()).toEqual(newest);
    onceBefore('ExecuteBatchRequest', () =>
      Promise.all(
        newest.map((_, id) => sql(`upsert into shop.${table.name} (id, ums_id_) values (${id}, 9)`)),
      ),
    );
    expect(await putAll(3, [null, null, a, null, a])).toEqual({ written: 5 });
    expect(await stored()).toEqual(newest);
  });

  test('a null clears a double in a row without a version, and in a repair', async () => {
    const { put, read, table, runJob } = await open({
      fields: 'id:long, own:double',
      prepare: tableWith('own double'),
    });
    await sql(`upsert into shop.${table.name} (id, own) values (1, 1.5)`);
    await put(['u', 1, '1', null], ['i', 1, '2', '2.5']);
    expect(await read('own')).toEqual([['2.5'], [null]]);
    await runJob({ repair: true, steps: [{ sql: 'select id, nullif(own, own) as own from orders' }] });
    expect(await read('own')).toEqual([[null], [null]]);
  });

  test.each([
    ['a newer', 2n ** 53n + 1n, null],
    ['an equal', 2n ** 53n, null],
    ['an older', 2n ** 53n - 1n, 'mine'],
  ])('the statement itself decides when %s version lands after the read', async (_, rival, name) => {
    const { put, read, table, onceBefore } = await openRelayed();
    const plant = `upsert into shop.${table.name} (id, ums_id_) values (1, ${rival})`;
    onceBefore('ExecuteBatchRequest', () => sql(plant));
    expect(await put(['i', 2n ** 53n, '1', 'mine'])).toEqual({ written: 1 });
    expect(await read('name', 'ums_id_')).toEqual([[name, String(name ? 2n ** 53n : rival)]]);
  });

  test.each([
    ['PrepareRequest', 'Connection'],
    ['ExecuteRequest', 'Statement'],
    ['ExecuteBatchRequest', 'Statement'],
    ['FetchRequest', 'Statement'],
  ])('a write starts again if, before a %s, the server forgets the %s', async (request, what) => {
    const { put, read, relay, onceBefore } = await openRelayed();
    await put(['i', 1, '1', 'old']);
    relay.frameRows = 1;
    onceBefore(request, ({ handle, ...ids }) =>
      callAvatica(server.port, `Close${what}`, handle ? { ...handle, statementId: handle.id } : ids),
    );
    expect(await put(['u', 2, '1', 'a'])).toEqual({ written: 1 });
    expect([relay.before, await read('name')]).toEqual([undefined, [['a']]]);
  });

  test('a lookup reads every frame, and leaves nothing open', async () => {
    const { relay, ...filled } = await openRelayed();
    await filled.put(...[1, 2, 3, 4, 5].map((id) => ['i', 1, String(id), 'same']));
    Object.assign(relay, { requests: [], frameRows: 2 });
    const query = `select id as found from shop.${filled.table.name} where name = \${wanted}`;
    const { found } = await lookUp(filled, query, 'wanted:string', [['same']]);
    expect(found.map((row) => row.found)).toEqual([1n, 2n, 3n, 4n, 5n]);
    const count = (wanted) => relay.requests.filter((name) => name === `${wanted}Request`).length;
    expect(count('Fetch')).toBe(2);
    expect(['CloseConnection', 'CloseStatement'].map(count)).toEqual(
      ['OpenConnection', 'Prepare'].map(count),
    );
  });

  test('a row that only the server refuses fails alone', async () => {
    const { put, read, table, onceBefore } = await openRelayed({ prepare: tableWith('name varchar') });
    onceBefore('ExecuteBatchRequest', async () => {
      await sql(`alter table shop.${table.name} drop column name`);
      await sql(`alter table shop.${table.name} add name varchar(1)`);
    });
    expect(await put(['i', 1, '2', 'b'], ['i', 1, '3', 'long'], ['i', 1, '4', 'c'])).toEqual({
      written: 2,
      deadLettered: 1,
    });
    expect(await read('name')).toEqual([['b'], ['c']]);
  });

  test.each([
    [200, '<html>Welcome</html>', 'BAD_REPLY'],
    [200, '', 'BAD_REPLY'],
  ])('a reply of %i %s parks rows', async (status, body, words) => {
    const { put, logs, relay } = await openRelayed();
    relay.before = () => ({ status, body });
    expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
    expect(JSON.stringify(logs)).toContain(words);
  });

  test('the password is read again after it is refused', async () => {
    const { relay } = await openRelayed();
    let [stored, accepted] = ['first', 'first'];
    const instance = {
      name: 'store',
      url: `http://ann@127.0.0.1:${relay.port}`,
      password: { secret: 'word' },
    };
    const connected = await phoenix.connect(instance, 'shop', { secrets: { read: async () => stored } });
    relay.before = (_name, _request, { headers }) =>
      headers.authorization === `Basic ${btoa(`ann:${accepted}`)}` ? undefined : { status: 401, body: '' };
    await connected.ping();
    [stored, accepted] = ['second', 'second'];
    await expect(connected.ping()).rejects.toMatchObject({ code: 'ACCESS_DENIED' });
    await connected.ping();
    await connected.close();
  });
});
