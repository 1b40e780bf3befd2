import { getOrCreate, groupBy } from '../../core/collections.ts';
import { MAX_ROWS_PER_MESSAGE, type SourcePosition } from '../../core/row.ts';
import type { Ledger } from './dialect.ts';

/**
 * Which source rows an append has written, as ranges with holes. A high-water mark would not do, because
 * parked rows, redrives and Jobs come after later offsets. Ranges are kept in small blocks, so that a
 * batch rewrites little however many holes a filter has left.
 */

const OFFSETS_PER_BLOCK = 256;
const HOUR_MS = 3_600_000;

export interface Block {
  readonly cluster: string;
  readonly topic: string;
  readonly partition: number;
  readonly firstOffset: number;
  /** Of Kafka's timestamp. A topic that is made again repeats its offsets, but in later hours. */
  readonly hour: number;
}

/** First and last slots of each range in turn, in rising order. */
export type Ranges = readonly number[];

/** Where a store keeps the ranges of one writer's blocks. */
export interface RangeStore {
  keyOf(block: Block): string;
  /** Reads these blocks, and keeps other writers out of them until the commit. */
  lock(keys: readonly string[]): Promise<(readonly [key: string, ranges: Ranges])[]>;
  update(blocks: readonly (readonly [key: string, ranges: Ranges])[]): Promise<void>;
}

export function rangeLedger(store: RangeStore): Ledger {
  const ranges = new Map<string, Ranges>();
  const keys = new Map<SourcePosition['record'], string>();
  const keyOf = (position: SourcePosition): string =>
    getOrCreate(keys, position.record, () => store.keyOf(blockOf(position)));
  return {
    async lock(positions) {
      const wanted = [...new Set(positions.map(keyOf))].sort();
      for (const [key, stored] of await store.lock(wanted)) ranges.set(key, stored);
    },
    has: (position) => covers(ranges.get(keyOf(position)) ?? [], position),
    async record(positions) {
      if (positions.length === 0) return;
      const blocks = [...groupBy(positions, keyOf)];
      await store.update(blocks.map(([key, own]) => [key, including(ranges.get(key) ?? [], own)]));
    },
  };
}

function blockOf({ record: { cluster, topic, partition, offset, timestamp } }: SourcePosition): Block {
  return {
    cluster,
    topic,
    partition,
    firstOffset: offset - (offset % OFFSETS_PER_BLOCK),
    hour: Math.floor(timestamp / HOUR_MS),
  };
}

function slotOf({ record, row }: SourcePosition): number {
  return (record.offset % OFFSETS_PER_BLOCK) * MAX_ROWS_PER_MESSAGE + row;
}

function covers(ranges: Ranges, position: SourcePosition): boolean {
  const slot = slotOf(position);
  let [low, high] = [0, ranges.length / 2];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((ranges[middle * 2 + 1] ?? 0) < slot) low = middle + 1;
    else high = middle;
  }
  return (ranges[low * 2] ?? Number.POSITIVE_INFINITY) <= slot;
}

function including(ranges: Ranges, positions: readonly SourcePosition[]): Ranges {
  const old = ranges.flatMap((first, index) =>
    index % 2 === 0 ? [[first, ranges[index + 1] ?? first]] : [],
  );
  // A message's last row takes the rest of its slots, so that whole messages join into one range.
  const added = positions.map((position) => {
    const slot = slotOf(position);
    return [slot, position.isLastRow ? slot - position.row + MAX_ROWS_PER_MESSAGE - 1 : slot];
  });
  const merged: number[] = [];
  for (const [first = 0, last = 0] of old.concat(added).sort(([left = 0], [right = 0]) => left - right)) {
    const end = merged.at(-1);
    if (end !== undefined && first <= end + 1) merged[merged.length - 1] = Math.max(end, last);
    else merged.push(first, last);
  }
  return merged;
}
