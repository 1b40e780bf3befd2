import { expect, test } from 'vitest';
import { replayRegistry } from '../support/registry.ts';
import { fixturesOf, restoreObjects } from './fixtures.ts';
import { openWithRegistry } from './kept-schemas.ts';

test.each(fixturesOf('kept-schemas'))(
  "release %s's backup in Avro is replayed without its registry",
  async (_release, dump) => {
    const { objects, runJob, rows } = await openWithRegistry((await replayRegistry({})).instance);
    await restoreObjects(objects, dump.objects);
    await runJob({});
    expect(await rows("id, address ->> 'city'")).toEqual([['2', 'Oslo']]);
  },
);
