import { describe, expect, test } from 'vitest';
import {
  canal,
  dms,
  json,
  maxwell,
  mongoEvent,
  mysqlEvent,
  postgresEvent,
  sourceOf,
  UNAVAILABLE,
  withSchema,
} from '../support/changes.ts';
import { query, uniqueName } from '../support/database.ts';
import { ORDERS, ums } from '../support/messages.ts';
import { BACKUP, openPlatform } from '../support/platform.ts';
import { flowInto, openStream } from '../support/stream.ts';

const open = (format, flow = {}, source = {}) => openPlatform({ sources: sourceOf(format, source), ...flow });
const reasons = async (platform) =>
  (await platform.letters.list()).letters.map(({ failures }) => failures[0].reason);
const STATE = 'id, ums_active_';

describe('order', () => {
  test.each([
    [
      'MySQL',
      'debezium',
      (n, index) =>
        mysqlEvent(
          'u',
          [
            [9, 900, 0],
            [9, 900, 200],
            [10, 4, 0],
          ][index],
          { id: 1, n },
        ),
    ],
    [
      'Postgres',
      'debezium',
      (n, index) =>
        postgresEvent(index ? 'u' : 'r', [99, '#9007199254740992', '#9007199254740993'][index], { id: 1, n }),
    ],
    [
      'Maxwell',
      'maxwell',
      (n, index) =>
        maxwell(
          'update',
          { id: 1, n },
          { position: 'bin.000009:40', ...[{ xoffset: 0 }, { xoffset: 5000 }, { commit: true }][index] },
        ),
    ],
  ])("follows %s's log, however messages arrive", async (_, format, change) => {
    const { write, rows } = await open(format);
    for (const index of [1, 2, 0, 1]) await write(change(index, index));
    expect(await rows('n')).toEqual([['2']]);
  });

  test.each([
    [2 ** 20, 4, 0],
    [1, 2 ** 32, 0],
    ['', 4, 0],
    [1, -4, 0],
  ])('file %s, position %s is refused', async (...position) => {
    const platform = await open('debezium');
    expect(await platform.write(mysqlEvent('c', position, { id: 1 }))).toEqual({ deadLettered: 1 });
    expect((await reasons(platform))[0]).toContain('idFrom');
  });

  test('a Job gives each row the id that the Stream did, across a change of epoch', async () => {
    const { write, edit, runJob, rows, name } = await open('debezium');
    await write(mysqlEvent('c', [90, 4, 0], { id: 1, n: 1 }), mysqlEvent('c', [90, 8, 0], { id: 2, n: 1 }));
    await edit({}, { sources: sourceOf('debezium', { epoch: 1 }) });
    expect(await write(mysqlEvent('u', [1, 4, 0], { id: 1, n: 2 }))).toEqual({ written: 1 });
    const live = await rows('id, n, ums_id_');
    await query(`truncate ${name}`);
    expect((await runJob({ from: '2026-03-01', to: '2026-03-01' })).state).toBe('done');
    expect(await rows('id, n, ums_id_')).toEqual(live);
  });

  test('an epoch that is set afterwards lets a Job mend the table', async () => {
    const { write, edit, runJob, rows } = await open('debezium');
    await write(mysqlEvent('c', [90, 4, 0], { id: 1, n: 1 }));
    expect(
      await write({ value: mysqlEvent('u', [1, 4, 0], { id: 1, n: 2 }), timestamp: Date.UTC(2025, 0, 2) }),
    ).toEqual({ stale: 1 });
    await edit({}, { sources: sourceOf('debezium', { epoch: ['2025-01-01'] }) });
    await runJob({});
    expect(await rows('n')).toEqual([['2']]);
  });

  test('a wildcard backup files changes by their own time', async () => {
    const { write, runJob, name } = await open('maxwell', {
      backups: [{ ...BACKUP, source: 'kafka.local.shop.*' }],
    });
    await write(maxwell('insert', { id: 1 }), maxwell('insert', { id: 2 }, { table: 'other' }));
    await query(`truncate ${name}`);
    expect((await runJob({ from: '2026-03-01', to: '2026-03-01' })).outcomes).toEqual({ written: 1 });
  });
});

describe('keys', () => {
  const shifts = [
    [{ id: '3' }, { id: '2' }],
    [{ id: '2' }, { id: '1' }],
  ];
  test.each([shifts, shifts.map((rows) => rows.toReversed())])(
    'Canal shifts two keys in one message',
    async (data, old) => {
      const { write, rows, runJob, name } = await open('canal');
      await write(canal('INSERT', [{ id: '1' }, { id: '2' }]));
      expect(await write(canal('UPDATE', data, { old }))).toEqual({ written: 2 });
      expect(await rows(STATE)).toEqual([
        ['1', '0'],
        ['2', '1'],
        ['3', '1'],
      ]);
      await query(`truncate ${name}`);
      await runJob({ snapshot: true });
      expect((await rows(STATE)).filter(([, active]) => active === '1')).toEqual([
        ['2', '1'],
        ['3', '1'],
      ]);
    },
  );

  test.each([
    [
      'maxwell',
      maxwell('insert', { id: 1, n: 1 }),
      maxwell('update', { id: 2, n: 0 }, { old: { id: 1, n: 1 } }),
    ],
    ['dms', dms('insert', { id: 1, n: 1 }), dms('update', { id: 2, n: 0, BI_id: 1, BI_n: 1 })],
    [
      'debezium',
      postgresEvent('c', 1, { id: 1, n: 1 }),
      postgresEvent('u', 2, { id: 2, n: 0 }, { before: { id: 1, n: 1 } }),
    ],
  ])('%s deletes the old key, although the new row is filtered out', async (format, ...messages) => {
    const { write, rows } = await open(format, { sql: 'select * from orders where n > 0' });
    for (const message of messages) await write(message);
    expect(await rows(STATE)).toEqual([['1', '0']]);
  });

  test.each([
    ['nulls', postgresEvent('d', 3, { id: 1, state: null })],
    ['fillers', postgresEvent('d', 3, { id: 1, state: '' })],
    ['defaults', postgresEvent('d', 3, { id: 1, state: 'new' })],
    ['a Kafka key', { key: '{"id":1}', value: postgresEvent('d', 3, null) }],
    [
      'a Kafka key and its schema',
      {
        key: json({ schema: { fields: [{ field: 'id', type: 'int32' }] }, payload: { id: 1 } }),
        value: postgresEvent('d', 3, null),
      },
    ],
  ])('a delete with only %s passes a filter', async (_, deletion) => {
    const { write, rows } = await open('debezium', {
      sql: "select id, state from orders where state = 'paid'",
    });
    await write(postgresEvent('c', 1, { id: 1, state: 'paid' }));
    expect(await write(deletion, { value: null })).toEqual({ written: 1, skipped: 1 });
    expect(await rows('state, ums_active_')).toEqual([['paid', '0']]);
  });
});

describe('unchanged values', () => {
  const insert = postgresEvent('c', 1, { id: 1, body: 'long', n: 1 });
  const partial = (lsn, body = UNAVAILABLE) => postgresEvent('u', lsn, { id: 1, body, n: lsn });
  const columns = 'id int primary key, body text not null, n int';

  test.each([
    [[[insert, partial(2)]]],
    [[[insert], [partial(2)]]],
    [[[partial(2), insert]]],
    [[[insert], [partial(2, btoa(UNAVAILABLE))]]],
  ])('stay as they are, and reach no expression (%#)', async (batches) => {
    const { write, rows } = await open('debezium', {
      columns,
      sql: "select id, coalesce(upper(body), '?') as body, n from orders",
    });
    for (const batch of batches) await write(...batch);
    expect(await rows('body, n')).toEqual([['LONG', '2']]);
  });

  test('are a dead letter before their insert, and a redrive lands them', async () => {
    const platform = await open('debezium', { columns });
    expect(await platform.write(partial(2))).toEqual({ deadLettered: 1 });
    await platform.write(insert);
    expect(await platform.redrive()).toEqual({ written: 1 });
    expect(await platform.rows('body, n')).toEqual([['long', '2']]);
  });

  test.each([
    { sql: "select * from orders where body <> ''" },
    { sql: 'select id, concat(body, n) as body, n from orders' },
    { sql: 'select id, body, n from (select * from orders)' },
    { sql: 'select distinct * from orders' },
    { sink: { mode: 'append' } },
  ])('are a dead letter where %j needs them', async (flow) => {
    const platform = await open('debezium', flow);
    expect(await platform.write(insert, partial(2))).toEqual({ written: 1, deadLettered: 1 });
    expect((await reasons(platform))[0]).toContain('"body"');
  });

  test('wait behind parked rows, and replay in order', async () => {
    const { write, rows, edit, drain, runJob, name } = await open('debezium', { columns });
    await write(insert);
    await edit({ paused: true });
    await write(partial(2, 'longer'));
    await edit({});
    expect(await write(partial(3))).toEqual({ parked: 1 });
    expect(await drain()).toEqual({ written: 2 });
    expect(await rows('body, n')).toEqual([['longer', '3']]);
    for (const snapshot of [false, true]) {
      await query(`truncate ${name}`);
      await runJob({ snapshot });
      expect(await rows('body, n')).toEqual([['longer', '3']]);
    }
    expect((await runJob({ verify: true })).verification.keys.matching).toBe(1);
  });
});

describe('types', () => {
  const decimal = {
    type: 'bytes',
    name: 'org.apache.kafka.connect.data.Decimal',
    parameters: { scale: '2' },
  };
  const named = (name) => ({ type: 'int64', name: `io.debezium.${name}` });

  test("follow Debezium's schema", async () => {
    const cases = [
      [decimal, 'B88=', '19.99'],
      [decimal, '+DE=', '-19.99'],
      [decimal, '#12345678901234567890.10', '12345678901234567890.10'],
      [named('data.VariableScaleDecimal'), { scale: 3, value: 'B88=' }, '1.999'],
      [{ type: 'array', items: decimal }, ['B88=', null], '[19.99, null]'],
      [named('time.Date'), -1, '1969-12-31'],
      [named('time.MicroTime'), -90_000_000_500, '-25:00:00.0005'],
      [named('time.MicroTimestamp'), 1_710_037_800_123_456, '2024-03-10 02:30:00.123456'],
      [named('time.ZonedTimestamp'), '2024-03-10T02:30:00Z', '2024-03-10 10:30:00'],
      [{ type: 'int64' }, '#9223372036854775807', '9223372036854775807'],
    ];
    const { write, rows } = await open('debezium', {}, { timeZone: '+08:00' });
    const row = { id: 1, ...Object.fromEntries(cases.map(([, cell], index) => [`C${index}`, cell])) };
    await write(
      withSchema(
        postgresEvent('c', 1, row),
        cases.map(([type], index) => ({ ...type, field: `C${index}` })),
      ),
    );
    expect(await rows(cases.map((_, index) => `c${index}`).join())).toEqual([
      cases.map(([, , text]) => text),
    ]);
  });

  test('a Base64 decimal without a schema names its column and the setting, and a pin mends it', async () => {
    const platform = await open('debezium', { columns: 'id int primary key, price numeric' });
    await platform.write(postgresEvent('c', 1, { id: 1, price: 'B88=' }));
    expect((await reasons(platform))[0]).toMatch(/"price".*decimal\.handling\.mode/);
    await platform.edit({}, { sources: sourceOf('debezium', { columns: { PRICE: 'base64-decimal(2)' } }) });
    await platform.redrive();
    expect(await platform.rows('price')).toEqual([['19.99']]);
  });

  test("follow Canal's mysqlType", async () => {
    const mysqlType = {
      id: 'bigint(20) unsigned',
      e: "enum('a','it''s')",
      s: "set('x','y','z')",
      b: 'blob',
      t: 'text',
      d: 'datetime',
    };
    const { write, rows } = await open('canal');
    await write(
      canal(
        'INSERT',
        [{ id: '18446744073709551615', e: '2', s: '5', b: '\0ÿ', t: '订单', d: '0000-00-00 00:00:00' }],
        { mysqlType },
      ),
    );
    expect(await rows('id, e, s, b, t, d')).toEqual([
      ['18446744073709551615', "it's", 'x,z', '\\x00ff', '订单', null],
    ]);
  });

  test('do not flip between null, 1 and 1.5', async () => {
    const { write, rows, name } = await open('maxwell', { sql: 'select id, v, v * 2 as twice from orders' });
    await write(maxwell('insert', { id: 1, v: null }), maxwell('insert', { id: 2, v: 1 }));
    for (const [id, v] of [
      [3, '#1.50'],
      [4, null],
      [5, '#9007199254740993'],
    ])
      await write(maxwell('insert', { id, v }));
    expect((await rows('id, v, twice')).map((row) => row.slice(1).join())).toEqual([
      ',',
      '1,2',
      '1.50,3.00',
      ',',
      '9007199254740993,18014398509481986',
    ]);
    expect(await query(`select distinct pg_typeof(v), pg_typeof(twice) from ${name}`)).toEqual([
      ['numeric', 'numeric'],
    ]);
  });

  test('a zero date in untyped text is null, and an impossible one a dead letter', async () => {
    const { write, rows } = await open('maxwell', { columns: 'id int primary key, at timestamp' });
    const dates = ['0000-00-00 00:00:00', '2023-02-30'];
    expect(await write(...dates.map((at, id) => maxwell('insert', { id, at })))).toEqual({
      written: 1,
      deadLettered: 1,
    });
    expect(await rows('id, at')).toEqual([['0', null]]);
  });

  test.each([{}, { sql: 'select id, note from orders' }, { resultFields: ['id', 'note'] }])(
    'a column that DMS leaves out is null (%j)',
    async (flow) => {
      const { write, rows } = await open('dms', {
        columns: "id int primary key, note text, mine text default 'kept'",
        ...flow,
      });
      await write(dms('load', { id: 1, note: 'a' }));
      expect(await write(dms('update', { id: 1 }))).toEqual({ written: 1 });
      expect(await rows('note, mine')).toEqual([[null, 'kept']]);
    },
  );

  test("MongoDB's Extended JSON is unwrapped, and a delete finds its id in the key", async () => {
    const { write, rows } = await open('debezium', { sink: { keys: ['_id'] } });
    const _id = { $oid: 'aa' };
    await write(
      mongoEvent('c', { _id, n: { $numberLong: '9007199254740993' }, at: { $date: 1000 }, tags: ['a'] }),
    );
    await write(
      mongoEvent('u', { _id, n: { $numberDecimal: '0.10' }, at: { $date: { $numberLong: '-1000' } } }),
    );
    expect(await write(mongoEvent('u', null), mongoEvent('d', null))).toEqual({
      written: 1,
      deadLettered: 1,
    });
    expect(await rows('_id, n, at, tags, ums_active_')).toEqual([
      ['aa', '0.10', '1969-12-31 23:59:59', null, '0'],
    ]);
  });
});

describe('a topic', () => {
  test('gives each table to its Flow, and leaves UMS to its own', async () => {
    const flow = (name, source) => flowInto(uniqueName(), { name, source });
    const { send } = await openStream({
      sources: [
        { namespace: ORDERS, format: 'maxwell' },
        { namespace: 'kafka.local.shop.shards', format: 'maxwell', table: 'eu_*.lines_*' },
        { namespace: 'mysql.crm.archive.orders', format: 'maxwell', topic: 'shop' },
      ],
      flows: [
        flow('all', ORDERS),
        flow('shards', 'kafka.local.shop.shards'),
        flow('archive', 'mysql.crm.archive.orders'),
        flow('ums', 'kafka.local.shop.users'),
      ],
    });
    const row = (database, table, id) => maxwell('insert', { id }, { database, table });
    const { report, ...counts } = await send(
      row('shop', 'Orders', 1),
      row('archive', 'orders', 2),
      row('eu_1', 'lines_07', 3),
      row('us_1', 'lines_07', 4),
      ums('id:int', [['i', 1, 1]], { namespace: 'kafka.local.shop.users' }),
    );
    expect(counts).toEqual({
      all: { written: 2 },
      archive: { written: 1 },
      shards: { written: 1 },
      ums: { written: 1 },
    });
    expect(report.unmatched).toEqual([
      { address: 'data_increment_data.kafka.local.shop.lines_07.*.*.*', rows: 1 },
    ]);
  });

  test.each([
    ['canal', canal('ALTER', null, { isDdl: true }), { skipped: 1 }],
    ['canal', canal('CREATE', null, { isDdl: true, table: 'other' }), undefined],
    ['canal', canal('TRUNCATE', null, { isDdl: true }), { deadLettered: 1 }],
    ['canal', maxwell('insert', { id: 1 }), { deadLettered: 1 }],
    ['maxwell', maxwell('bootstrap-start', {}), { skipped: 1 }],
    ['dms', dms('create-table', undefined, { 'record-type': 'control' }), { skipped: 1 }],
    ['dms', dms('truncate-table', undefined, { 'record-type': 'control' }), { deadLettered: 1 }],
    ['debezium', '{"status":"BEGIN","id":"1","event_count":null}', undefined],
    ['debezium', '{"ts_ms":1}', undefined],
    ['debezium', postgresEvent('t', 1, null), { deadLettered: 1 }],
    ['debezium', '{"op":', { deadLettered: 1 }],
  ])('of %s has %s', async (format, message, counts) => {
    const { orders, report } = await (await open(format)).send(message);
    expect([orders, report.unmatched]).toEqual([counts, []]);
  });

  test('takes UMS as DBus sends it', async () => {
    const source = 'mysql.crm.shop.orders';
    const { write, rows } = await openPlatform({
      source,
      sources: [{ namespace: source, topic: 'shop' }],
      backups: [],
      sink: { keepUid: true },
      columns: 'id bigint primary key, qty int, note text, ums_uid_ text',
    });
    const message = (protocol, version, fields, changes) => ({
      key: `${protocol}.mysql.CRM.shop.Orders.${version}.0.0.1700000000000|crm.wh_placeholder`,
      value: ums(`UMS_UID_:STRING, ID:LONG, Qty:INT${fields}`, changes, {
        namespace: `${source}.${version}.0.0`,
        protocol,
      }).replace(/"#(\d+)"/g, '$1'),
    });
    const [loaded, later] = ['70010000000004321', '70010000000004322'];
    const counts = await write(
      message('data_initial_data', 4, '', [
        ['i', loaded, 'a', '#9007199254740993', 1],
        ['i', loaded, 'b', 2, 1],
      ]),
      message('data_increment_data', 5, ', Note:string', [
        ['b', later, 'c', 2, 1, null],
        ['u', later, 'd', 2, 3, 'new'],
      ]),
    );
    expect(counts).toEqual({ written: 2, stale: 1, skipped: 1 });
    expect(await rows('id, qty, note, ums_uid_')).toEqual([
      ['2', '3', 'new', 'd'],
      ['9007199254740993', '1', null, 'a'],
    ]);
  });
});

test('a made-up value in a delete does not pass for the key of the sink', async () => {
  const { write } = await open('debezium', { sink: { keys: ['email'] } });
  await write(postgresEvent('c', 1, { id: 1, email: 'a@example.com' }));
  expect(await write({ key: '{"id":1}', value: postgresEvent('d', 2, { id: 1, email: '' }) })).toEqual({
    deadLettered: 1,
  });
});

test('a column whose values are of several kinds is created as text', async () => {
  const { write, rows } = await open('json');
  await write('{"id":1,"v":1}', '{"id":2,"v":"007"}', '{"id":3,"v":true}');
  expect(await rows('v')).toEqual([['007'], ['1'], ['true']]);
});
