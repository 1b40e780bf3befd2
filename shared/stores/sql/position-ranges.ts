import { isDeepStrictEqual } from 'node:util';
import { at, chunks, firstIndex, getOrCreate, groupBy } from '../../core/collections.ts';
import { MAX_ROWS_PER_MESSAGE, type SourcePosition } from '../../core/row.ts';
import type { Ledger } from './dialect.ts';
import { HORIZON_PLACE, horizonOf, ROWS_PER_SWEEP } from './position-horizon.ts';
import {
  type Block,
  HOUR_MS,
  OFFSETS_PER_BLOCK,
  type Ranges,
  Summary,
  summaryPlaceOf,
} from './position-summary.ts';

/**
 * Which source rows an append has written, as ranges with holes. A high-water mark would not do, because
 * parked rows, redrives and Jobs come after later offsets. Ranges are kept in small blocks, so that a
 * batch rewrites little however many holes a filter has left.
 */

/** Format 1 had no summaries. */
export const LEDGER_FORMAT = 2;

type Entry = readonly [key: string, ranges: Ranges];

/** Where a store keeps the ranges of one writer's blocks and summaries. */
export interface RangeStore {
  keyOf(block: Block): string;
  /** Creates the store if need be, and forgets the positions of a table that has been emptied. */
  prepare(): Promise<void>;
  read(keys: readonly string[]): Promise<Entry[]>;
  /** Reads these, adding those that are missing, and keeps other writers out of them until the commit. */
  lock(keys: readonly string[]): Promise<Entry[]>;
  update(entries: readonly Entry[]): Promise<void>;
  remove(keys: readonly string[]): Promise<void>;
  /** Removes up to `limit` rows of earlier hours, and gives their number. */
  removeBefore(hour: number, limit: number): Promise<number>;
}

/** Writers exclude each other by block. A summary is locked only at the end, so that they share it for a moment. */
export class RangeLedger implements Ledger {
  readonly #store: RangeStore;
  readonly #keys = new Map<SourcePosition['record'], string>();
  readonly #blocks = new Map<string, Block>();
  /** What the blocks' own rows have. */
  #own = new Map<string, Ranges>();
  /** That, and what their summaries have. */
  readonly #known = new Map<string, Ranges>();

  readonly #keptDays: number | undefined;
  #horizon = horizonOf([], undefined);

  constructor(store: RangeStore, keptDays: number | undefined) {
    this.#store = store;
    this.#keptDays = keptDays;
  }

  async lock(positions: readonly SourcePosition[]): Promise<void> {
    const keys = [...new Set(positions.map(this.#keyOf))].sort();
    if (keys.length === 0) return;
    await this.#store.prepare();
    this.#own = new Map(await this.#store.lock(keys));
    const weeks = this.#bySummary();
    // The horizon is read last: whoever has removed one of these rows has moved it by then.
    const horizonKey = this.#store.keyOf(HORIZON_PLACE);
    const stored = new Map(await this.#store.read([...weeks.keys(), horizonKey]));
    this.#horizon = horizonOf(stored.get(horizonKey) ?? [], this.#keptDays);
    for (const [summaryKey, blocks] of weeks) {
      const summary = new Summary(stored.get(summaryKey));
      for (const [key, block] of blocks)
        this.#known.set(key, union(this.#own.get(key) ?? [], summary.rangesIn(block)));
    }
  }

  has(position: SourcePosition): boolean {
    return covers(this.#known.get(this.#keyOf(position)) ?? [], position);
  }

  hasForgotten({ record }: SourcePosition): boolean {
    return this.#horizon.hour > 0 && record.timestamp < this.#horizon.hour * HOUR_MS;
  }

  async record(positions: readonly SourcePosition[]): Promise<void> {
    if (this.#blocks.size === 0) return;
    const [added, weeks] = [groupBy(positions, this.#keyOf), this.#bySummary()];
    const [updates, folded]: [Entry[], string[]] = [[], []];
    for (const [summaryKey, stored] of await this.#store.lock([...weeks.keys()].sort())) {
      const summary = new Summary(stored);
      for (const [key, block] of weeks.get(summaryKey) ?? []) {
        const ranges = union(this.#own.get(key) ?? [], added.get(key)?.flatMap(rangeOf) ?? []);
        if (summary.take(block, ranges)) folded.push(key);
        else if (added.has(key)) updates.push([key, ranges]);
      }
      if (!isDeepStrictEqual(summary.stored, stored)) updates.push([summaryKey, summary.stored]);
    }
    if (updates.length > 0) await this.#store.update(updates);
    if (folded.length > 0) await this.#store.remove(folded);
    if (!this.#horizon.isSwept) await this.#sweep();
  }

  async #sweep(): Promise<void> {
    const [key, stored] = at(await this.#store.lock([this.#store.keyOf(HORIZON_PLACE)]), 0);
    const { hour } = horizonOf(stored, this.#keptDays);
    const removed = await this.#store.removeBefore(hour, ROWS_PER_SWEEP);
    await this.#store.update([[key, [hour, Number(removed < ROWS_PER_SWEEP)]]]);
  }

  readonly #keyOf = (position: SourcePosition): string =>
    getOrCreate(this.#keys, position.record, () => {
      const block = blockOf(position);
      const key = this.#store.keyOf(block);
      this.#blocks.set(key, block);
      return key;
    });

  #bySummary(): Map<string, [key: string, block: Block][]> {
    return groupBy(this.#blocks, ([, block]) => this.#store.keyOf(summaryPlaceOf(block)));
  }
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
  const first = firstIndex(ranges.length / 2, (index) => (ranges[index * 2 + 1] ?? 0) >= slot);
  return (ranges[first * 2] ?? Number.POSITIVE_INFINITY) <= slot;
}

/** A message's last row takes the rest of its slots, so that whole messages join into one range. */
function rangeOf(position: SourcePosition): Ranges {
  const slot = slotOf(position);
  return [slot, position.isLastRow ? slot - position.row + MAX_ROWS_PER_MESSAGE - 1 : slot];
}

function union(some: Ranges, others: Ranges): Ranges {
  const pairs = chunks(some.concat(others), 2);
  const merged: number[] = [];
  for (const [first = 0, last = 0] of pairs.sort(([left = 0], [right = 0]) => left - right)) {
    const end = merged.at(-1);
    if (end !== undefined && first <= end + 1) merged[merged.length - 1] = Math.max(end, last);
    else merged.push(first, last);
  }
  return merged;
}
