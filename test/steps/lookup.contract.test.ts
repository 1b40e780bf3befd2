import { describe, expect, inject, it, onTestFinished, vi } from 'vitest';
import { systemClock } from '../../shared/core/ports.ts';
import { PostgresLookup } from '../../shared/stores/postgres/lookup.ts';
import { readPostgresLookup } from '../../shared/stores/postgres/settings.ts';
import { freePort } from '../services/servers.ts';
import { query, uniqueName } from '../support/database.ts';
import { ums } from '../support/messages.ts';
import { openFlow } from '../support/stream.ts';

const CUSTOMERS = "(id int, tier text); insert into TABLE values (1, 'gold'), (2, 'basic')";
const BY_ID = 'select id as cid, tier from TABLE where (id) in (${customer})';
const orders = (type, ...customers) =>
  ums(
    `id:int, customer:${type}`,
    customers.map((customer, id) => ['i', id + 1, id, customer]),
  );

async function open({ table = CUSTOMERS, sql = BY_ID, lookup, before = [], after = [], ...flow } = {}) {
  const name = uniqueName('lookup');
  await query(`create table TABLE ${table}`.replaceAll('TABLE', name));
  const step = { lookup: { from: 'postgresql.dw.postgres', sql: sql.replaceAll('TABLE', name), ...lookup } };
  return { ...(await openFlow({ steps: [...before, step, ...after], ...flow })), lookedUp: name };
}

function spyOnKeys() {
  const fetch = vi.spyOn(PostgresLookup.prototype, 'fetch');
  onTestFinished(() => fetch.mockRestore());
  return () => fetch.mock.calls.map(([{ keys }]) => keys.flat()).filter((keys) => keys.length > 0);
}

describe('joins', () => {
  it.each([
    [
      'left',
      { written: 3 },
      [
        ['0', 'gold'],
        ['1', null],
        ['2', null],
      ],
    ],
    ['inner', { written: 1, filtered: 2 }, [['0', 'gold']]],
  ])('%s', async (join, counts, rows) => {
    const flow = await open({ lookup: { join } });
    expect(await flow.write(orders('int', 1, 9, null))).toEqual(counts);
    expect(await flow.rows('id, tier')).toEqual(rows);
  });

  it('multiplies a row by its matches, and by every row without a condition', async () => {
    const flow = await open({ sql: 'select tier from TABLE;', sink: { keys: ['id', 'tier'] } });
    expect(await flow.write(orders('int', 1, 9))).toEqual({ written: 2 });
    expect(await flow.rows('count(*)')).toEqual([['4']]);
  });

  it("union appends each fetched row once, in the stream's shape", async () => {
    const table =
      "(id bigint, customer int, ums_id_ bigint, ums_ts_ timestamp); insert into TABLE values (70, 1, 5, '2020-01-01')";
    const before = [{ sql: "select *, 2.5 as qty, 'new' as note from orders" }];
    const flow = await open({
      table,
      before,
      sql: 'select * from TABLE where customer in (${customer})',
      lookup: { join: 'union' },
      sink: { mode: 'append' },
    });
    expect(await flow.write(orders('int', 1, 1))).toEqual({ written: 2 });
    expect(await flow.rows('id, qty, note, ums_id_, ums_active_')).toEqual([
      ['0', '2.5', 'new', '1', '1'],
      ['1', '2.5', 'new', '2', '1'],
      ['70', '0', null, '5', '1'],
    ]);
  });

  it('a delete with only its key goes around an inner lookup', async () => {
    const flow = await open({
      lookup: { join: 'inner' },
      after: [{ sql: 'select id, upper(tier) as tier from orders' }],
    });
    await flow.write(orders('int', 1, 2));
    expect(
      await flow.write(ums('id:int, customer:int', [['d', 8, 0, null]]), ums('id:int', [['d', 9, 1]])),
    ).toEqual({ written: 2 });
    expect(await flow.rows('tier, ums_active_')).toEqual([
      ['BASIC', '0'],
      ['GOLD', '0'],
    ]);
  });
});

describe('keys', () => {
  it.each([
    '(a, b) in (${X}, ${y})',
    'a = ${x} and b=${y}',
    '(a,b) IN (kafka.local.shop.orders.x,kafka.local.shop.orders.*.*.*.y)',
    "hit <> ') in (z); --' /* ${z} */ and (t.a, lower(b)) in (${kafka.local.shop.orders.x}, ${y}) -- done",
  ])('composite, written as %s', async (condition) => {
    const table =
      "(a text, b text, hit text); insert into TABLE values ('a_b', 'c', 'first'), ('a', 'b_c', 'second')";
    const flow = await open({ table, sql: `select hit from TABLE t where ${condition}` });
    await flow.write(
      ums('id:int, x:string, y:string', [
        ['i', 1, 1, 'a_b', 'c'],
        ['i', 2, 2, 'a', 'b_c'],
        ['i', 3, 3, 'a', 'c'],
      ]),
    );
    expect(await flow.rows('id, hit')).toEqual([
      ['1', 'first'],
      ['2', 'second'],
      ['3', null],
    ]);
  });

  it.each([
    ['text', "'x'') or true --'", 'string', "x') or true --", ["' or ''='", 'N/A', 'a\u0000']],
    ['bigint', '9007199254740993', 'long', '9007199254740993', ['9007199254740992']],
    ['int', '7', 'string', '7', ['abc', '7.5', '99999999999']],
    ['text', "'7'", 'int', 7, [70]],
    ['numeric(6,3)', '2.5', 'decimal', '2.50', ['2', '2.5001']],
    ['char(4)', "'ab'", 'string', 'ab', ['a']],
    [
      'uuid',
      "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'",
      'string',
      'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11',
      ['nonsense', ''],
    ],
    [
      'timestamp',
      "'2024-03-10 02:30:00.123456'",
      'datetime',
      '2024-03-10 02:30:00.123456',
      ['2024-03-10 02:30:00.123'],
    ],
  ])('a %s column holding %s meets a %s', async (columnType, stored, type, hit, misses) => {
    const flow = await open({
      table: `(id ${columnType}, tier text); insert into TABLE values (${stored}, 'found')`,
      after: [{ sql: 'select id, tier from orders' }],
    });
    await flow.write(orders(type, hit, ...misses));
    expect((await flow.rows('id, tier')).map(([, tier]) => tier)).toEqual([
      'found',
      ...misses.map(() => null),
    ]);
  });

  it('can be compared in other ways, as for the rate on a given day', async () => {
    const table =
      "(id int, day date, rate numeric); insert into TABLE values (1, '2024-03-01', 1.1), (1, '2024-03-05', 1.2), (1, '2024-03-06', 1.3)";
    const flow = await open({
      table,
      sql: 'select rate from TABLE where id = ${customer} and day <= ${ums_ts_} order by day desc limit 1',
    });
    await flow.write(orders('int', 1));
    expect(await flow.rows('rate')).toEqual([['1.2']]);
  });

  it('are sent once each, in batches', async () => {
    const [sent, flow] = [spyOnKeys(), await open({ lookup: { batchSize: 2 } })];
    await flow.write(orders('int', 1, 2, 1, null, 3, 2));
    expect(sent()).toEqual([[1, 2], [3]]);
  });

  it('70,000 distinct ones need no tuning', async () => {
    const table =
      "(id int primary key, tier text); insert into TABLE select n, 't' || n from generate_series(1, 70000) n";
    const flow = await open({
      table,
      lookup: { join: 'inner' },
      after: [{ sql: "select id from orders where tier <> concat('t', customer) or id = 69999" }],
    });
    const changes = Array.from({ length: 70_000 }, (_, id) => ['i', 1, id, id + 1]);
    expect(await flow.write(ums('id:int, customer:int', changes))).toEqual({ written: 1, filtered: 69_999 });
  });

  it('work with reserved words, quotes and Chinese as names', async () => {
    const table = `("order" int, "名 ""字""" text); insert into TABLE values (1, '张伟')`;
    const flow = await open({ table, sql: 'select "名 ""字""" from TABLE where "order" in (${from 客户})' });
    await flow.write(ums('id:int, from 客户:int', [['i', 1, 1, 1]]));
    expect(await flow.rows('"名 ""字"""')).toEqual([['张伟']]);
  });
});

it('values come back exactly, and one that cannot is a dead letter of its own rows', async () => {
  const table = `(id int, n numeric, big bigint, at timestamptz, flag boolean, bytes bytea);
    insert into TABLE values (1, 123456789012345678901.10, 9007199254740993, '2024-03-05 10:00:00.000001+02', true, '\\x00ff'), (2, 'NaN', 0, null, null, null)`;
  const flow = await open({ table, sql: 'select n, big, at, flag, bytes from TABLE where id = ${customer}' });
  expect(await flow.write(orders('int', 1, 2))).toEqual({ written: 1, deadLettered: 1 });
  expect(await flow.rows('n, big, at, flag, bytes')).toEqual([
    ['123456789012345678901.10', '9007199254740993', '2024-03-05 08:00:00.000001', 't', '\\x00ff'],
  ]);
});

it('the cache keeps hits and misses until they expire, within its bound', async () => {
  let nowMs = 0;
  const sent = spyOnKeys();
  const flow = await open({
    lookup: { cache: { ttlSeconds: 60, maxRows: 2 } },
    ports: { clock: { ...systemClock, now: () => nowMs } },
  });
  for (const [time, ...customers] of [
    [0, 1, 9],
    [59_999, 1, 9],
    [60_000, 1],
    [60_001, 2, 3],
    [60_002, 1],
  ]) {
    nowMs = time;
    await flow.write(orders('int', ...customers));
  }
  expect(sent()).toEqual([[1, 9], [1], [2, 3], [1]]);
});

it("follows a change of the table's columns", async () => {
  const flow = await open({
    sql: 'select * from TABLE where (cid) in (${customer})',
    table: '(cid int)',
    after: [{ sql: 'select id, tier from orders' }],
  });
  expect(await flow.write(orders('int', 1))).toEqual({ parked: 1 });
  await query(`alter table ${flow.lookedUp} add tier int; insert into ${flow.lookedUp} values (1, 5)`);
  expect(await flow.write(orders('int', 1))).toEqual({ written: 1 });
  await query(`alter table ${flow.lookedUp} add other text`);
  expect(await flow.write(orders('int', 1, 1))).toEqual({ written: 1, stale: 1 });
});

describe('failures park the batch, and never give nulls', () => {
  it.each([
    ['select nope from TABLE where (id) in (${customer})', 'column "nope" does not exist'],
    ['select 1 / (id - 1) as x from TABLE where (id) in (${customer})', '22012'],
    ['select tier from TABLE where (id) in (${custmer})', 'Did you mean "customer"?'],
    ['select id, tier from TABLE where (id) in (${customer})', 'Rename it with "as"'],
    ["select nextval('TABLE_n_seq') as n from TABLE where (id) in (${customer})", 'read-only'],
    ['select 1::money as m from TABLE where (id) in (${customer})', 'Cast it to numeric'],
    ['with gone as (delete from TABLE returning tier) select * from gone', '0A000'],
  ])('%s', async (sql, reason) => {
    const flow = await open({ sql, table: CUSTOMERS.replace('text)', 'text, n serial)') });
    expect(await flow.write(orders('int', 1))).toEqual({ parked: 1 });
    expect((await flow.parked())[0].reason).toContain(reason);
    expect(await query(`select count(*) from ${flow.lookedUp}`)).toEqual([['2']]);
  });

  it('a store that is down', async () => {
    const instances = [
      { system: 'postgresql', name: 'down', url: `postgres://app@127.0.0.1:${await freePort()}` },
    ];
    const flow = await open({ instances, lookup: { from: 'postgresql.down.crm' } });
    expect(await flow.write(orders('int', 1, 2))).toEqual({ parked: 2 });
  });

  // PGlite has no timers.
  it.runIf(inject('s3Endpoint'))('a query that takes too long', async () => {
    const flow = await open({
      sql: 'select pg_sleep(50)::text as x from TABLE where (id) in (${customer})',
      lookup: { timeoutSeconds: 0.5 },
    });
    expect(await flow.write(orders('int', 1))).toEqual({ parked: 1 });
    expect((await flow.parked())[0].reason).toContain('timeoutSeconds');
  });
});

it.each([
  ['delete from t where (id) in (${a})', 'one query'],
  ['select 1; drop table t', 'one query'],
  ['select 1) as x; (select 2', 'one query'],
  ['select * from t where (a, b) in (${a})', 'as many columns'],
  ["select * from t where a = '${a}'", 'Take the quotes off'],
  ['select * from t where a not in (${a})', 'in brackets'],
  ['select * from t where a + 1 in (${a})', 'in brackets'],
])('refuses %s', (sql, message) => {
  expect(() => readPostgresLookup(sql)).toThrow(message);
});
