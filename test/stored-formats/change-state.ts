import { sourceOf } from '../support/changes.ts';
import { postgres } from '../support/log-events.ts';
import { openPlatform } from '../support/platform.ts';
import { dumpItems } from './fixtures.ts';

export const openReplacing = () => openPlatform({ sources: sourceOf('debezium'), onSnapshot: 'replace' });

export const OLD_ROW = postgres('c', 100, { id: 1 });

/** Has today's code note a snapshot and a Job's lease on the table, and gives those items. */
export async function writeChangeState() {
  const platform = await openReplacing();
  await platform.write(OLD_ROW, postgres('r', 900, { id: 2 }, { at: 600, snapshot: 'last' }));
  let items = null;
  const { work } = platform.jobHandler;
  platform.jobHandler.work = async (...task) => {
    items = await dumpItems(platform.local);
    return work.apply(platform.jobHandler, task);
  };
  await platform.runJob({});
  return { items: items.filter(({ pk }) => /^(snapshots|rebuilds)#/.test(pk.S)) };
}
