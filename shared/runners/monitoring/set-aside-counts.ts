import * as z from 'zod';
import { wentBackwards } from '../../engine/cautions.ts';
import { firstKey, type ObjectStore } from '../../storage/object-store.ts';
import { readSetAside, rowCount } from '../../storage/set-aside.ts';

export const rowCountSchema = z.object({
  rows: z.int(),
  isLowerBound: z.boolean().describe('Not all the rows were counted.'),
});

export type RowCount = z.output<typeof rowCountSchema>;

export type SetAsideCount = RowCount & { readonly hasBackwardIds: boolean };

const MAX_OPENED_OBJECTS = 25;
const MAX_OPENED_BYTES = 2_000_000;

/** Counts what is in S3 itself, which no lost or repeated update can make wrong. */
export async function countSetAside(
  objects: ObjectStore,
  prefix: string,
  maxObjects = MAX_OPENED_OBJECTS,
): Promise<SetAsideCount> {
  let [rows, opened, openedBytes, hasBackwardIds] = [0, 0, 0, false];
  for await (const { key, bytes } of objects.list(prefix)) {
    if (opened === Math.min(maxObjects, MAX_OPENED_OBJECTS) || openedBytes > MAX_OPENED_BYTES)
      return { rows: Math.max(rows, 1), isLowerBound: true, hasBackwardIds };
    const batch = await readSetAside(objects, key);
    rows += rowCount(batch?.entries.flatMap(({ failures }) => failures) ?? []);
    hasBackwardIds ||= batch?.entries.some(wentBackwards) ?? false;
    opened++;
    openedBytes += bytes;
  }
  return { rows, isLowerBound: false, hasBackwardIds };
}

/** The Kafka timestamp that the first key starts with. A batch's `storedAt` is no use: each retry renews it. */
export async function oldestArrivalMs(objects: ObjectStore, prefix: string): Promise<number | undefined> {
  const key = await firstKey(objects, prefix);
  return key === undefined ? undefined : Number.parseInt(key.slice(prefix.length), 10);
}
