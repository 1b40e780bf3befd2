import { describe, expect, it } from 'vitest';
import { sourceSchema } from '../../shared/control/manifest/source-schema.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { canal, sourceOf, UNAVAILABLE } from '../support/changes.ts';
import { query } from '../support/database.ts';
import { binlog, START_MS } from '../support/log-events.ts';
import { ORDERS, recordOf, ums } from '../support/messages.ts';
import { change, openMirror, WIDE_SOURCE } from '../support/mirror.ts';
import { openPlatform } from '../support/platform.ts';
import { seededRandom } from '../support/random.ts';

const order = (op, lsn, row, more) => change('orders', op, lsn, row, more);
const renaming = (renames, more) => ({ sources: [{ ...WIDE_SOURCE, renames, ...more }] });

describe('a renamed column', () => {
  it('is shown with its time and warned of, and a declared rename with a repair mends the table', async () => {
    const { write, status, edit, runJob, live } = await openMirror();
    await write(order('c', 1, { id: 1, amt: 5 }));
    await write(
      order('c', 60, { id: 2, amount: 6 }),
      order('c', 2, { id: 3, amt: 7 }),
      order('d', 61, { id: 9 }),
    );
    expect(await status()).toMatchObject({
      health: 'warning',
      diagnosis: expect.stringMatching(/orders.*"amount".*renames/),
      tables: [
        { columnChanges: [{ at: '2026-03-01 09:01:00.000000', appeared: ['amount'], vanished: ['amt'] }] },
      ],
    });

    await edit({}, renaming({ amt: 'amount' }));
    await runJob({ repair: true });
    expect(await live('orders', 'amount')).toEqual([['5'], ['6'], ['7']]);
  });

  it('is no warning where a column only comes or goes, and each process notes that once', async () => {
    const { write, status, newHandler } = await openMirror();
    await write(order('c', 1, { id: 1, a: 1 }), order('c', 2, { id: 2, a: null, b: 1 }));
    await newHandler()(eventOf([recordOf(order('c', 3, { id: 3, b: 1 }), 7)]));
    await write(order('c', 4, { id: 4, b: 2 }));
    const { health, tables } = await status();
    expect([health, tables[0].columnChanges.map(({ appeared, vanished }) => [appeared, vanished])]).toEqual([
      'healthy',
      [
        [[], ['a']],
        [['b'], []],
      ],
    ]);
  });

  it.each([
    [true, 'total'],
    [false, 'amt'],
  ])('that is declared keeps one column, with evolve: %s under the name %s', async (evolve, column) => {
    const { write, edit, live, columns, runJob, status } = await openMirror({ sink: { evolve } });
    await write(order('c', 1, { id: 1, amt: 5, body: 'x' }), change('other', 'c', 1, { id: 1, amt: 1 }));
    await edit({}, renaming({ 'orders.AMT': 'amount', amount: 'total' }));
    expect((await runJob({ verify: true })).verification.keys).toMatchObject({ matching: 2, differing: 0 });

    await write(
      order('u', 2, { id: 1, amount: 6, body: UNAVAILABLE }),
      order('c', 3, { id: 2, total: 7, body: 'y' }),
    );
    expect((await columns('orders')).map(([name]) => name)).toEqual(['id', column, 'body']);
    expect(await live('orders', `${column}, body`)).toEqual([
      ['6', 'x'],
      ['7', 'y'],
    ]);
    expect(await live('other', 'amt')).toEqual([['1']]);
    expect((await status()).health).toBe('healthy');
  });

  it('keeps its pinned type and its moved keys, and leaves alone a new column of the old name', async () => {
    const { write, live } = await openMirror(
      renaming({ amt: 'amount', id: 'code' }, { columns: { amount: 'base64-decimal(2)' } }),
    );
    await write(order('c', 1, { id: 1, amt: 'B88=' }));
    await write(order('u', 2, { id: 2, amt: 'B88=' }, { before: { id: 1, amt: 'B88=' } }));
    await write(order('c', 3, { code: 3, amount: 'AQ==', amt: 'Ag==' }, { keys: ['code'] }));
    expect(await live('orders', 'code, amount, amt')).toEqual([
      ['2', '19.99', null],
      ['3', '0.01', '0.02'],
    ]);
  });

  it("reaches a Flow's SQL from UMS too", async () => {
    const { write, rows } = await openPlatform({
      sources: [{ namespace: ORDERS, renames: { qty: 'quantity' } }],
      sql: 'select id, quantity * 2 as twice from orders',
    });
    await write(
      ums('id:int, qty:int', [['i', 1, '1', '2']]),
      ums('id:int, quantity:int', [['i', 2, '2', '3']]),
    );
    expect(await rows('twice')).toEqual([['4'], ['6']]);
  });

  it.each([{ a: 'b', b: 'a' }, { a: 'A' }, { 't.a': 'b', b: 'a' }, { ums_id_: 'n' }])(
    'cannot be %j',
    (renames) => {
      expect(sourceSchema.safeParse({ namespace: ORDERS, renames }).success).toBe(false);
    },
  );
});

describe('a TRUNCATE', () => {
  const truncate = (lsn, more) => order('t', lsn, null, more);

  it.each([
    [undefined, { deadLettered: 1 }, [['1']]],
    ['ignore', { skipped: 1 }, [['1']]],
    ['delete', { written: 1 }, []],
  ])('with onTruncate: %s is %j, and touches no other table', async (onTruncate, counts, rows) => {
    const { write, live } = await openMirror({ onTruncate });
    await write(order('c', 1, { id: 1 }), change('other', 'c', 1, { id: 1 }));
    expect(await write(truncate(2))).toEqual({ orders: counts });
    expect([await live('orders'), await live('other')]).toEqual([rows, [['1']]]);
  });

  const HISTORY = [
    order('r', 5, { id: 1 }, { snapshot: 'true' }),
    order('c', 10, { id: 2 }),
    truncate(20),
    order('c', 25, { id: 3 }),
    // One transaction, so they share a time.
    order('c', 29, { id: 4 }, { at: 30 }),
    truncate(30),
    order('c', 31, { id: 2 }, { at: 30 }),
    order('c', 40, { id: 5 }),
    order('r', 50, { id: 6 }, { snapshot: 'true' }),
  ];

  it.each([1, 2, 3, 4, 5, 6])(
    'gives one table in any order, among any processes and under replay (seed %i)',
    async (seed) => {
      const { newHandler, live, runJob, schema } = await openMirror({ onTruncate: 'delete' });
      const [random, handlers, wanted] = [
        seededRandom(seed),
        [newHandler(), newHandler()],
        [['2'], ['5'], ['6']],
      ];
      const records = HISTORY.map(recordOf);
      for (const batch of random.split(random.shuffle([...records, ...records]), 3))
        await random.pick(handlers)(eventOf(batch));
      expect(await live('orders')).toEqual(wanted);
      expect((await runJob({ verify: true })).verification).toMatchObject({
        keys: { matching: 6 },
        failedRows: 0,
      });

      await query(`truncate ${schema}.orders`);
      for (const job of [{ snapshot: true }, { repair: true }, {}]) {
        expect((await runJob(job)).state).toBe('done');
        expect(await live('orders')).toEqual(wanted);
      }
    },
  );

  it('is found by verify where an older row is still live, and a replay deletes that', async () => {
    const { write, runJob, schema, live } = await openMirror({ onTruncate: 'delete' });
    await write(order('c', 1, { id: 1 }));
    await write(truncate(2));
    await query(`update ${schema}.orders set ums_active_ = 1`);
    expect((await runJob({ verify: true })).verification.keys).toMatchObject({ stale: 1, matching: 0 });
    await write(order('c', 1, { id: 1 }));
    expect(await live('orders')).toEqual([]);
  });

  it.each([{}, { snapshot: true }])(
    'is in the range that has its event time, however late it came, for %j',
    async (job) => {
      const { write, rows, runJob, name } = await openPlatform({
        sources: sourceOf('debezium'),
        onTruncate: 'delete',
      });
      const timestamp = START_MS + 30 * 86_400_000;
      await write(
        { value: binlog('c', [2, 100], { id: 1 }), timestamp },
        { value: binlog('t', [2, 200], null, { at: 600 }), timestamp },
        { value: binlog('c', [2, 300], { id: 2 }, { at: 1200 }), timestamp },
      );
      const sink = { namespace: `postgresql.dw.postgres.${name}_day`, keys: ['id'], createTable: true };
      await runJob({ ...job, from: '2026-03-01', to: '2026-03-01', sink });
      expect((await rows('id, ums_active_', `${name}_day`)).filter(([, active]) => active === '1')).toEqual([
        ['2', '1'],
      ]);
    },
  );

  it('is named by a Job whose range hides what it has deleted', async () => {
    const { write, runJob } = await openPlatform({ sources: sourceOf('debezium'), onTruncate: 'delete' });
    await write(
      binlog('c', [2, 100], { id: 1 }),
      binlog('t', [2, 200], null, { at: 600 }),
      binlog('c', [2, 300], { id: 2 }, { at: 1200 }),
    );
    const [before, since] = [{ to: '2026-03-01 09:05:00' }, { from: '2026-03-01 09:05:00' }];
    const notesOn = async (job) => {
      const { cautions = [], verification } = await runJob(job);
      return [...cautions.map(({ reason }) => reason), ...(verification?.notChecked ?? [])];
    };
    for (const job of [before, { ...before, verify: true }])
      expect(await notesOn(job)).toEqual([expect.stringContaining("after the Job's range")]);
    for (const job of [
      { ...since, verify: true },
      { ...since, snapshot: true },
    ])
      expect(await notesOn(job)).toEqual([expect.stringContaining("before the Job's range")]);
    expect([await notesOn(since), await notesOn({ verify: true })]).toEqual([[], []]);
  });

  it('waits while the Flow is paused, and is redriven if it came before the setting', async () => {
    const { write, edit, drain, redrive, live } = await openMirror();
    await write(order('c', 1, { id: 1 }), order('c', 3, { id: 2 }), order('c', 5, { id: 3 }), truncate(2));
    await edit({ onTruncate: 'delete' });
    expect([await redrive(), await live('orders')]).toEqual([{ written: 1 }, [['2'], ['3']]]);
    await edit({ onTruncate: 'delete', paused: true });
    expect(await write(truncate(4))).toEqual({ orders: { parked: 1 } });
    await edit({ onTruncate: 'delete' });
    expect([await drain(), await live('orders')]).toEqual([{ written: 1 }, [['3']]]);
  });

  it("in a binlog takes the rows that it waited for, and none of a new log's", async () => {
    const { write, rows } = await openPlatform({ sources: sourceOf('debezium'), onTruncate: 'delete' });
    await write(binlog('c', [2, 100], { id: 1 }, { at: 15 }));
    await write({ value: binlog('t', [2, 200], null, { at: 10 }), timestamp: START_MS + 16_000 });
    await write(binlog('c', [2, 300], { id: 2 }, { at: 10 }), binlog('c', [1, 4], { id: 3 }, { at: 60 }));
    expect(await rows('id, ums_active_')).toEqual([
      ['1', '0'],
      ['2', '1'],
      ['3', '1'],
    ]);
  });

  it("from Canal goes by time where offsets are another partition's", async () => {
    const { write, rows } = await openPlatform({ sources: sourceOf('canal'), onTruncate: 'delete' });
    const at = (seconds, partition, offset, type, id) => ({
      partition,
      offset,
      value: canal(type, id && [{ id }], { es: START_MS + seconds * 1000 }),
    });
    await write(at(1, 1, 900, 'INSERT', '1'), at(3, 2, 0, 'INSERT', '2'));
    await write(at(2, 0, 50, 'TRUNCATE', null));
    expect(await rows('id, ums_active_')).toEqual([
      ['1', '0'],
      ['2', '1'],
    ]);
  });
});

describe('a mirror', () => {
  it("does not hold a namesake's TRUNCATE against the table that it copies", async () => {
    const mirror = await openMirror({ onTruncate: 'delete' });
    await mirror.write(change('orders', 't', 900, undefined, { schema: 'staging' }));
    expect(await mirror.write(change('orders', 'c', 3, { id: 1 }))).toEqual({ orders: { written: 1 } });
  });

  it("keeps a change that follows a TRUNCATE in the log, although the database's clock was set back", async () => {
    const mirror = await openMirror({ onTruncate: 'delete' });
    await mirror.write(change('orders', 'c', 99, { id: 1 }), change('orders', 't', 100));
    await mirror.write(change('orders', 'c', 200, { id: 2 }, { at: 99 }));
    expect(await mirror.live('orders')).toEqual([['2']]);
  });

  it.each([
    ['only a snapshot had', [], ['NOT_STREAMED']],
    ['the log had too', [order('u', 50, { id: 1, total: 2 })], []],
  ])('judges a vanished column that %s', async (_column, between, codes) => {
    const { write, status } = await openMirror();
    for (const record of [
      order('r', 1, { id: 1, total: 1 }, { snapshot: 'true' }),
      ...between,
      order('u', 60, { id: 1 }),
    ])
      await write(record);
    expect((await status()).tables[0].cautions.map(({ code }) => code)).toEqual(codes);
  });

  it.each([
    [{ type: 'double' }, {}, ['MAYBE_UNSENT_ARRAY']],
    [{ type: 'int64', name: 'io.debezium.time.MicroTimestamp' }, {}, ['MAYBE_UNSENT_ARRAY']],
    [{ type: 'double' }, { before: { id: 1, list: [1] } }, []],
    [{ type: 'int64' }, {}, []],
    [{ type: 'int32', name: 'io.debezium.time.Date' }, {}, []],
  ])('judges a null for an array of %j in an update with %j', async (items, more, codes) => {
    const { write, status } = await openMirror();
    const fields = [
      { field: 'id', type: 'int32' },
      { field: 'list', type: 'array', items, optional: true },
    ];
    const schema = { type: 'struct', fields: [{ field: 'after', type: 'struct', fields }] };
    const record = order('u', 1, { id: 1, list: null }, more);
    await write({ ...record, value: JSON.stringify({ schema, payload: JSON.parse(record.value) }) });
    expect((await status()).tables[0].cautions.map(({ code }) => code)).toEqual(codes);
  });

  it('cautions when a table is created anew, or a column comes back', async () => {
    const mirror = await openMirror();
    const cautions = async () => (await mirror.status()).tables[0].cautions.map(({ code }) => code);
    await mirror.write(change('orders', 'c', 1, { id: 1, note: 'a' }));
    mirror.clock.nowMs += 1000;
    await mirror.write(change('orders', 'c', 2, { id: 2 }));
    expect(await cautions()).toEqual([]);

    await query(`drop table ${mirror.schema}.orders`);
    mirror.clock.nowMs += 1000;
    await mirror.write(change('orders', 'c', 3, { id: 3, note: 'b' }));
    expect((await cautions()).sort()).toEqual(['COLUMN_CAME_BACK', 'LACKS_EARLIER_ROWS']);
  });
});
