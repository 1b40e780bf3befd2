import { describe, expect, test } from 'vitest';
import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { flowStatuses } from '../../shared/runners/monitoring/status.ts';
import { pastedRecords } from '../../shared/runners/preview/messages.ts';
import { preview } from '../../shared/runners/preview/preview.ts';
import { canal, json, maxwell, sourceOf, UNAVAILABLE } from '../support/changes.ts';
import { query, uniqueName } from '../support/database.ts';
import { binlog, postgres, START_MS } from '../support/log-events.ts';
import { ums } from '../support/messages.ts';
import { openPlatform } from '../support/platform.ts';
import { flowInto, openStream } from '../support/stream.ts';

const [HOUR, DAY] = [3600, 86_400];
const row = (v, id = 1) => ({ id, v });
const keyed = (id, value, more) => ({ key: json({ id }), value, ...more });
const mariadb = (op, number, cells, before) =>
  binlog(op, [7, 500, number], cells, { connector: 'mariadb', before });
const capped = (xoffset, from, to) =>
  maxwell('update', row(to), { position: 'bin.000007:500', xoffset, old: { v: from } });
const BY_CODE = { sink: { keys: ['v'] } };

async function open({ format = 'debezium', source, ...flow } = {}) {
  const platform = await openPlatform({ sources: sourceOf(format, source), ...flow });
  const definitions = () => defineFlows(platform.manifest());
  return {
    ...platform,
    live: async (select = 'id, v') =>
      (await query(`select ${select} from ${platform.name} where ums_active_ = 1 order by 1`)).map(String),
    status: async () => (await flowStatuses(definitions(), platform.ports, { maySee: () => true }))[0],
  };
}

/**
 * Each with its messages in Kafka's order, and its live rows. `anyOrder` says that they may also come reversed.
 * Where the times are out of order, the older change alone looks like a failover, so `isReplayedWhole`.
 */
const HISTORIES = {
  'a second binlog snapshot': {
    messages: [
      binlog('r', [7, 100], row('a')),
      binlog('u', [7, 200], row('b'), { at: 5 }),
      binlog('r', [7, 900], row('c'), { at: DAY }),
    ],
    live: ['1,c'],
    anyOrder: true,
  },
  'a change at the very position of a binlog snapshot, made before its table was read': {
    messages: [binlog('r', [7, 900], row('a'), { at: 1 }), binlog('u', [7, 900], row('b'), { sent: 2 })],
    live: ['1,b'],
    anyOrder: true,
  },
  'a Postgres snapshot after missed changes': {
    messages: [postgres('c', 100, row('a')), postgres('r', 900, row('b'), { at: DAY, snapshot: 'true' })],
    live: ['1,b'],
    anyOrder: true,
  },
  'three Postgres snapshots': {
    messages: ['a', 'b', 'c'].map((v, at) => postgres('r', 900 + at, row(v), { at, snapshot: 'true' })),
    live: ['1,c'],
    anyOrder: true,
  },
  'a snapshot that has a row again after its delete': {
    messages: [
      postgres('c', 100, row('a')),
      postgres('d', 200, row(null), { at: 1 }),
      postgres('r', 900, row('b'), { at: HOUR, snapshot: 'incremental' }),
    ],
    live: ['1,b'],
  },
  "a transaction that was under way at a Postgres snapshot's LSN, and committed before its time": {
    messages: [
      postgres('r', 900, row('a'), { at: 10, snapshot: 'true' }),
      postgres('u', 800, row('b'), { at: 9.9, sent: 12 }),
      postgres('u', 850, row('c'), { at: 9.9, sent: 12 }),
    ],
    live: ['1,c'],
  },
  'a change after an incremental snapshot, from a connector that lags': {
    messages: [
      postgres('c', 100, row('a')),
      postgres('r', 500, row('a'), { at: HOUR, snapshot: 'incremental' }),
      postgres('u', 600, row('b'), { at: 60, sent: HOUR + 1 }),
    ],
    live: ['1,b'],
  },
  'an unchanged value after a second snapshot': {
    messages: [
      postgres('c', 100, { ...row('a'), n: 1 }),
      postgres('r', 900, { ...row('b'), n: 2 }, { at: HOUR, snapshot: 'true' }),
      postgres('u', 950, { ...row(UNAVAILABLE), n: 3 }, { at: HOUR + 1 }),
    ],
    select: 'v, n',
    live: ['b,3'],
  },
  'an insert that waited for the delete of its key': {
    messages: [
      postgres('u', 96, row('a')),
      postgres('d', 304, row(null), { at: 30 }),
      postgres('c', 200, row('b'), { at: 30.001, lastCommit: 400 }),
    ],
    live: ['1,b'],
  },
  'a clock that is set back': {
    messages: [postgres('c', 100, row('a'), { at: HOUR }), postgres('u', 200, row('b'))],
    live: ['1,b'],
    isReplayedWhole: true,
  },
  'a statement that waited a minute for a lock': {
    messages: [binlog('u', [7, 100], row('a'), { at: 60 }), binlog('u', [7, 200], row('b'))],
    live: ['1,b'],
    isReplayedWhole: true,
  },
  "a change of the source's key in MySQL": {
    messages: [
      keyed(1, binlog('c', [7, 100], row('x'))),
      keyed(1, binlog('d', [7, 200], row('x'))),
      keyed(2, binlog('c', [7, 200], row('x', 2))),
    ],
    flow: BY_CODE,
    live: ['2,x'],
    anyOrder: true,
  },
  "a change of the source's key in Postgres": {
    messages: [postgres('d', 200, row('x')), postgres('c', 200, row('x', 2))],
    flow: BY_CODE,
    live: ['2,x'],
    anyOrder: true,
  },
  'a MariaDB transaction at one position': {
    messages: [
      mariadb('c', 70, row('a')),
      mariadb('u', 0, row('b'), row('a')),
      mariadb('u', 0, row('c'), row('b')),
      mariadb('c', 0, row('x', 2)),
      mariadb('d', 0, row('x', 2)),
    ],
    live: ['1,c'],
    caution: 'SHARED_POSITION',
  },
  "rows beyond the 62nd of Maxwell's transaction": {
    messages: [capped(5000, 'a', 'b'), capped(5001, 'b', 'c'), capped(5002, 'c', 'd')],
    flow: { format: 'maxwell' },
    live: ['1,d'],
  },
  "a second bootstrap among Maxwell's positions": {
    messages: [
      maxwell('insert', row('a'), { position: 'bin.000007:500', commit: true }),
      maxwell('bootstrap-insert', row('b'), { ts: 1_772_455_600 }),
    ],
    flow: { format: 'maxwell' },
    live: ['1,b'],
  },
  "Maxwell's minimal images": {
    messages: [
      maxwell('insert', { id: 1, v: 'a', n: 1, m: 1 }),
      maxwell('update', { id: 1, n: 2 }),
      maxwell('update', { id: 1, v: 'b' }),
      maxwell('update', { id: 1, n: 3 }),
    ],
    flow: { format: 'maxwell' },
    select: 'v, n, m',
    live: ['b,3,1'],
  },
  "Canal's minimal images, through a query": {
    messages: [canal('INSERT', [{ id: '1', name: 'a', n: '1' }]), canal('UPDATE', [{ id: '1', n: '2' }])],
    flow: {
      format: 'canal',
      source: { partialUpdates: true },
      sql: 'select id, upper(name) as v, n from orders',
    },
    select: 'v, n',
    live: ['A,2'],
  },
  'Maxwell without nulls': {
    messages: [
      ...[1, 2].map((id) => maxwell('insert', row('a', id))),
      maxwell('update', { id: 1 }, { old: { v: 'a' } }),
      maxwell('delete', row('a', 2)),
      maxwell('insert', { id: 2 }),
    ],
    flow: { format: 'maxwell' },
    live: ['1,', '2,'],
  },
  'a before-image with another id than the update after it': {
    messages: [
      ums('id:int, v:string', [
        ['i', 1, 1, 'a'],
        ['b', 5, 1, 'a'],
        ['u', 6, 2, 'b'],
      ]),
    ],
    flow: { format: 'ums' },
    live: ['1,a', '2,b'],
  },
  'a before-image whose update has another key, and is filtered out': {
    messages: [
      ums('id:int, v:string', [
        ['i', 1, 1, 'a'],
        ['i', 2, 3, 'a'],
        ['b', 5, 1, 'a'],
        ['u', 5, 2, 'no'],
      ]),
    ],
    flow: { format: 'ums', sql: "select * from orders where v <> 'no'" },
    live: ['3,a'],
  },
};

describe.each(Object.entries(HISTORIES))('%s', (_, history) => {
  const { messages, flow, select, live, anyOrder, caution, isReplayedWhole } = history;
  const records = messages.map((message, offset) => ({
    ...(typeof message === 'string' ? { value: message } : message),
    offset,
    timestamp: 1_700_000_000_000 + offset,
  }));

  test('ends alike in one batch, in many, and when it is delivered again', async () => {
    const apart = (some) => some.map((record) => [record]);
    const deliveries = [
      [records],
      [...apart(records), ...(isReplayedWhole ? [records] : apart(records))],
      ...(anyOrder ? [[records.toReversed()], apart(records.toReversed())] : []),
    ];
    for (const batches of deliveries) {
      const platform = await open(flow);
      for (const batch of batches) await platform.write(...batch);
      expect(await platform.live(select)).toEqual(live);
      const { parked, deadLetters, cautions } = await platform.status();
      expect([parked.rows, deadLetters.rows]).toEqual([0, 0]);
      expect(cautions.map(({ code }) => code)).toEqual(caution ? [caution] : []);
    }
  });

  test('is the same to every kind of Job', async () => {
    const platform = await open(flow);
    for (const record of records) await platform.write(record);
    const { verification } = await platform.runJob({ verify: true });
    expect(verification.examples).toEqual([]);
    for (const job of [{}, { repair: true }, { snapshot: true }]) {
      for (const isEmptied of [false, true]) {
        if (isEmptied) await query(`truncate ${platform.name}`);
        expect((await platform.runJob(job)).state).toBe('done');
        expect(await platform.live(select), JSON.stringify(job)).toEqual(live);
      }
    }
  });
});

describe('what was set aside', () => {
  test('does not overwrite a Postgres snapshot that was taken since', async () => {
    const platform = await open();
    await platform.write(postgres('c', 100, row('a')));
    await platform.edit({ paused: true });
    await platform.write(postgres('u', 200, row('parked'), { at: 1 }));
    await platform.edit({});
    await platform.write(postgres('r', 900, row('newer'), { at: 10, snapshot: 'true' }));
    expect(await platform.drain()).toEqual({ stale: 1 });
    expect(await platform.live()).toEqual(['1,newer']);
  });

  test("is weighed against the first release's snapshot rows, which all have id 0", async () => {
    const platform = await open({ columns: 'id int primary key, v text' });
    await query(
      `insert into ${platform.name} select id, 'second', 0, '2026-03-02', 1 from generate_series(1, 2) as id`,
    );
    await platform.write(
      binlog('r', [7, 100], row('first')),
      binlog('u', [7, 900], row('later', 2), { at: DAY }),
    );
    expect(await platform.live()).toEqual(['1,second', '2,later']);
  });

  test('does not delete a row that has taken over its old key', async () => {
    const platform = await open({ format: 'maxwell' });
    const move = (from, to, v) => ({
      value: maxwell('update', row(v, to), { old: { id: from } }),
      partition: 2,
    });
    await platform.edit({ paused: true });
    await platform.write(move(2, 3, 'b'));
    await platform.edit({});
    await platform.write(move(1, 2, 'a'));
    await platform.drain();
    expect(await platform.live()).toEqual(['2,a', '3,b']);
  });
});

test('a Job that is no repair leaves a row of the same change as it is', async () => {
  const platform = await open();
  await platform.write(binlog('u', [7, 100], row('b'), { before: row('a') }), postgres('r', 5, row('b', 2)));
  await platform.edit({ sql: 'select id, upper(v) as v from orders' });
  await platform.runJob({});
  expect(await platform.live()).toEqual(['1,b', '2,b']);
  await platform.runJob({ repair: true });
  expect(await platform.live()).toEqual(['1,B', '2,B']);
});

test("a repair does not let a change of key's delete overwrite its insert", async () => {
  const platform = await open(BY_CODE);
  const headers = [{ name: '__debezium.newkey', value: Buffer.from('{"id":2}') }];
  await platform.write({ value: binlog('d', [7, 200], row('x')), headers });
  await platform.write(binlog('c', [7, 200], row('x', 2), { at: 0.5 }));
  await platform.runJob({ repair: true, to: '2026-03-01 09:00:00' });
  expect(await platform.live()).toEqual(['2,x']);
});

test('a verify and a preview know that a snapshot outranks the stored row', async () => {
  const platform = await open();
  const snapshot = postgres('r', 900, row('b'), { at: DAY, snapshot: 'true' });
  await platform.write(postgres('c', 100, row('a')));
  const { flow } = platform.define({});
  const { sink } = await preview(flow, pastedRecords([snapshot], flow), platform.ports, {
    withSink: true,
    maxRows: 9,
  });
  expect(sink.totals).toMatchObject({ update: 1, stale: 0 });

  await platform.edit({ paused: true });
  await platform.write(snapshot);
  expect((await platform.runJob({ verify: true })).verification.keys).toMatchObject({ stale: 1, newer: 0 });
});

test('a wall-clock hour that comes twice changes no order', async () => {
  const platform = await open({ source: { timeZone: 'Europe/Oslo' } });
  const at = (Date.parse('2026-10-25T00:50:00Z') - 1_772_355_600_000) / 1000;
  const [first, second] = [
    postgres('c', 100, row('a'), { at }),
    postgres('u', 200, row('b'), { at: at + 1200 }),
  ];
  for (const message of [first, second]) expect(await platform.write(message)).toEqual({ written: 1 });
  expect(await platform.write(first)).toEqual({ stale: 1 });
});

describe("a sink row that is not one source row's own", () => {
  const payment = (id, order, status) => ({ id, order_id: order, status });
  const paid = {
    sql: "select order_id, status from orders where status = 'ok'",
    sink: { keys: ['order_id'] },
  };

  test.each([
    ['delete', { key: '{"id":1}', value: postgres('d', 300, payment(1, 7, 'failed')) }, ['7,ok']],
    ['move', postgres('u', 300, payment(1, 8, 'failed'), { before: payment(1, 7, 'failed') }), ['7,ok']],
    ['delete, unless it passes,', postgres('d', 300, payment(2, 7, 'ok')), []],
    [
      'move, unless it passes,',
      postgres('u', 300, payment(2, 8, 'ok'), { before: payment(2, 7, 'ok') }),
      ['8,ok'],
    ],
  ])('is safe from the %s of a row that the filter rejects', async (_, change, live) => {
    const platform = await open(paid);
    await platform.write(
      postgres('c', 100, payment(1, 7, 'failed')),
      postgres('c', 200, payment(2, 7, 'ok')),
    );
    await platform.write(change);
    expect(await platform.live('order_id, status')).toEqual(live);
  });

  test.each([
    ['a whole row', postgres('d', 300, { order_id: 7, line: 1, qty: 2 })],
    ['nothing but its key', postgres('d', 300, { order_id: 7, line: null, qty: null })],
    [
      'a move',
      postgres('u', 300, { order_id: 8, line: 1, qty: 2 }, { before: { order_id: 7, line: 1, qty: 2 } }),
    ],
  ])('is not deleted by %s when the query selects its own ums_op_', async (_, change) => {
    const platform = await open({ sql: "select order_id as id, 'u' as ums_op_ from orders" });
    await platform.write(postgres('c', 100, { order_id: 7, line: 1, qty: 2 }));
    await platform.write(change);
    expect(await platform.live('id')).toContain('7');
  });
});

test('an event that names no table is not spoilt by what another project reads', async () => {
  const stream = await openStream();
  for (const [project, table] of [
    ['shop', 'orders'],
    ['bank', 'payments'],
  ]) {
    const source = `kafka.local.shop.${table}`;
    const flows = [flowInto(uniqueName(), { name: table, source })];
    await stream.publish({ project, sources: [{ namespace: source, format: 'debezium' }], flows });
  }
  expect((await stream.send(postgres('c', 1, row('a'), { table: null }))).orders).toEqual({ written: 1 });
});

describe('an update that leaves a value unchanged', () => {
  const [insert, partial] = [
    postgres('c', 100, { ...row('a'), n: 1 }),
    postgres('u', 200, { ...row(UNAVAILABLE), n: 2 }),
  ];

  test('is parked when S3 cannot be listed', async () => {
    const platform = await open();
    await platform.write(insert);
    const { list } = platform.objects;
    platform.objects.list = () => {
      throw new Error('Access Denied');
    };
    expect(await platform.write(partial, postgres('c', 300, { ...row('b', 2), n: 1 }))).toEqual({
      written: 1,
      parked: 1,
    });
    platform.objects.list = list;
    expect(await platform.drain()).toEqual({ written: 1 });
  });

  test('is moot if its row is deleted, which a snapshot may have found before it', async () => {
    const platform = await open();
    platform.clock.nowMs = START_MS + 10_000;
    const orphan = (id) => postgres('u', 200, { ...row(UNAVAILABLE, id), n: 2 }, { sent: 5 });
    const deletion = (id) => postgres('d', 300, { id }, { sent: 5 });
    expect(await platform.write(insert, orphan(2), deletion(2))).toEqual({ written: 2, stale: 1 });
    expect(await platform.write(orphan(3), orphan(4))).toEqual({ parked: 2 });
    await platform.write(deletion(3));
    expect(await platform.drain()).toEqual({ stale: 1, parked: 1 });
    platform.clock.nowMs += 600_000;
    expect(await platform.drain()).toEqual({ deadLettered: 1 });
  });

  test('waits for a Job that is rebuilding the table', async () => {
    const platform = await open();
    await platform.write(insert);
    await query(`truncate ${platform.name}`);
    const { work } = platform.jobHandler;
    platform.jobHandler.work = async (...task) => {
      expect(await platform.write(partial)).toEqual({ parked: 1 });
      return work.apply(platform.jobHandler, task);
    };
    await platform.runJob({});
    expect(await platform.drain()).toEqual({ written: 1 });
    expect(await platform.live('v, n')).toEqual(['a,2']);
  });
  test('lands in the first pass after that Job, however many batches have waited', async () => {
    const platform = await open();
    await platform.write(insert);
    const { work } = platform.jobHandler;
    platform.jobHandler.work = async (...task) => {
      for (let n = 2; n < 32; n++) await platform.write(postgres('u', 100 + n, { ...row(UNAVAILABLE), n }));
      await platform.drain();
      return work.apply(platform.jobHandler, task);
    };
    await platform.runJob({});
    platform.clock.nowMs += 1000;
    expect(await platform.drain()).not.toHaveProperty('parked');
    expect([await platform.parked(), await platform.live('v, n')]).toEqual([[], ['a,31']]);
  });
});
