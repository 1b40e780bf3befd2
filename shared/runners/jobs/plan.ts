import { getOrCreate } from '../../core/collections.ts';
import { epochDays } from '../../core/values/calendar.ts';
import { Coverage } from '../../engine/backup/coverage.ts';
import type { BackupObject } from '../../engine/backup/layout.ts';
import { listBackup, OverlapFinder, type Replayable } from '../../engine/backup/read.ts';
import { closed, widened } from './range.ts';
import { groupsByKey, isOrdered, type Plan, type Run } from './run.ts';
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
  const [cutter, partitions] = [new UnitCutter(store, sizes), new Partitions()];
  let bytes = 0;
  for await (const object of listBackup(store.objects, definition.flow, widened(exact))) {
    coverage.add(object);
    if (object.to < wanted.from || object.from > wanted.to) continue;
    await cutter.add(overlaps.next(object), object.bytes, isOrdered(definition) ? partitions.of(object) : '');
    bytes += object.bytes;
  }
  await cutter.close();

  const buckets = groupsByKey(definition) ? Math.min(Math.ceil(bytes / sizes.sliceBytes), MAX_BUCKETS) : 0;
  const gaps = coverage.gaps(range);
  // The last one is kept, since it says where the backup ends.
  const kept = gaps.toSpliced(MAX_GAPS - 1, Math.max(gaps.length - MAX_GAPS, 0));
  const chains = partitions.areIndependent ? [...cutter.chains.values()] : undefined;
  return { units: cutter.units, bytes, buckets, gaps: kept, chains };
}

/** A unit has objects of one chain only. */
class UnitCutter {
  readonly chains = new Map<string, number[]>();
  units = 0;
  readonly #store: RunStore;
  readonly #sizes: Sizes;
  #open: { readonly chain: string; readonly objects: Replayable[]; bytes: number } | undefined;

  constructor(store: RunStore, sizes: Sizes) {
    this.#store = store;
    this.#sizes = sizes;
  }

  async add(object: Replayable, bytes: number, chain: string): Promise<void> {
    const open = this.#open;
    if (
      open &&
      (open.chain !== chain ||
        open.bytes + bytes > this.#sizes.unitBytes ||
        open.objects.length === MAX_UNIT_OBJECTS)
    )
      await this.close();
    this.#open ??= { chain, objects: [], bytes: 0 };
    this.#open.objects.push(object);
    this.#open.bytes += bytes;
  }

  async close(): Promise<void> {
    if (!this.#open) return;
    const { chain, objects } = this.#open;
    this.#open = undefined;
    getOrCreate(this.chains, chain, (): number[] => []).push(this.units);
    await this.#store.unit('read', this.units++).put({ objects });
  }
}

/** The Kafka partitions that a backup's objects are from. */
class Partitions {
  readonly #firstDays = new Map<string, number>();

  of({ lane, from }: BackupObject): string {
    const name = lane.slice(lane.lastIndexOf('/') + 1);
    this.#firstDays.set(
      name,
      Math.min(this.#firstDays.get(name) ?? Number.POSITIVE_INFINITY, epochDays(from)),
    );
    return name;
  }

  /** Whether each key has kept to one. It has not if the source moved to a new topic, or its topic got more partitions. */
  get areIndependent(): boolean {
    const topics = new Set([...this.#firstDays.keys()].map((name) => name.split('-')[0]));
    const days = [...this.#firstDays.values()];
    return topics.size === 1 && Math.max(...days) - Math.min(...days) <= 1;
  }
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
