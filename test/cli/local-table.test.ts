import { setImmediate } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { startLocalTable } from '../../cli/local/local-table.ts';
import { updateItem } from '../../shared/storage/item-table.ts';
import { temporaryFolder } from '../support/objects.ts';

it('closes under writes that nobody waits for, and finishes those that it has begun', async () => {
  const path = temporaryFolder();
  const [local, key] = [await startLocalTable(path), { partition: 'status', sort: 'orders' }];
  await local.table.get(key);
  const begun = Array.from({ length: 50 }, (_, index) =>
    local.table.putIfNewer({ ...key, sort: String(index), version: 1, body: index }),
  );
  const carryingOn = updateItem(local.table, key, () => 1).catch(({ message }) => message);
  await setImmediate();
  await local.close();

  expect(await Promise.all(begun)).toEqual(begun.map(() => true));
  expect(await carryingOn).toBe('The local table is closed.');
});
