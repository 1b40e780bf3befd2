import { expect, test } from 'vitest';
import { clusterName } from '../../cli/local/cluster-name.ts';
import { fixturesOf, restoreObjects } from './fixtures.ts';
import { CLUSTER, openWithLetter } from './notes.ts';

test.each(fixturesOf('notes'))(
  "release %s's discards and cluster names still hold",
  async (_release, dump) => {
    const platform = await openWithLetter();
    await restoreObjects(platform.objects, dump.objects);
    expect((await platform.runJob({})).outcomes).toEqual({ skipped: 1 });
    expect(await clusterName({ ...CLUSTER, brokers: ['other:1'] }, [], platform)).toBe('broker:9092');
  },
);
