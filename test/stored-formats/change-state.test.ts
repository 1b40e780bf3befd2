import { expect, test } from 'vitest';
import { OLD_ROW, openReplacing } from './change-state.ts';
import { fixturesOf, restoreItems } from './fixtures.ts';

test.each(fixturesOf('change-state'))(
  "release %s's snapshot is applied, once its Job's lease has ended",
  async (_release, { items }) => {
    const { local, write, drain, rows, clock } = await openReplacing();
    await write(OLD_ROW);
    await restoreItems(local, items);
    for (const active of ['1', '0']) {
      clock.nowMs += 900_000;
      await drain();
      expect(await rows('ums_active_')).toEqual([[active]]);
    }
  },
);
