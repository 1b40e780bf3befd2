import { createHash } from 'node:crypto';
import { requireFormat } from '../../storage/stored-format.ts';
import type { Ledger } from './dialect.ts';
import { LEDGER_FORMAT, RangeLedger } from './position-ranges.ts';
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
  update(ranges: ReadonlyMap<string, string>): Promise<void>;
  remove(blocks: readonly string[]): Promise<void>;
}

/** A ledger whose blocks are named by a hash, for stores in which a block's parts are too long for a key. */
export function hashedLedger(table: BlockTable, writer: string): Ledger {
  return new RangeLedger({
    keyOf: (block) =>
      createHash('sha256')
        .update(JSON.stringify([writer, block]))
        .digest('hex'),
    prepare: () => table.createIfAbsent().then(() => forgetIfEmptied(table)),
    read: async (keys) => (await table.read(keys)).map(entryOf),
    lock: async (keys) => (await table.lock(keys)).map(entryOf),
    remove: (keys) => table.remove(keys),
    update: (blocks) => table.update(new Map(blocks.map(([key, ranges]) => [key, JSON.stringify(ranges)]))),
  });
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
