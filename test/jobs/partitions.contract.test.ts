import { describe, expect, it, vi } from 'vitest';
import { sourceOf, UNAVAILABLE } from '../support/changes.ts';
import { query } from '../support/database.ts';
import { postgres } from '../support/log-events.ts';
import { openPlatform } from '../support/platform.ts';

const IDS = [0, 1, 2];
const WHOLE = IDS.map((id) => [String(id), `large ${id}`, '3']);

/** Each row has three updates that leave out its large value, and each message is a unit of its own. */
async function openBackup(placeOf = (id) => ({ partition: id })) {
  const platform = await openPlatform({
    sources: sourceOf('debezium'),
    sizes: { unitBytes: 1, sliceBytes: 600 },
  });
  for (let step = 0; step <= 3; step++) {
    for (const id of IDS) {
      const { at = 0, ...place } = placeOf(id);
      const row = { id, large: step === 0 ? `large ${id}` : UNAVAILABLE, step };
      const value = postgres(step === 0 ? 'c' : 'u', 100 + step * 10 + id, row, { at: at + step });
      if (place.topic) await platform.edit({}, { sources: sourceOf('debezium', { topic: place.topic }) });
      await platform.write({ value, ...place });
    }
  }
  await query(`truncate ${platform.name}`);
  return { ...platform, table: () => platform.rows('id, large, step') };
}

/** Each call is past its deadline, and is repeated as the state machine would. */
function hurry({ jobHandler }, beforeCall = () => {}) {
  const work = jobHandler.work.bind(jobHandler);
  const calls = vi.fn(beforeCall);
  vi.spyOn(jobHandler, 'work').mockImplementation(async (task) => {
    do await calls(task);
    while (!(await work(task, 0)));
    return true;
  });
  return calls;
}

describe('a Job that has to keep partial updates in order', () => {
  it.each([
    ['a worker for each partition', {}, undefined, 3],
    ['no more workers than it may', { concurrency: 2 }, undefined, 2],
    ['one worker if a partition came later', {}, (id) => ({ partition: id, at: id * 100 }), 1],
  ])('uses %s', async (_, job, placeOf, most) => {
    const platform = await openBackup(placeOf);
    const plan = vi.spyOn(platform.jobHandler, 'plan');
    expect(await platform.runJob(job)).toMatchObject({ state: 'done', units: 12, outcomes: { written: 12 } });
    expect((await plan.mock.results[0].value).concurrency).toBe(most);
    expect(await platform.table()).toEqual(WHOLE);
  });

  it("replays a source's present topic only, and an earlier one as a source of its own", async () => {
    const platform = await openBackup((id) => ({ topic: id === 0 ? 'old' : 'new' }));
    const plan = vi.spyOn(platform.jobHandler, 'plan');
    expect((await platform.runJob({})).outcomes).toEqual({ written: 8 });
    expect((await plan.mock.results[0].value).concurrency).toBe(1);

    const old = { namespace: 'kafka.local.old.orders', format: 'debezium' };
    await platform.edit({}, { sources: [...sourceOf('debezium', { topic: 'new' }), old] });
    const { sink } = platform.manifest().flows[0];
    await platform.runJob({ flow: undefined, source: old.namespace, sink });
    expect(await platform.table()).toEqual(WHOLE);
  });

  it.each([
    ['in one part', { unitBytes: 1e9 }, {}, 1],
    ['in many parts, after a partition was added', { unitBytes: 1 }, {}, 100],
    ['in many parts, on one worker', { unitBytes: 1 }, { concurrency: 1 }, 1],
  ])('follows a key from one partition to another %s', async (_, sizes, job, seconds) => {
    const platform = await openPlatform({ sources: sourceOf('debezium'), sizes });
    // Two of the values fill a batch.
    const large = (letter) => letter.repeat(1_100_000);
    const steps = [
      [2, 'c', large('a')],
      [1, 'u', large('b')],
      [2, 'u', large('c')],
      [0, 'u', UNAVAILABLE],
    ];
    for (const [step, [partition, op, value]] of steps.entries()) {
      const row = { id: 1, large: value, step };
      await platform.write({ partition, value: postgres(op, 100 + step, row, { at: step * seconds }) });
    }
    // A tombstone is filed apart from the changes, and is listed before them.
    await platform.write(
      { partition: 2, key: '{"id":9}', value: null },
      { partition: 1, key: '{"id":8}', value: null },
    );
    await query(`truncate ${platform.name}`);
    expect(await platform.runJob(job)).toMatchObject({ state: 'done', counts: { deadLettered: 0 } });
    expect(await platform.rows('left(large, 1), step')).toEqual([['c', '3']]);
  });

  it('goes on with its partition after each deadline', async () => {
    const platform = await openBackup();
    const calls = hurry(platform);
    expect((await platform.runJob({})).outcomes).toEqual({ written: 12 });
    expect(calls.mock.calls.length).toBeGreaterThanOrEqual(12);
    expect(await platform.table()).toEqual(WHOLE);
  });

  it('resumes each partition where it stopped', async () => {
    const platform = await openBackup();
    const calls = hurry(platform, (task) => calls.mock.calls.length === 7 && platform.jobs.stop(task.run));
    const { state, unitsDone, runId } = await platform.runJob({});
    expect(state).toBe('stopped');
    expect(unitsDone).toBeLessThan(12);

    await platform.jobs.resume({ project: 'shop', runId });
    expect((await platform.outcome({ project: 'shop', runId })).outcomes).toEqual({ written: 12 });
    expect(await platform.table()).toEqual(WHOLE);
  });
});
