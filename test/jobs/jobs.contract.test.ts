import { describe, expect, inject, it, vi } from 'vitest';
import { LocalScheduler } from '../../cli/local/local-scheduler.ts';
import { historyJobs, scheduledJobs } from '../../shared/control/manifest/define-jobs.ts';
import { nextRunMs } from '../../shared/runners/jobs/next-run.ts';
import { rangeOf } from '../../shared/runners/jobs/range.ts';
import { query, uniqueName } from '../support/database.ts';
import { ORDERS, timed, ums } from '../support/messages.ts';
import { keysUnder } from '../support/objects.ts';
import { openPlatform } from '../support/platform.ts';

const priced = (...changes) => ums('id:int, price:decimal', changes);
const TINY = { unitBytes: 1, sliceBytes: 600 };
const into = (table, more) => ({
  namespace: `postgresql.dw.postgres.${table}`,
  keys: ['id'],
  createTable: true,
  ...more,
});

describe('selection', () => {
  it('is by event time, with both ends inclusive, within a message too', async () => {
    const platform = await openPlatform();
    const times = [
      '2026-02-28 23:59:59.999999',
      '2026-03-01 00:00:00',
      '2026-03-31 23:59:59',
      '2026-03-31 23:59:59.000001',
    ];
    await platform.send(timed(...times.map((time, id) => [id, time])));
    await query(`drop table ${platform.name}`);

    expect((await platform.runJob({ from: times[1], to: times[2] })).outcomes).toEqual({ written: 2 });
    expect(await platform.rows('id')).toEqual([['1'], ['2']]);
    expect(await keysUnder(platform.objects, 'job-work/')).toEqual([]);
  });

  it("is on the source's clock", async () => {
    const platform = await openPlatform({ sources: [{ namespace: ORDERS, timeZone: 'Asia/Tokyo' }] });
    await platform.send(timed([1, '2026-02-28T20:00:00Z']), timed([2, '2026-03-01T20:00:00Z']));
    expect((await platform.runJob({ from: '2026-03-01', to: '2026-03-01' })).counts.read).toBe(1);
  });

  it('is by protocol and version, and of all by default', async () => {
    const platform = await openPlatform();
    const message = (id, version, protocol) =>
      ums('id:int', [['i', id, id]], { namespace: `${ORDERS}.${version}.0.0`, protocol });
    await platform.send(message(1, 4, 'data_initial_data'), message(2, 4), message(3, 5));
    const read = async (job) => (await platform.runJob(job)).counts.read;
    expect([await read({}), await read({ versions: [4] }), await read({ protocols: ['initial'] })]).toEqual([
      3, 2, 1,
    ]);
  });

  it('reports what the backup does not cover, and fails when that is everything', async () => {
    const platform = await openPlatform();
    await platform.send(timed([1, '2026-03-10 00:00:00'], [2, '2026-03-20 00:00:00']));

    const { state, gaps } = await platform.runJob({ from: '2026-03-01', to: '2026-03-15' });
    expect([state, gaps]).toEqual([
      'done',
      [{ from: '2026-03-01 00:00:00.000000', to: '2026-03-10 00:00:00.000000' }],
    ]);
    expect(await platform.runJob({ from: '2027-01-01' })).toMatchObject({
      state: 'failed',
      error: expect.stringContaining('has no rows'),
    });
  });
});

describe('logic', () => {
  it('can be its own, on the table "increment", with dead letters of its own', async () => {
    const [platform, table] = [await openPlatform(), uniqueName()];
    await platform.send(priced(['i', 1, 1, '2.5'], ['i', 2, 2, 'bad']));
    const job = {
      flow: undefined,
      source: ORDERS,
      steps: [{ sql: 'select id, price * 2 as twice from increment' }],
      sink: into(table),
    };

    expect((await platform.runJob(job)).outcomes).toEqual({ written: 1, deadLettered: 1 });
    expect(await platform.rows('twice', table)).toEqual([['5.0']]);
    expect((await platform.deadLetters()).map(({ flow }) => flow)).toEqual(['job.job', 'orders']);
  });

  it('mends written rows only as a repair, and never those that are newer', async () => {
    const platform = await openPlatform({ sql: 'select id, price * 10 as total from orders' });
    await platform.send(priced(['i', 1, 1, '1'], ['i', 2, 2, '2'], ['i', 3, 3, '-3']));
    await query(`update ${platform.name} set ums_id_ = 9, total = 99 where id = 2`);
    await platform.edit({ sql: 'select id, price * 100 as total from orders where price > 0' });

    expect((await platform.runJob({})).outcomes).toEqual({ stale: 2, filtered: 1 });
    expect((await platform.runJob({ repair: true, onFiltered: 'delete' })).outcomes).toEqual({
      written: 2,
      stale: 1,
    });
    expect(await platform.rows('id, total, ums_active_')).toEqual([
      ['1', '100', '1'],
      ['2', '99', '1'],
      ['3', '-30', '0'],
    ]);
  });

  it.each([1e9, 300])(
    "a snapshot keeps each key's last live state, in slices of %i bytes",
    async (sliceBytes) => {
      const [platform, table] = [await openPlatform({ sizes: { unitBytes: 1, sliceBytes } }), uniqueName()];
      await platform.send(
        priced(['i', 1, 1, '1'], ['i', 2, 2, '2'], ['i', 3, 3, '3'], ['i', 4, 4, '4'], ['i', 5, 5, '5']),
      );
      await platform.send(
        priced(['u', 9, 1, '9'], ['d', 7, 2, null], ['u', 8, 3, '0'], ['b', 10, 5, '5'], ['u', 10, 6, '5']),
      );
      await platform.send(priced(['u', 6, 1, '6'], ['b', 11, 4, '4'], ['u', 11, 4, '44']));
      const steps = [{ sql: 'select id as k, price from orders where price > 0' }];

      const { outcomes } = await platform.runJob({
        snapshot: true,
        steps,
        sink: into(table, { mode: 'append', keys: ['k'] }),
      });

      expect(await platform.rows('k, price', table)).toEqual([
        ['1', '9'],
        ['4', '44'],
        ['6', '5'],
      ]);
      expect(outcomes).toEqual({ written: 3, stale: 6, filtered: 3, skipped: 1 });
    },
  );

  it("a snapshot asks for the source's keys when the sink has none", async () => {
    const platform = await openPlatform({ sink: { mode: 'append', keys: [] } });
    await platform.send(priced(['i', 1, 1, '1'], ['u', 2, 1, '2']));
    expect((await platform.runJob({ snapshot: true })).error).toContain('sourceKeys');
    expect((await platform.runJob({ snapshot: true, sourceKeys: ['id'] })).outcomes).toEqual({ stale: 2 });
  });
});

describe('verify', () => {
  it('finds missing, stale and differing keys, leaves aside what it cannot know, and writes nothing', async () => {
    const platform = await openPlatform({
      sql: ['select *, uuid() as token from orders', 'select id, price, upper(token) as code from orders'],
      sizes: TINY,
    });
    for (const id of [1, 2, 3, 4, 5, 6, 7])
      await platform.send(priced(['i', id, id, '1.50'], [id === 7 ? 'd' : 'u', 10 + id, id, '2.50']));
    await platform.send(priced(['i', 30, 8, 'bad']));
    expect((await platform.runJob({ verify: true })).verification.keys).toMatchObject({
      matching: 7,
      differing: 0,
    });

    await query(`
      delete from ${platform.name} where id = 1;
      update ${platform.name} set ums_id_ = 2 where id = 2;
      update ${platform.name} set price = 2.51 where id = 3;
      update ${platform.name} set ums_id_ = 99, price = 0 where id = 4;
      update ${platform.name} set price = 2.5 where id = 5;
      update ${platform.name} set ums_active_ = 1 where id = 7`);
    const [before, letters] = [await platform.rows('*'), await platform.deadLetters()];
    const { verification } = await platform.runJob({ verify: true });

    expect(verification.keys).toEqual({
      matching: 2,
      missing: 1,
      stale: 1,
      extra: 0,
      differing: 2,
      newer: 1,
      unwritable: 0,
    });
    expect(verification.examples).toContainEqual({
      finding: 'differing',
      key: { id: '3' },
      columns: ['price'],
    });
    expect(verification.ignoredColumns).toEqual(['code']);
    expect([await platform.rows('*'), await platform.deadLetters()]).toEqual([before, letters]);
  });

  it('says which column cannot hold a row, and does not quote the value', async () => {
    const platform = await openPlatform({ columns: 'id int primary key, price numeric(2, 1)' });
    await platform.send(priced(['i', 1, 1, '987.5']));
    const [{ finding, reason }] = (await platform.runJob({ verify: true })).verification.examples;
    expect([finding, reason]).toEqual(['unwritable', expect.stringContaining('Column "price"')]);
    expect(reason).not.toContain('987');
  });

  it('follows a row that becomes several, and does not create a missing table', async () => {
    const platform = await openPlatform({
      sql: 'select id, explode(array(1, 2)) as part from orders',
      sink: { keys: ['id', 'part'] },
    });
    await platform.send(priced(['i', 1, 1, '1']));
    await query(`drop table ${platform.name}`);
    expect((await platform.runJob({ verify: true })).verification.keys.missing).toBe(2);
    await expect(platform.rows('id')).rejects.toThrow('does not exist');
  });
});

describe('control', () => {
  async function sixUnits(options) {
    const platform = await openPlatform({ sizes: TINY, ...options });
    for (let id = 1; id <= 6; id++) await platform.send(priced(['i', id, id, '1']));
    await query(`drop table ${platform.name}`);
    return platform;
  }

  it('a Job can be stopped, shows its progress, and resumes with what is left', async () => {
    const platform = await sixUnits({ sink: { mode: 'append' } });
    const work = platform.jobHandler.work.bind(platform.jobHandler);
    const spy = vi.spyOn(platform.jobHandler, 'work').mockImplementation(async (task, deadlineMs) => {
      if (task.unit === 2) await platform.jobs.stop(task.run);
      return work(task, deadlineMs);
    });
    const stopped = await platform.runJob({ concurrency: 1 });
    expect(stopped).toMatchObject({ state: 'stopped', unitsDone: 2, units: 6, outcomes: { written: 2 } });

    spy.mockRestore();
    await platform.jobs.resume({ project: 'shop', runId: stopped.runId });
    expect(await platform.outcome({ project: 'shop', runId: stopped.runId })).toMatchObject({
      state: 'done',
      outcomes: { written: 6 },
    });
    expect(await platform.rows('count(*)')).toEqual([['6']]);
  });

  it('fails with the reason when rows cannot be delivered, and a resume delivers them', async () => {
    const platform = await sixUnits();
    await query(
      `create table ${platform.name} (id int primary key, ums_id_ bigint, ums_ts_ timestamp, ums_active_ int)`,
    );
    const { runId, ...failed } = await platform.runJob({});
    expect(failed).toMatchObject({
      state: 'failed',
      error: expect.stringContaining('lacks "price"'),
      outcomes: { parked: 6 },
    });

    await query(`alter table ${platform.name} add price numeric`);
    await platform.jobs.resume({ project: 'shop', runId });
    expect((await platform.outcome({ project: 'shop', runId })).outcomes).toEqual({ written: 6 });
  });

  it('a throttled worker leaves a checkpoint at its deadline, and goes on from it', async () => {
    const platform = await sixUnits({ sizes: undefined });
    vi.spyOn(platform.launcher, 'launch').mockResolvedValue();
    const run = await platform.jobs.start(platform.define({ rowsPerSecond: 0.5 }));
    const [start, startedMs] = [{ ...run, attempt: 1 }, platform.clock.now()];
    await platform.jobHandler.plan({ start, execution: 'e', after: 'none' });

    const finished = [];
    while (!finished.at(-1))
      finished.push(
        await platform.jobHandler.work({ run, phase: 'read', unit: 0 }, platform.clock.now() + 4000),
      );

    expect(finished).toEqual([false, false, true]);
    expect(platform.clock.now() - startedMs).toBe(12_000);
    expect((await platform.jobHandler.finish(start, undefined, 0)).counts).toMatchObject({
      read: 6,
      written: 6,
    });
  });

  it('a new Flow gets its history once, from a past time, beside the live rows', async () => {
    const platform = await openPlatform({ source: 'kafka.local.shop.nothing' });
    await platform.send(timed([1, '2026-02-01 00:00:00'], [2, '2026-03-02 00:00:00']));
    await platform.edit({ source: ORDERS, startFrom: '2026-03-01', sink: { mode: 'append' } });
    await platform.send(timed([3, '2026-03-03 00:00:00']));

    const [run] = await platform.jobs.fillHistories(historyJobs(platform.manifest()));
    expect((await platform.outcome(run)).outcomes).toEqual({ written: 1, stale: 1 });
    expect(await platform.rows('id')).toEqual([['2'], ['3']]);
    expect(await platform.jobs.fillHistories(historyJobs(platform.manifest()))).toEqual([]);
  });
});

describe('schedules', () => {
  const schedule = { expression: 'cron(0 3 * * ? *)', timeZone: 'Europe/Oslo', window: 'yesterday' };

  it.each([
    ['yesterday', '2026-03-30T01:00:00Z', '2026-03-28 23:00:00.000000', '2026-03-29 21:59:59.999999'],
    ['last 24 hours', '2026-03-30T01:00:00Z', '2026-03-29 01:00:00.000000', '2026-03-30 00:59:59.999999'],
  ])('"%s" counts back from %s', async (window, time, from, to) => {
    const definition = (await openPlatform()).define({ schedule: { ...schedule, window } });
    expect(rangeOf(definition, Date.parse(time))).toEqual({ from, to });
  });

  it.each([
    ['cron(0 3 * * ? *)', '2026-03-29T01:00:00.000Z'],
    ['cron(30 8 ? * 2 *)', '2026-03-30T06:30:00.000Z'],
    ['cron(0/15 * L * ? 2026)', '2026-03-30T22:00:00.000Z'],
    ['rate(6 hours)', '2026-03-28T18:00:00.000Z'],
  ])('%s next fires at %s', (expression, expected) => {
    expect(
      new Date(nextRunMs({ ...schedule, expression }, Date.parse('2026-03-28T12:00:00Z'))).toISOString(),
    ).toBe(expected);
  });

  it('a repeated trigger starts one run, and a removed schedule none', async () => {
    const platform = await openPlatform();
    await platform.send(timed([1, '2025-12-31 12:00:00'], [2, '2026-01-01 01:00:00']));
    const scheduler = new LocalScheduler(platform.clock);
    await platform.jobs.schedule(
      'shop',
      scheduledJobs(platform.manifest({ jobs: [{ name: 'nightly', flow: 'orders', schedule }] })),
      scheduler,
    );
    expect(scheduler.due()).toEqual([]);

    platform.clock.nowMs += 3 * 3_600_000;
    const [trigger] = scheduler.due();
    const results = [await platform.launcher.execute(trigger), await platform.launcher.execute(trigger)];
    expect(results).toMatchObject([{ state: 'done', counts: { read: 1 } }, undefined]);

    await platform.jobs.schedule('shop', scheduledJobs(platform.manifest()), scheduler);
    platform.clock.nowMs += 48 * 3_600_000;
    expect(scheduler.due()).toEqual([]);
  });
});

describe('a Job with its own sink', () => {
  it('does not repeat what a Flow has appended to the same table', async () => {
    const platform = await openPlatform({ sink: { mode: 'append' } });
    await platform.send(priced(['i', 1, 1, '1']));
    const job = { flow: undefined, source: ORDERS, sink: into(platform.name, { mode: 'append' }) };
    expect((await platform.runJob(job)).outcomes).toEqual({ stale: 1 });
  });

  it('knows the positions that were handed over to a copy of the table', async () => {
    const platform = await openPlatform({ sink: { mode: 'append' } });
    const { name } = platform;
    await platform.send(priced(['i', 1, 1, '1']));
    await query(`create table ${name}_copy as table ${name};
      update wormhole_positions set generation = '${name}_copy'::regclass where generation = '${name}'::regclass;
      drop table ${name}; alter table ${name}_copy rename to ${name}`);
    expect((await platform.runJob({})).outcomes).toEqual({ stale: 1 });
  });

  it("keeps apart the keys of a wildcard's tables in a snapshot, and names an unknown key", async () => {
    const [source, table] = ['kafka.local.shop.*', uniqueName()];
    const platform = await openPlatform({ backups: [{ name: 'backup', kind: 'backup', source }] });
    await platform.send(
      priced(['i', 1, 1, '1']),
      ums('id:int, price:decimal', [['i', 2, 1, '2']], { namespace: 'kafka.local.shop.refunds' }),
    );
    const job = { flow: undefined, source, snapshot: true, sink: into(table, { mode: 'append' }) };

    expect((await platform.runJob({ ...job, sourceKeys: ['id'] })).outcomes).toEqual({ written: 2 });
    expect((await platform.runJob({ ...job, sourceKeys: ['idd'] })).error).toContain('Did you mean "id"');
  });

  it('resumes with an address that has been corrected', async () => {
    const instance = { system: 'postgresql', name: 'other', url: 'postgres://postgres@127.0.0.1:1' };
    const platform = await openPlatform({ instances: [instance] });
    await platform.send(priced(['i', 1, 1, '1']));
    const failed = await platform.runJob({
      sink: into('', { namespace: `postgresql.other.postgres.${uniqueName()}` }),
    });
    expect(failed.state).toBe('failed');

    const address = { project: failed.project, runId: failed.runId };
    await platform.jobs.resume(address, [{ ...instance, url: inject('postgresUrl') }]);
    expect((await platform.outcome(address)).outcomes).toEqual({ written: 1 });
  });
});
