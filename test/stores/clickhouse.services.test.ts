import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { clickhouse } from '../../shared/stores/clickhouse/connector.ts';
import { startChdb, startClickHouse } from '../services/clickhouse.ts';
import { creating, openTable, quoted, servers, storeOn } from './clickhouse-fixture.ts';
import { nestedCases } from './clickhouse-nested-cases.ts';
import { replicaCases } from './clickhouse-replica-cases.ts';
import { storeContract } from './contract/suite.ts';

const FIELDS = 'id:long, name:string';
beforeAll(async () => {
  [servers.debian, servers.chdb] = await Promise.all([startClickHouse(), startChdb()]);
});
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));

/** Version 18 has no Bool, Date32, DateTime64 or Decimal256, so its tables are made here. */
const OLD_TYPES = {
  int: 'Int32',
  long: 'Int64',
  float: 'Float32',
  double: 'Float64',
  decimal: 'Decimal(38, 9)',
  boolean: 'UInt8',
};
const debian = {
  ...storeOn('debian'),
  sink: { evolve: true },
  prepare({ name, fields, keys, mode }) {
    const columns = fields.map((field) => {
      const type = OLD_TYPES[field.type] ?? 'String';
      return `${quoted(field.name)} ${keys.includes(field.name) ? type : `Nullable(${type})`}`;
    });
    const engine = mode === 'upsert' ? 'ReplacingMergeTree(ums_id_)' : 'MergeTree';
    return creating('debian', columns, `${engine} order by (${keys})`)({ name });
  },
};

storeContract('ClickHouse 26 (chdb)', storeOn('chdb'));
storeContract('ClickHouse 18', debian);
nestedCases();
replicaCases();

describe.each(['debian', 'chdb'])('on %s', (server) => {
  const open = (...rest) => openTable(server, ...rest);

  test.each([
    'MergeTree order by id',
    'ReplacingMergeTree order by id',
    'ReplacingMergeTree(ums_id_) order by (id, name)',
    'ReplacingMergeTree(ums_id_) order by intDiv(id, 10)',
  ])('an upsert into %s is parked', async (engine) => {
    const { put } = await open(FIELDS, 'id Int64, name String', { engine });
    expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
  });

  test('the engine keeps the greater version of two rows that race past the read', async () => {
    const { put, read, table } = await open(FIELDS, 'id Int64, name String');
    await put(['i', 2n ** 53n + 1n, '1', 'newer']);
    await servers[server].query(`insert into ${table.name} select 1, 'older', ${2n ** 53n}, '', 1`);
    expect(await read('name')).toEqual([['newer']]);
  });

  test.each([
    ['decimal', 'Decimal(9, 2)', '19.99', '19.999'],
    ['date', 'Date', '2024-03-10', '1969-12-31'],
    ['datetime', "DateTime('UTC')", '2024-03-10 02:30:00', '2024-03-10 02:30:00.5'],
    ['string', 'Int32', '7', '007'],
    ['string', 'FixedString(2)', 'NO', 'N'],
    ['string', "Enum8('a' = 1, 'b' = 2)", 'b', 'c'],
    ['string', 'UUID', '01234567-89ab-cdef-0123-456789abcde0', 'none'],
  ])('a %s key in %s is exact or refused', async (type, columnType, good, bad) => {
    const { put, read } = await open(`id:${type}`, `id ${columnType}`);
    expect(await put(['i', 2, good], ['i', 2, bad])).toEqual({ written: 1, deadLettered: 1 });
    expect(await put(['u', 1, good])).toEqual({ stale: 1 });
    expect(await read('id')).toEqual([[good]]);
  });

  test('a null is refused by a column that is not Nullable, unless it is to be zero', async () => {
    const row = ['i', 1, '1', null];
    expect(await (await open(FIELDS, 'id Int64, name String')).put(row)).toEqual({ deadLettered: 1 });
    const { put, read } = await open(FIELDS, 'id Int64, name String', { sink: { onNull: 'zero' } });
    await put(row);
    expect(await read('name')).toEqual([['']]);
  });

  test('system columns may have other names', async () => {
    const prepare = ({ name }) =>
      servers[server].query(
        `create table ${name} (id Int64, ver UInt64, ums_ts_ String, live UInt8) engine = ReplacingMergeTree(ver) order by id`,
      );
    const sink = { systemColumns: { ums_id_: 'ver', ums_active_: 'live' } };
    const { put, table } = await open('id:long', '', { prepare, sink });
    await put(['d', 5, '1']);
    expect(await servers[server].query(`select ver, live from ${table.name}`)).toBe('5\t0\n');
  });
});

test('a rotated password needs no restart', async () => {
  let password = 'old';
  const instance = {
    name: 'a',
    url: `http://app@127.0.0.1:${servers.debian.port}`,
    password: { secret: 's' },
  };
  const store = await clickhouse.connect(instance, 'default', { secrets: { read: async () => password } });
  onTestFinished(() => store.close());
  await expect(store.ping()).rejects.toMatchObject({ code: 'SIGN_IN' });
  password = 'new';
  await store.ping();
});
