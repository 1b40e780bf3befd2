import { writeFoundTopics } from '../../shared/storage/found-topics.ts';
import { query } from '../support/database.ts';
import { change, openMirror } from '../support/mirror.ts';
import { dumpItems, dumpObjects } from './fixtures.ts';

/** Into one schema each time, since what is stored goes by the sink's table. */
export async function openStoredMirror() {
  await query('create schema if not exists stored_mirror');
  return openMirror({ onTruncate: 'delete', sink: { schema: 'stored_mirror' } });
}

/** Has today's code pin a table, note its columns and a TRUNCATE, park another table's row, and find topics. */
export async function writeMirror() {
  const { write, objects, local, table } = await openStoredMirror();
  await write(
    change('orders', 'c', 1, { id: 1, amt: 1 }),
    change('orders', 't', 5, null),
    change('log', 'c', 1, { id: 1 }, { keys: null }),
  );
  await writeFoundTopics(table, 'main', { topics: ['shop.public.orders'], absent: [], problems: [] }, 1);
  const items = (await dumpItems(local)).filter(({ pk }) => /^(activity#|topics-found)/.test(pk.S));
  return { items, objects: await dumpObjects(objects) };
}
