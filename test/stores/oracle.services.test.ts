import { setTimeout } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { shortestFloat } from '../../shared/core/values/text.ts';
import { TimeZone } from '../../shared/core/values/time-zone.ts';
import { findConnector } from '../../shared/stores/registry.ts';
import { double } from '../services/oracle/driver-double.ts';
import { oracleError } from '../services/oracle/server-rules.ts';
import { startOracle } from '../services/oracle.ts';
import { uniqueName } from '../support/database.ts';
import { storeContract } from './contract/suite.ts';
import { openTable, sqlSettingsTests } from './sql-settings.ts';

vi.mock('oracledb', async (original) => {
  const { default: driver } = await original();
  const { driverDouble } = await import('../services/oracle/driver-double.ts');
  return { default: process.env.WORMHOLE_TEST_ORACLE_URL ? driver : driverDouble(driver) };
});

const isDouble = !process.env.WORMHOLE_TEST_ORACLE_URL;
const SYSTEM_COLUMNS = 'ums_id_ number(19), ums_ts_ timestamp(6), ums_active_ number(1)';
const quoted = (name) => `"${/^[a-z]\w*$/.test(name) ? name.toUpperCase() : name}"`;

const SELECTIONS = {
  date: (column) => `to_char(${column}, 'YYYY-MM-DD')`,
  datetime: (column) => `to_char(${column}, 'YYYY-MM-DD HH24:MI:SS.FF6')`,
};
const AS_UMS = {
  binary: (bytes) => bytes.toString('base64'),
  boolean: (digit) => ({ 0: 'false', 1: 'true' })[digit],
  float: (value) => String(shortestFloat(value)),
};

/** The tests that all SQL stores share declare their tables in standard SQL, whose dates have no time of day. */
const inOracleTypes = (sql) =>
  sql
    .replace(/\bbigint\b/g, 'number(19)')
    .replace(/\bint\b/g, 'number(10)')
    .replace(/\btext\b/g, 'varchar2(100)')
    .replace(/\bfloat4\b/g, 'binary_float')
    .replace('id date primary key', 'id date primary key check (id = trunc(id))')
    .replace(/not null (default '\w*')/g, '$1 not null');

let server = null;
beforeAll(async () => {
  server = await startOracle();
  store.database = server.user.toLowerCase();
  store.secrets.oracle = server.password;
}, 120_000);
afterAll(() => server?.stop());
afterEach(() => Object.assign(double, { isLatin1: false, beforeStatement: null }));

const store = {
  system: 'oracle',
  database: '',
  secrets: {},
  port: () => server.port,
  query: (sql) => server.query(inOracleTypes(sql)),
  instance: (port) => ({
    url: `oracle://${server.user}@127.0.0.1:${port}/${server.service}`,
    password: { secret: 'oracle' },
  }),
  sink: { createTable: true, evolve: true },
  maxConnections: 4,
  limits: { types: ['emptyString'], keys: ['empty'], names: ['quotes'] },
  refused: {
    fields: 'name:string',
    good: 'abcd',
    bad: '订单',
    prepare: ({ name }) =>
      server.query(
        `create table ${name} (id number(19) primary key, name varchar2(4 byte), ${SYSTEM_COLUMNS})`,
      ),
  },
  lookup: ({ name }, pairs) =>
    `select id as found, name from ${name} where (${pairs.map(([column]) => column)}) in (${pairs.map(([, field]) => `\${${field}}`)})`,
  async read({ name, fields }) {
    const all = [...fields, { name: 'ums_id_' }, { name: 'ums_active_' }];
    const cells = all.map((field) => SELECTIONS[field.type]?.(quoted(field.name)) ?? quoted(field.name));
    const text = (cell, { type }) => (cell === null ? null : (AS_UMS[type] ?? String)(cell));
    const rows = await server.query(`select ${cells} from ${name}`);
    return rows.map((row) =>
      Object.fromEntries(all.map((field, index) => [field.name, text(row[index], field)])),
    );
  },
};
const open = (columns, options) => openTable(store, `${columns}, ${SYSTEM_COLUMNS}`, options);

async function connect(read = async () => server.password) {
  const instance = { system: 'oracle', name: 'store', ...store.instance(server.port) };
  const connected = await findConnector('oracle').connect(instance, store.database, { secrets: { read } });
  onTestFinished(() => connected.close());
  return connected;
}

async function lookUp(sql, kind, keys, maxRows = 100) {
  const time = { timeZone: TimeZone.UTC, subMicroseconds: 'reject' };
  const lookup = (await connect()).lookup({ sql, timeoutMs: 20_000, time });
  return lookup.fetch({ keyTypes: [{ kind }], keys: keys.map((key) => [key]), maxRows });
}

storeContract('Oracle', store);
sqlSettingsTests('Oracle', store);

test.runIf(isDouble)(
  'a connection that is refused as read-only is closed, and a new one writes',
  async () => {
    const { put } = await open('id number(19) primary key, name varchar2(9)');
    const demoted = new Set();
    double.beforeStatement = (_sql, connection) => void demoted.add(connection);
    await put(['i', 1, '1', 'a']);
    double.beforeStatement = (sql, connection) => {
      if (demoted.has(connection) && sql.startsWith('merge'))
        throw oracleError(16000, 'database open for read-only access');
    };
    expect(await put(['i', 1, '2', 'b'])).toEqual({ written: 1 });
  },
);

test('a first insert that loses the race meets the guard', async () => {
  const { put, select, table } = await open('id number(19) primary key, name varchar2(9)');
  const rival = await server.connect();
  onTestFinished(() => rival.close());
  for (const [id, version] of [
    [1, 9],
    [2, 1],
  ])
    await rival.execute(`insert into ${table.name} (id, name, ums_id_) values (${id}, 'rival', ${version})`);
  const merging = new Promise((resolve) => {
    double.beforeStatement = (sql) => sql.startsWith('merge') && resolve();
  });
  const writing = put(['i', 5, '1', 'own'], ['i', 5, '2', 'own']);
  await (isDouble ? merging : setTimeout(3000));
  await setTimeout(200);
  await rival.commit();
  expect(await writing).toEqual({ written: 1, stale: 1 });
  expect(await select('id, name')).toEqual([
    ['1', 'rival'],
    ['2', 'own'],
  ]);
});

test.each([
  ['number(5,2)', 'decimal', '1.25', '1.255'],
  ['number(5,2)', 'decimal', '999.99', '1000'],
  ['number', 'decimal', `0.${'1'.repeat(38)}`, `0.${'1'.repeat(41)}`],
  ['number', 'double', '1.5', 'NaN'],
  ['binary_float', 'double', '1.5', '1e300'],
  ['date', 'datetime', '2024-01-01 10:00:01', '2024-01-01 10:00:00.6'],
  ['timestamp(3) with time zone', 'datetime', '2024-01-01 10:00:00.123', '2024-01-01 10:00:00.1234'],
  ['varchar2(4 byte)', 'string', 'éé', 'ééé'],
  ['varchar2(4000 char)', 'string', 'a', '订'.repeat(1400)],
  ['char(4)', 'string', 'ab', 'ab '],
  ['raw(2)', 'binary', 'AP8=', 'AP+AAQ=='],
  ['clob', 'string', '订'.repeat(20_000), ''],
  ['number(3) not null', 'int', '1', null],
  ['number(3) check (cell > 0)', 'int', '1', '0'],
])('%s alters no %s, in an insert or an update', async (column, type, good, bad) => {
  const { put, runJob } = await open(`id number(19) primary key, cell ${column}`, {
    fields: `id:long, cell:${type}`,
  });
  await put(['i', 1, '1', good], ['i', 1, '2', good]);
  expect((await runJob({ verify: true })).verification.keys).toMatchObject({ matching: 2 });
  expect(await put(['u', 2, '1', good], ['u', 2, '2', bad], ['i', 2, '3', bad])).toEqual({
    written: 1,
    deadLettered: 2,
  });
});

test('a date key keeps its time of day, and is never rounded to a second', async () => {
  const { put } = await open('seen date primary key', {
    fields: 'seen:datetime',
    keys: ['seen'],
    sink: { onRounding: 'round' },
  });
  await put(['i', 5, '2024-01-01 10:00:00']);
  expect(await put(['i', 1, '2024-01-01 10:00:01'], ['i', 6, '2024-01-01 10:00:00.2'])).toEqual({
    written: 1,
    deadLettered: 1,
  });
});

test('empty text becomes null if that is asked for, but never in a key', async () => {
  const { put, select } = await open('id varchar2(9) primary key, name varchar2(9)', {
    fields: 'id:string, name:string',
    sink: { onEmpty: 'setNull' },
  });
  expect(await put(['i', 1, 'a', ''], ['i', 1, '', 'b'])).toEqual({ written: 1, deadLettered: 1 });
  expect(await select('id, name')).toEqual([['a', null]]);
});

test('a bare delete fills NOT NULL columns, and a row without a version is overwritten', async () => {
  const { put, select, table } = await open('id number(19) primary key, name varchar2(9) not null');
  await server.query(`insert into ${table.name} (id, name) values (1, 'old')`);
  expect(await put(['u', 0, '1', 'new'], ['d', 2, '2', null])).toEqual({ written: 2 });
  expect(await select('id, name, ums_active_')).toEqual([
    ['1', 'new', '1'],
    ['2', ' ', '0'],
  ]);
});

test('a table and columns that were created in quotes are found', async () => {
  const name = uniqueName();
  await server.query(
    `create table "${name}" ("id" number(19) primary key, "Name" varchar2(9), ${SYSTEM_COLUMNS})`,
  );
  const { put, select } = await openTable(store, null, { name });
  expect(await put(['i', 1, '1', 'a'])).toEqual({ written: 1 });
  expect(await select('"id", "Name"', `"${name}"`)).toEqual([['1', 'a']]);
});

test('verify reads more keys than one list takes', async () => {
  const { put, runJob } = await open('id number(19) primary key, name varchar2(9)');
  await put(...Array.from({ length: 1100 }, (_, id) => ['i', 1, String(id), 'a']));
  expect((await runJob({ verify: true })).verification.keys).toMatchObject({ matching: 1100 });
});

test.runIf(isDouble)("a character that the database's set lacks is refused", async () => {
  double.isLatin1 = true;
  const { put, select } = await open('id number(19) primary key, name varchar2(9)');
  expect(await put(['i', 1, '1', 'é'], ['i', 1, '2', '订'])).toEqual({ written: 1, deadLettered: 1 });
  expect(await select('name')).toEqual([['é']]);
});

// A real server has such columns only with extended strings.
test.runIf(isDouble)('a key column that ignores case is refused', async () => {
  const { put, logs } = await open('id varchar2(9) collate binary_ci primary key', { fields: 'id:string' });
  expect(await put(['i', 1, 'a'])).toEqual({ parked: 1 });
  expect(JSON.stringify(logs)).toContain('LOOSE_KEY');
});

test('a lookup reads numbers and times exactly', async () => {
  const { put, table } = await open('id number(19) primary key, price number, seen timestamp(6), born date', {
    fields: 'id:long, price:decimal, seen:datetime, born:date',
  });
  await put(['i', 1, '1', '12345678901234567890.123456789', '2024-03-10 02:30:00.123456', '1969-12-31']);
  const sql = `select price, seen, born from ${table.name} where born = \${day}`;
  const { columns, matches } = await lookUp(sql, 'date', ['1969-12-31', '1970-01-01']);
  expect(columns.map(({ name }) => name)).toEqual(['price', 'seen', 'born']);
  expect(matches.map((rows) => rows.map((row) => row.map(String)))).toEqual([
    [['12345678901234567890.123456789', '2024-03-10 02:30:00.123456', '1969-12-31 00:00:00.000000']],
    [],
  ]);
  await expect(lookUp(sql, 'date', ['1969-12-31'], 0)).rejects.toMatchObject({ code: 'LOOKUP_TOO_LARGE' });
});

test('a rotated password is read at the next connection', async () => {
  let password = 'wrong';
  const connected = await connect(async () => password);
  await expect(connected.ping()).rejects.toMatchObject({ code: 'ORACLE_1017', storeDown: true });
  password = server.password;
  await expect(connected.ping()).resolves.toBeUndefined();
});

test('the server, or its double, refuses what the sink has to avoid', async () => {
  const name = uniqueName();
  await server.query(`create table ${name} (id number(2) primary key, name varchar2(2) not null)`);
  await server.query(`insert into ${name} values (1, 'a')`);
  for (const [values, code] of [
    ["1, 'b'", 'ORA-00001'],
    ["100, 'b'", 'ORA-01438'],
    ["2, ''", 'ORA-01400'],
    ["2, 'abc'", 'ORA-12899'],
  ])
    await expect(server.query(`insert into ${name} values (${values})`)).rejects.toThrow(code);
  // Oracle 23 takes longer lists.
  if (isDouble)
    await expect(server.query(`select 1 from dual where 1 in (${Array(1001).fill(1)})`)).rejects.toThrow(
      'ORA-01795',
    );
});
