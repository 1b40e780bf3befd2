import { expect, test } from 'vitest';
import { hasBegunErasing } from '../../shared/storage/erasure-log.ts';
import { query } from '../support/database.ts';
import { found } from '../support/origin.ts';
import { eraseOn } from '../support/rows.ts';
import { fixturesOf, restoreItems, restoreObjects } from './fixtures.ts';
import { named, openStoredOrigin } from './origin.ts';

test.each(fixturesOf('origin'))(
  "release %s's loaded rows, erasure and stopped audit still hold",
  async (_release, dump) => {
    const { objects, runJob, write, jobs, outcome, manifest, local } = await openStoredOrigin();
    await restoreObjects(objects, dump.objects);
    await restoreItems(local, dump.items);
    expect(await hasBegunErasing(local.table, 'shop')).toBe(true);
    expect((await runJob({ name: 'replay' })).outcomes).toEqual({ written: 2, skipped: 1 });
    expect(await write(named(['i', 5, 2, 'back']))).toEqual({ skipped: 1 });

    await query(
      "update stored_origin set name = 'lost' where id = 1; delete from stored_origin where id = 3",
    );
    const { value: address } = await jobs.runs('shop', 'audit')[Symbol.asyncIterator]().next();
    await jobs.resume(address, manifest().instances);
    expect(found(await outcome(address))).toEqual({ differing: 1, extra: 1 });
  },
);

test.each(fixturesOf('origin'))(
  "release %s's hashed values are found, and their salt is known",
  async (_release, dump) => {
    const platform = await openStoredOrigin();
    await restoreObjects(platform.objects, dump.objects);
    const { rows, unreached } = await eraseOn(platform, [{ name: 'c' }], { by: undefined });
    expect([rows.backup, unreached.join()]).toEqual([1, expect.not.stringContaining('cannot be matched')]);
  },
);
