import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { TimeZone } from '../../shared/core/values/time-zone.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { findConnector } from '../../shared/stores/registry.ts';
import { startMysql } from '../services/mysql.ts';
import { postgresEvent, sourceOf } from '../support/changes.ts';
import { uniqueName } from '../support/database.ts';
import { binlog } from '../support/log-events.ts';
import { recordOf } from '../support/messages.ts';
import { openStore } from './contract/fixture.ts';
import { storeContract } from './contract/suite.ts';
import { openTable, sqlSettingsTests } from './sql-settings.ts';

const SYSTEM_COLUMNS = 'ums_id_ bigint, ums_ts_ datetime(6), ums_active_ int';
const quoted = (name) => `\`${name.replaceAll('`', '``')}\``;

const AS_UMS = {
  binary: (column) => `to_base64(${column})`,
  boolean: (column) => `elt(${column} + 1, 'false', 'true')`,
  decimal: (column) => `trim(trailing '.' from trim(trailing '0' from ${column}))`,
};

describe.each([
  ['MySQL', 'mysql'],
  ['MariaDB', 'mariadb'],
])('%s', (title, system) => {
  let server = null;
  beforeAll(async () => {
    server = await startMysql(system);
  }, 120_000);
  afterAll(() => server?.stop());

  const store = {
    system,
    database: 'shop',
    port: () => server.port,
    query: (sql) => server.query(sql),
    instance: (port) => ({ url: `mysql://root@127.0.0.1:${port}` }),
    sink: { createTable: true, evolve: true },
    maxConnections: 4,
    refused: { fields: 'ratio:double', good: '1.5', bad: 'NaN' },
    lookup: ({ name }, pairs) =>
      `select id as found, name from ${name} where (${pairs.map(([column]) => column)}) in (${pairs.map(([, field]) => `\${${field}}`)})`,
    async read({ name, fields }) {
      const all = [...fields, { name: 'ums_id_' }, { name: 'ums_active_' }];
      const cells = all.map((field) => AS_UMS[field.type]?.(quoted(field.name)) ?? quoted(field.name));
      const rows = await server.query(`select ${cells} from ${name}`);
      return rows.map((row) => Object.fromEntries(all.map((field, index) => [field.name, row[index]])));
    },
  };
  const open = (columns, options) => openTable(store, `${columns}, ${SYSTEM_COLUMNS}`, options);

  async function connect(instance = store.instance(server.port), secrets = {}) {
    const connected = await findConnector(system).connect({ system, name: 'store', ...instance }, 'shop', {
      secrets,
    });
    onTestFinished(() => connected.close());
    return connected;
  }

  async function lookUp(sql, kind, keys, timeoutMs = 5000) {
    const lookup = (await connect()).lookup({
      sql,
      timeoutMs,
      time: { timeZone: TimeZone.UTC, subMicroseconds: 'reject' },
    });
    return (await lookup.fetch({ keyTypes: [{ kind }], keys: keys.map((key) => [key]), maxRows: 100 }))
      .matches;
  }

  storeContract(title, store);
  sqlSettingsTests(title, store);

  test('onSnapshot: replace deletes the rows that a snapshot lacks', async () => {
    const { write, drain, clock, read, logs } = await openStore(store, {
      fields: 'id:long',
      sources: sourceOf('debezium', { columns: { id: 'long' } }),
      onSnapshot: 'replace',
    });
    await write(...[1, 2, 3].map((id) => binlog('c', [7, id], { id })));
    await write(binlog('r', [7, 900], { id: 2 }, { at: 600, snapshot: 'last' }));
    clock.nowMs += 600_000;
    await drain();
    expect((await read('id', 'ums_active_')).join(' ')).toBe('1,0 2,1 3,0');
    expect(logs).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining('lacked'), rows: 2 }),
    );
  });

  test('a second unique index gives a dead letter, and the other row is untouched', async () => {
    const { put, select } = await open('id bigint primary key, name varchar(9) unique');
    await put(['i', 1, '1', 'a'], ['i', 1, '2', 'b']);
    expect(await put(['u', 2, '2', 'a'], ['i', 2, '3', 'a'], ['i', 2, '4', 'd'])).toEqual({
      written: 1,
      deadLettered: 2,
    });
    expect(await select('id, name, ums_id_')).toEqual([
      ['1', 'a', '1'],
      ['2', 'b', '1'],
      ['4', 'd', '2'],
    ]);
  });

  test.each(['utf8mb4_general_ci', 'latin1_swedish_ci'])('%s merges no keys', async (collation) => {
    const { put, select } = await open(`id varchar(9) collate ${collation} primary key, name text`, {
      fields: 'id:string, name:string',
    });
    await put(['i', 5, 'cafe', 'a']);
    expect(
      await put(['u', 6, 'CAFE', 'b'], ['u', 1, 'café', 'c'], ['d', 7, 'cafe ', 'd'], ['u', 6, 'cafe', 'e']),
    ).toEqual({ written: 1, deadLettered: 3 });
    expect(await select('id, name, ums_active_')).toEqual([['cafe', 'e', '1']]);
  });

  test.each([
    ['decimal(5,2)', 'decimal', '1.25', '1.255'],
    ['int unsigned', 'long', '4294967295', '-1'],
    ['int', 'decimal', '2', '2.5'],
    ['datetime', 'datetime', '2024-01-01 10:00:00', '2024-01-01 10:00:00.6'],
    ['varchar(2)', 'string', 'ab', 'ab '],
    ['char(4)', 'string', 'ab', 'ab '],
    ['text character set latin1', 'string', 'é', '订'],
    ["enum('a','b')", 'string', 'b', '1'],
    ['year', 'int', '2024', '24'],
    ['time', 'string', '10:00:00', '10:00:00.5'],
    ['double(5,2)', 'double', '1.25', '1.255'],
    ['json', 'string', '[1]', '[1'],
  ])('%s alters no value, in an insert or an update', async (column, type, good, bad) => {
    const { put, select } = await open(`id bigint primary key, value ${column}`, {
      fields: `id:long, value:${type}`,
    });
    expect(await put(['i', 1, '1', good], ['i', 1, '2', good], ['i', 1, '3', bad])).toEqual({
      written: 2,
      deadLettered: 1,
    });
    expect(await put(['u', 2, '1', good], ['u', 2, '2', bad])).toEqual({ written: 1, deadLettered: 1 });
    expect(await select('value')).toEqual([[good], [good]]);
  });

  test('keys of every type find their rows again', async () => {
    const key = ['1.50', '2024-01-01 10:00:00.100000', '2024-01-10', 'AP8=', '0.1', '1.1'];
    const { put, select } = await open(
      'a decimal(9,3), b timestamp(3), c date, d varbinary(4), e double, f float, primary key (a, b, c, d, e, f)',
      { fields: 'a:decimal, b:datetime, c:date, d:binary, e:double, f:float', keys: [...'abcdef'] },
    );
    await put(['i', 1, ...key]);
    expect(await put(['u', 2, ...key])).toEqual({ written: 1 });
    expect(await select('ums_id_, unix_timestamp(b)')).toEqual([['2', '1704103200.100']]);
  });

  test('a lookup finds floats and doubles', async () => {
    const name = uniqueName();
    await server.query(`create table ${name} (id int, f float, d double);
      insert into ${name} values (1, 0.1, 0.1), (2, 1e-10, 1e-10), (3, 0, 0)`);
    const find = (column, kind, keys) => lookUp(`select id from ${name} where ${column} = \${x}`, kind, keys);
    const keys = [0.1, 1e-10, 0.2, Number.NaN];
    const expected = [[[1]], [[2]], [], []];
    expect(await find('f', 'float', keys.map(Math.fround))).toEqual(expected);
    expect(await find('d', 'float', keys.map(Math.fround))).toEqual(expected);
    expect(await find('d', 'double', keys)).toEqual(expected);
  });

  describe('a key that changes only its case', () => {
    const columns = 'id varchar(9) collate utf8mb4_general_ci primary key, name text';
    const options = { sources: sourceOf('debezium') };
    const insert = postgresEvent('c', 1, { id: 'bob', name: 'a' });
    const rename = postgresEvent('u', 7, { id: 'Bob', name: 'b' }, { before: { id: 'bob' } });

    test('is live in a split table', async () => {
      const sink = { versionTable: uniqueName(), createTable: true };
      const { write, select } = await openTable(store, columns, { ...options, sink });
      await write(insert);
      expect(await write(rename)).toEqual({ written: 1 });
      expect(await select('id, name')).toEqual([['Bob', 'b']]);
    });

    test('is a dead letter in a plain table, until the collation is binary', async () => {
      const { write, select, redrive, table } = await open(columns, options);
      await write(insert);
      expect(await write(rename)).toEqual({ deadLettered: 1 });
      const collation = system === 'mysql' ? 'utf8mb4_0900_bin' : 'utf8mb4_nopad_bin';
      await server.query(`alter table ${table.name} modify id varchar(9) collate ${collation}`);
      await redrive();
      expect(await select('id, ums_active_')).toEqual([
        ['Bob', '1'],
        ['bob', '0'],
      ]);
    });
  });

  test.each([
    ['datetime', 'datetime', '2024-12-31 23:59:59.9', '2025-01-01 00:00:00'],
    ['timestamp(2) null', 'datetime', '2024-01-01 10:00:00.125', '2024-01-01 10:00:00.13'],
    ['time', 'string', '10:00:59.9', '10:01:00'],
    ['time(1)', 'datetime', '2024-01-01 10:00:00.26', '10:00:00.3'],
    ['double(5,2)', 'double', '1.256', '1.26'],
  ])('%s is rounded to the nearest, and verifies', async (column, type, given, stored) => {
    const { put, select, runJob } = await open(`id bigint primary key, value ${column}`, {
      fields: `id:long, value:${type}`,
      sink: { onRounding: 'round' },
    });
    await put(['i', 1, '1', given]);
    const shown = column.startsWith('timestamp') ? "convert_tz(value, @@time_zone, '+00:00')" : 'value';
    expect(await select(`cast(${shown} as char)`)).toEqual([[stored]]);
    expect((await runJob({ verify: true })).verification.keys).toMatchObject({ matching: 1 });
  });

  test('a renamed ums_ts_ is rounded, and verifies', async () => {
    const { put, runJob } = await openTable(
      store,
      'id bigint primary key, name text, ums_id_ bigint, ts datetime, ums_active_ int',
      {
        sink: { onRounding: 'round', systemColumns: { ums_ts_: 'ts' } },
        sql: "select id, name, ums_id_, ums_op_, cast('2024-01-01 10:00:00.123456' as timestamp) as ums_ts_ from orders",
      },
    );
    expect(await put(['i', 1, '1', 'a'])).toEqual({ written: 1 });
    expect((await runJob({ verify: true })).verification.keys).toMatchObject({ matching: 1 });
  });

  test('a set verifies in any order, but as a key takes only its own', async () => {
    const { put, select, runJob } = await open("id set('a','b') primary key, tags set('a','b')", {
      fields: 'id:string, tags:string',
    });
    await put(['i', 1, 'a,b', 'b,a']);
    expect((await runJob({ verify: true })).verification.keys).toMatchObject({ matching: 1 });
    expect(await put(['i', 2, 'b,a', 'a'])).toEqual({ deadLettered: 1 });
    expect(await select('tags')).toEqual([['a,b']]);
  });

  test('a bare delete whose key the collation takes for another is a dead letter', async () => {
    const { write, select, deadLetters } = await open(
      'id varchar(9) collate utf8mb4_general_ci primary key, name text',
      {
        sources: sourceOf('debezium'),
      },
    );
    await write(postgresEvent('c', 1, { id: 'xy1', name: 'a' }));
    expect(await write(postgresEvent('d', 2, { id: 'XY1' }))).toEqual({ deadLettered: 1 });
    expect(JSON.stringify(await deadLetters())).toMatch(/collation takes the row's key/);
    expect(await select('id, ums_active_')).toEqual([['xy1', '1']]);
  });

  test.each([
    ['bigint unsigned', 'long', '-1', /signed type/],
    ['int unsigned', 'long', '-1', /\(int(\(10\))? unsigned\) holds no negative/],
    ['year', 'string', '24', /1901 to 2155/],
    ['year', 'int', '40000', /1901 to 2155/],
  ])('the advice fits a value that %s cannot hold at any width', async (column, type, value, advice) => {
    const { put, deadLetters } = await open(`id bigint primary key, value ${column}`, {
      fields: `id:long, value:${type}`,
      sink: { evolve: true },
    });
    await put(['i', 1, '1', value]);
    expect(JSON.stringify(await deadLetters())).toMatch(advice);
  });

  test('a table without transactions is refused', async () => {
    const { put, table } = await open('id bigint primary key, name text');
    await server.query(`alter table ${table.name} engine = MyISAM`);
    expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
  });

  test('racing writers append once, and a truncated table starts afresh', async () => {
    const { message, newHandler, select, table } = await open('id bigint, name text', { mode: 'append' });
    const event = eventOf([recordOf(message(['i', 1, '1', 'a'], ['i', 2, '2', 'b']))]);
    for (const _round of [1, 2]) {
      await Promise.all([1, 2, 3].map(() => newHandler()(event)));
      expect(await select('id')).toEqual([['1'], ['2']]);
      await server.query(`truncate ${table.name}`);
    }
  });

  test('a lookup takes no text for a number, and reads types exactly', async () => {
    const name = uniqueName();
    await server.query(`create table ${name} (id bigint, code varchar(20), big bigint unsigned, at timestamp(6) null, flag bit(1));
      insert into ${name} values (0, '07', 18446744073709551615, '2024-01-01 05:00:00.000001', 1), (7, '7', null, null, null)`);
    expect(
      await lookUp(`select code from ${name} where id = \${x} # why`, 'string', ['abc', '7up', '7.4', '7']),
    ).toEqual([[], [], [], [['7']]]);
    expect(await lookUp(`select id from ${name} where code = \${x}`, 'long', [7n])).toEqual([[[7n]]]);
    const [[row]] = await lookUp(`select big, at, flag from ${name} where id = \${x}`, 'long', [0n, 7n]);
    expect(row.map(String)).toEqual(['18446744073709551615', '2024-01-01 00:00:00.000001', '1']);
  });

  test('a slow lookup is an outage', async () => {
    const sql =
      'select count(*) as n from information_schema.collations a, information_schema.collations b, information_schema.collations c, information_schema.collations d where a.id + b.id + c.id + d.id > ${x}';
    await expect(lookUp(sql, 'long', [1n], 100)).rejects.toThrow(/timeoutSeconds/);
  });

  // Only MySQL makes itself a certificate.
  test.runIf(system === 'mysql')('TLS works, and an unknown certificate is refused', async () => {
    const withMode = (mode) => connect({ url: `mysql://root@127.0.0.1:${server.port}?sslmode=${mode}` });
    await (await withMode('require')).ping();
    await expect((await withMode('verify-full')).ping()).rejects.toThrow(/certificateAuthority/);
  });

  test('is no origin for a user who may read only some columns', async () => {
    await server.query(`create table shop.wages (id int primary key, pay int);
      create user reader@localhost; grant select (id) on shop.wages to reader@localhost`);
    const connected = await connect({ url: `mysql://reader@127.0.0.1:${server.port}` });
    await expect(connected.origin.describe({ table: 'wages' })).rejects.toThrow('denied');
  });

  test('a rotated password needs no restart', async () => {
    await server.query(
      "create user clerk@localhost identified by 'new'; grant select on shop.* to clerk@localhost",
    );
    const passwords = ['old', 'new'];
    const connected = await connect(
      { url: `mysql://clerk@127.0.0.1:${server.port}`, password: { secret: 'clerk' } },
      { read: async () => passwords.shift() },
    );
    await expect(connected.ping()).rejects.toMatchObject({ code: 'MYSQL_1045', storeDown: true });
    await connected.ping();
  });
});
