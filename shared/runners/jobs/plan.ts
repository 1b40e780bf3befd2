import { Coverage } from '../../engine/backup/coverage.ts';
import { listBackup, OverlapFinder, type Replayable } from '../../engine/backup/read.ts';
import { closed, widened } from './range.ts';
import { groupsByKey, type Plan, type Run } from './run.ts';
import type { RunStore } from './run-store.ts';

export interface Sizes {
  /** Uncompressed bytes of the backup for one worker. */
  readonly unitBytes: number;
  /** Uncompressed bytes of the rows whose keys one worker holds in memory. */
  readonly sliceBytes: number;
}

export const SIZES: Sizes = { unitBytes: 32_000_000, sliceBytes: 16_000_000 };

const MAX_UNIT_OBJECTS = 1000;
/** Each batch writes to every bucket, so their number is limited. A large bucket is read in slices instead. */
const MAX_BUCKETS = 256;
const MAX_GAPS = 200;

/** Cuts the backup into units from the objects' names alone, holding one unit in memory at a time. */
export async function planReading({ definition, range }: Run, store: RunStore, sizes: Sizes): Promise<Plan> {
  const { source } = definition.flow;
  const exact = closed(range);
  // The backup files a datetime with an offset under its UTC time, which the source's own clock may not show.
  const wanted = source.timeZone === 'UTC' ? exact : widened(exact);
  const [coverage, overlaps] = [new Coverage(), new OverlapFinder()];
  let [objects, unitBytes, units, bytes]: [Replayable[], number, number, number] = [[], 0, 0, 0];
  const closeUnit = async (): Promise<void> => {
    if (objects.length > 0) await store.unit('read', units++).put({ objects });
    [objects, unitBytes] = [[], 0];
  };

  for await (const object of listBackup(store.objects, definition.flow, widened(exact))) {
    coverage.add(object);
    if (object.to < wanted.from || object.from > wanted.to) continue;
    if (unitBytes + object.bytes > sizes.unitBytes || objects.length === MAX_UNIT_OBJECTS) await closeUnit();
    objects.push(overlaps.next(object));
    [unitBytes, bytes] = [unitBytes + object.bytes, bytes + object.bytes];
  }
  await closeUnit();

  const buckets = groupsByKey(definition) ? Math.min(Math.ceil(bytes / sizes.sliceBytes), MAX_BUCKETS) : 0;
  const gaps = coverage.gaps(range);
  // The last one is kept, since it says where the backup ends.
  return { units, bytes, buckets, gaps: gaps.toSpliced(MAX_GAPS - 1, Math.max(gaps.length - MAX_GAPS, 0)) };
}

/** Cuts each bucket into as many slices as it takes for one's keys to fit in memory. */
export async function planMerging({ buckets }: Plan, store: RunStore, sizes: Sizes): Promise<Plan> {
  let [units, bytes] = [0, 0];
  for (let bucket = 0; bucket < buckets; bucket++) {
    let bucketBytes = 0;
    for await (const object of store.objects.list(store.bucketPrefix(bucket))) bucketBytes += object.bytes;
    const slices = Math.ceil(bucketBytes / sizes.sliceBytes);
    for (let slice = 0; slice < slices; slice++)
      await store.unit('merge', units++).put({ bucket, slice, slices });
    bytes += bucketBytes;
  }
  return { units, bytes, buckets, gaps: [] };
}
