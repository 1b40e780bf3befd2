import { expect, test } from 'vitest';
import { readFoundTopics } from '../../shared/storage/found-topics.ts';
import { change } from '../support/mirror.ts';
import { fixturesOf, restoreItems, restoreObjects } from './fixtures.ts';
import { openStoredMirror } from './mirror.ts';

test.each(fixturesOf('mirror'))(
  "what release %s knew of a mirror's tables still holds",
  async (_release, dump) => {
    const { local, table, objects, write, status } = await openStoredMirror();
    await restoreItems(local, dump.items);
    await restoreObjects(objects, dump.objects);
    const [namesake, truncated] = [
      change('orders', 'c', 9, { id: 1 }, { schema: 'audit' }),
      change('orders', 'c', 2, { id: 2, amount: 1 }),
    ];
    expect(await write(namesake, truncated)).toEqual({ orders: { parked: 1, stale: 1 } });
    expect((await status()).tables).toMatchObject([
      { table: 'log', parked: { rows: 1 } },
      { table: 'orders', counts: { read: 4 }, columnChanges: [{ vanished: ['amt'] }] },
    ]);
    expect((await readFoundTopics(table, 'main')).topics).toEqual(['shop.public.orders']);
  },
);
