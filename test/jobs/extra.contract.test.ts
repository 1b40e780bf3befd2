import { expect, it } from 'vitest';
import { defineJob } from '../../shared/control/manifest/define-jobs.ts';
import { query } from '../support/database.ts';
import { ORDERS, timed, ums } from '../support/messages.ts';
import { found } from '../support/origin.ts';
import { BACKUP, openPlatform } from '../support/platform.ts';

const priced = (...changes) => ums('id:int, price:int', changes);
const invent = ({ name }, id, time = '2024-03-05 10:20:30') =>
  query(`insert into ${name} (id, ums_id_, ums_ts_, ums_active_) values (${id}, 1, '${time}', 1)`);
const liveIds = async ({ name }) =>
  (await query(`select id from ${name} where ums_active_ = 1 order by 1`)).flat();

it('a verify reports a live row that no message accounts for, and no deleted one', async () => {
  const shop = await openPlatform();
  await shop.send(priced(['i', 1, 1, 5], ['i', 2, 2, 5], ['d', 3, 2, 5]));
  expect((await shop.runJob({ verify: true })).verification.verdict).toBe('The sink equals the backup.');
  await invent(shop, 9, '2001-01-01');
  const verify = await shop.runJob({ verify: true });
  expect([found(verify), verify.verification.examples]).toEqual([
    { matching: 2, extra: 1 },
    [{ finding: 'extra', key: { id: '9' } }],
  ]);
});

it('a table that takes several legs to list is checked in buckets and slices', async () => {
  const shop = await openPlatform({
    sizes: { unitBytes: 32_000_000, sliceBytes: 16_000_000, unitRows: 200 },
  });
  await shop.send(priced(...Array.from({ length: 10_500 }, (_, id) => ['i', 1, id * 2, 5])));
  for (const id of [1, 20_999]) await invent(shop, id);
  const verify = await shop.runJob({ verify: true, rowsPerSecond: 500 });
  expect([found(verify), verify.units]).toEqual([{ matching: 10_500, extra: 2 }, 64]);
});

it('after a dropped "where" is rolled back, one repair removes the rows that it let in', async () => {
  const sql = 'select * from orders where price > 0';
  const shop = await openPlatform({ sql });
  await shop.send(priced(['i', 1, 1, 5], ['i', 2, 2, 5], ['u', 3, 2, 0], ['i', 4, 3, 5]));
  await shop.edit({ sql: [] });
  await shop.send(priced(['i', 5, 4, 0], ['u', 6, 3, 0], ['i', 7, 5, 5]));
  await shop.edit({ sql });

  expect(found(await shop.runJob({ verify: true }))).toEqual({ matching: 3, extra: 2 });
  await shop.runJob({ repair: true });
  expect(await liveIds(shop)).toEqual(['1', '2', '5']);
  const withNewer = await shop.runJob({ verify: true });
  expect(found(withNewer)).toEqual({ matching: 3, newer: 1 });
  expect(withNewer).toMatchObject({
    outcome: 'unproven',
    verification: { verdict: expect.stringMatching(/^The rows that were compared/) },
  });
});

it('a range has only the rows of its times', async () => {
  const shop = await openPlatform();
  await shop.send(timed([1, '2026-03-01 10:00:00']), timed([2, '2026-03-02 10:00:00']));
  await invent(shop, 8, '2026-03-01 11:00:00');
  await invent(shop, 9, '2026-03-02 11:00:00');
  expect(found(await shop.runJob({ verify: true, from: '2026-03-02' }))).toEqual({ matching: 1, extra: 1 });
});

it('rows from before the backup began are said to be unchecked, and not to be wrong', async () => {
  const shop = await openPlatform({ backups: [{ ...BACKUP, stopped: true }] });
  await shop.send(timed([1, '2026-03-01 10:00:00']));
  await shop.publish({ flows: [shop.manifest().flows[0], BACKUP] });
  await shop.send(timed([2, '2026-03-02 10:00:00']));
  const definition = shop.define({ verify: true });
  const surroundings = { ...definition.surroundings, partial: undefined };
  const verify = await shop.outcome(await shop.jobs.start({ ...definition, surroundings }));
  expect([found(verify), verify.verification.notChecked]).toEqual([
    { matching: 1 },
    [expect.stringContaining('does not cover')],
  ]);
  expect((await shop.runJob({ verify: true })).verification.notChecked).toEqual([
    expect.stringContaining('no running backup'),
  ]);
});

it('rows that an update no longer gives keep a verify from calling the sink equal', async () => {
  const shop = await openPlatform({
    steps: [{ sql: 'select id, explode(sequence(1, months)) as month from orders' }],
    sink: { keys: ['id', 'month'] },
  });
  const doubtsAfter = async (...change) => {
    await shop.send(ums('id:int, months:int', [change]));
    return (await shop.runJob({ verify: true })).verification.notChecked ?? [];
  };
  expect(await doubtsAfter('i', 1, 1, 2)).toEqual([]);
  expect(await doubtsAfter('u', 2, 1, 3)).toEqual([]);
  expect(await doubtsAfter('u', 3, 1, 2)).toEqual([expect.stringContaining('earlier version')]);
});

it('a table that another Flow writes too is not checked for extra rows', async () => {
  const other = { name: 'other', source: `${ORDERS}2` };
  const shop = await openPlatform();
  await shop.send(priced(['i', 1, 1, 5]));
  await invent(shop, 9);
  const [own] = shop.manifest().flows;
  const manifest = shop.manifest({
    flows: [own, { ...own, ...other }, BACKUP],
    jobs: [{ name: 'job', flow: 'orders', verify: true }],
  });
  const verify = await shop.outcome(await shop.jobs.start(defineJob(manifest, manifest.jobs[0])));
  expect(found(verify)).toEqual({ matching: 1, extra: null });
});

it('rows that the Flow cannot process are in the verdict, and the row of a corrected letter is not extra', async () => {
  const shop = await openPlatform();
  await shop.send(priced(['i', 1, 1, 5], ['i', 2, 2, 'five']));
  await invent(shop, 2);
  const verify = await shop.runJob({ verify: true });
  expect(found(verify)).toEqual({ matching: 1 });
  expect(verify.verification).toMatchObject({
    failureReasons: [expect.stringContaining('"price"')],
    verdict:
      'The rows that were compared equal the backup. The Flow cannot process 1 row, for which the sink may be wrong.',
  });
});
