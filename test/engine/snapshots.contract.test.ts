import { describe, expect, test } from 'vitest';
import { reviewManifest } from '../../shared/control/manifest/review.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { withNewEpoch } from '../../shared/runners/recovery/new-epoch.ts';
import { SNAPSHOT_QUIET_MS } from '../../shared/runners/recovery/replace.ts';
import { sourceOf } from '../support/changes.ts';
import { query } from '../support/database.ts';
import { binlog, postgres } from '../support/log-events.ts';
import { openPlatform } from '../support/platform.ts';
import { traceOn } from '../support/rows.ts';
import { flowInto } from '../support/stream.ts';

const EVENTS = {
  Postgres: (op, position, id, more) => postgres(op, position, { id }, more),
  MySQL: (op, position, id, more) => binlog(op, [7, position], { id }, more),
};

describe.each(Object.entries(EVENTS))('onSnapshot: replace, from %s', (_, event) => {
  const read = (id, snapshot = 'true') => event('r', 900, id, { at: 600, snapshot });

  async function open(flow = { onSnapshot: 'replace' }) {
    const platform = await openPlatform({ sources: sourceOf('debezium'), ...flow });
    await platform.write(...[1, 2, 3].map((id) => event('c', 100 + id, id)));
    const live = async () =>
      (await query(`select id from ${platform.name} where ums_active_ = 1 order by 1`)).join();
    const later = async () => {
      platform.clock.nowMs += SNAPSHOT_QUIET_MS;
      await platform.drain();
      return live();
    };
    return { ...platform, live, later };
  }

  test('deletes what a whole snapshot lacks, once its rows have stopped coming', async () => {
    const { write, drain, live, later } = await open();
    await write(read(1, 'first'));
    expect(await later()).toBe('1,2,3');
    await write(read(3, 'last'), event('c', 950, 4, { at: 599.9, sent: 601 }));
    await drain();
    expect(await live()).toBe('1,2,3,4');
    expect(await later()).toBe('1,3,4');
  });

  test('is what a trace gives as the reason that a row is gone', async () => {
    const platform = await open();
    await platform.write(read(3, 'last'));
    await platform.later();
    await query(`update ${platform.name} set ums_active_ = 0`);
    expect((await traceOn(platform, { id: '1' })).verdict).toMatch(
      /^A snapshot after the last change lacked/,
    );
    expect((await traceOn(platform, { id: '3' })).flows[0].isEqual).toBe(false);
  });

  test('ends the same when a partition brings its rows afterwards', async () => {
    const { write, later } = await open();
    await write(read(3, 'last'));
    expect(await later()).toBe('3');
    await write(event('c', 200, 5, { at: 1 }), read(1));
    expect(await later()).toBe('1,3');
  });

  test('waits for parked rows, and holds after a rebuild', async () => {
    const { write, edit, later, runJob, name } = await open();
    await edit({ paused: true });
    await write(read(1), read(3, 'last'));
    expect(await later()).toBe('1,2,3');
    await edit({});
    await later();
    expect(await later()).toBe('1,3');
    await query(`truncate ${name}`);
    await runJob({});
    expect(await later()).toBe('1,3');
  });

  test('keeps a row whose snapshot row is a dead letter', async () => {
    const { write, later, letters } = await open({ onSnapshot: 'replace', columns: 'id int primary key' });
    await write(read('two'), read(3, 'last'));
    expect(await later()).toBe('1,2,3');
    await letters.discard('all');
    expect(await later()).toBe('3');
  });

  test.each(["timestamp '2020-01-01' ums_ts_", 'cast(id as bigint) ums_id_'])(
    'deletes nothing if a query selects %s',
    async (own) => {
      const { write, edit, later } = await open();
      await edit({ sql: `select id, ${own} from orders` });
      expect(await write(read(1), read(3, 'last'))).toEqual({ parked: 2 });
      expect(await later()).toBe('1,2,3');
    },
  );

  test('is undone by no repair of an earlier time, and passes a verify', async () => {
    const { write, later, live, runJob } = await open();
    await write(read(3, 'last'));
    await later();
    await runJob({ repair: true, to: '2026-03-01 09:05:00' });
    expect(await live()).toBe('3');
    expect((await runJob({ verify: true })).verification.keys).toMatchObject({ matching: 1, newer: 2 });
  });

  test('holds after a restore, when a row had changed just before it', async () => {
    const { write, edit, drain, later, manifest, objects, parked } = await open();
    await write(event('u', 5000, 1, { at: 590 }), event('c', 5100, 4, { at: 591 }));
    await write(read(1, 'first'), read(3, 'last'));
    await drain();
    if ((await parked()).length > 0)
      await edit({}, { sources: [await withNewEpoch(manifest(), 'orders', objects)] });
    await later();
    expect(await later()).toBe('1,3');
  });

  test('forgets a snapshot when the Flow reads another table', async () => {
    const { write, edit, later } = await open();
    await write(read(3, 'last'));
    await edit({}, { sources: sourceOf('debezium', { table: 'archive' }) });
    await write(event('c', 200, 5, { table: 'archive' }));
    expect(await later()).toBe('1,2,3,5');
  });

  test('takes no incremental snapshot for a whole one', async () => {
    const { write, later } = await open();
    await write(read(1, 'incremental'));
    expect(await later()).toBe('1,2,3');
  });

  test.each([
    [undefined, ['REPEATED_SNAPSHOT']],
    ['merge', []],
  ])('with onSnapshot: %s, nothing is deleted', async (onSnapshot, cautions) => {
    const { send, later } = await open({ onSnapshot });
    expect((await send(read(1, 'last'))).report.flows[0].cautions).toEqual(cautions);
    expect(await later()).toBe('1,2,3');
  });
});

test.each([-16.5, 14])("a MySQL snapshot's time is put right when it is off by %d hours", async (hours) => {
  const { write, rows, drain, clock } = await openPlatform({
    sources: sourceOf('debezium'),
    onSnapshot: 'replace',
  });
  const inserts = [1, 2].map((id) => binlog('c', [7, id], { id }));
  await write(...inserts);
  await write(binlog('r', [7, 900], { id: 2 }, { at: 60 + hours * 3600, sent: 61, snapshot: 'last' }));
  expect(await write(...inserts)).toEqual({ stale: 2 });
  clock.nowMs += SNAPSHOT_QUIET_MS;
  await drain();
  expect((await rows('id, ums_active_, ums_ts_')).map(String)).toEqual([
    '1,0,2026-03-01 09:00:58',
    '2,1,2026-03-01 09:01:00',
  ]);
});

test.each([
  [{ sources: sourceOf('maxwell') }, 'a Debezium source'],
  [{ sources: sourceOf('debezium', { table: 'orders_*' }) }, 'a source of one table'],
  [{ sql: 'select id, paid as ums_ts_ from orders' }, 'leave ums_id_ and ums_ts_'],
  [{ sink: { versionTable: 'versions' } }, 'without a versionTable'],
  [{ others: [flowInto('t', { name: 'other' })] }, 'no other Flow'],
])(
  'onSnapshot: replace is refused with %j',
  async ({ sources = sourceOf('debezium'), others = [], ...flow }, need) => {
    const instances = [{ system: 'postgresql', name: 'dw', url: 'embedded' }];
    const flows = [flowInto('t', { onSnapshot: 'replace', ...flow }), ...others];
    const { problems } = await reviewManifest(
      manifestSchema.parse({ project: 'shop', instances, sources, flows }),
    );
    expect(problems).toEqual([{ path: ['flows', 0, 'onSnapshot'], message: expect.stringContaining(need) }]);
  },
);
