import { createHash } from 'node:crypto';
import { requireFormat } from '../../storage/stored-format.ts';
import type { Ledger } from './dialect.ts';
import { LEDGER_FORMAT, RangeLedger, type RangeStore } from './position-ranges.ts';
import type { Ranges } from './position-summary.ts';

export const LEDGER_TABLE = 'wormhole_positions';

/** Its ranges are JSON. */
export type BlockRow = readonly [block: string, format: number | string, ranges: string];

/** A store's statements on the rows that `wormhole_positions` has for one target table. */
export interface BlockTable {
  createIfAbsent(): Promise<void>;
  isTargetEmpty(): Promise<boolean>;
  read(blocks: readonly string[]): Promise<BlockRow[]>;
  /** Adds those of the blocks that are missing, without ranges, and reads them all for update. */
  lock(blocks: readonly string[]): Promise<BlockRow[]>;
  /** The names of the target's blocks, whoever wrote them, read for update. */
  lockAll(): Promise<string[]>;
  /** The names of up to `limit` blocks of the current format that sort from `first` to before `end`. */
  between(first: string, end: string, limit: number): Promise<string[]>;
  update(ranges: ReadonlyMap<string, string>): Promise<void>;
  remove(blocks: readonly string[]): Promise<void>;
}

/**
 * A ledger for stores in which a block's parts are too long for a key. A block's name is a hash of them, after its
 * writer and its hour, so that old blocks lie together. In format 1 it was the hash alone.
 */
export function hashedLedger(table: BlockTable, writer: string, keptDays: number | undefined): Ledger {
  const prefixOf = (hour: number): string =>
    hashOf(writer).slice(0, 16) + Math.max(hour, 0).toString(16).padStart(12, '0');
  const formerKeys = new Map<string, string>();
  const store: RangeStore = {
    keyOf(block) {
      const hash = hashOf([writer, block]);
      const key = (prefixOf(block.hour) + hash).slice(0, hash.length);
      if (block.firstOffset >= 0) formerKeys.set(key, hash);
      return key;
    },
    prepare: () => table.createIfAbsent().then(() => forgetIfEmptied(table)),
    read: async (keys) => (await table.read(keys)).map(entryOf),
    async lock(keys) {
      const entries = (await table.lock(keys)).map(entryOf);
      const asked = keys.flatMap((key) => formerKeys.get(key) ?? []);
      const former = new Map(asked.length > 0 ? await store.read(asked) : []);
      return entries.map(([key, ranges]) => [
        key,
        ranges.concat(former.get(formerKeys.get(key) ?? '') ?? []),
      ]);
    },
    remove: (keys) => table.remove(keys),
    async removeBefore(hour, limit) {
      const keys = await table.between(prefixOf(0), prefixOf(hour), limit);
      if (keys.length > 0) await table.remove(keys);
      return keys.length;
    },
    update: (blocks) => table.update(new Map(blocks.map(([key, ranges]) => [key, JSON.stringify(ranges)]))),
  };
  return new RangeLedger(store, keptDays);
}

function hashOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex');
}

function entryOf([key, format, ranges]: BlockRow): [string, Ranges] {
  requireFormat(Number(format), LEDGER_FORMAT, `A row of ${LEDGER_TABLE}`);
  return [key, JSON.parse(ranges)];
}

/**
 * Being empty is the only sign that a table was truncated or made again: MySQL shows a table's id only
 * with the PROCESS privilege, and Oracle gives it a new one when it is merely moved.
 */
async function forgetIfEmptied(table: BlockTable): Promise<void> {
  if (!(await table.isTargetEmpty())) return;
  const blocks = await table.lockAll();
  // The locks have waited for any writer that was adding the first rows.
  if (blocks.length > 0 && (await table.isTargetEmpty())) await table.remove(blocks);
}
