import { createHash } from 'node:crypto';
import { getOrCreate, groupBy } from '../../core/collections.ts';
import type { SourcePosition } from '../../core/row.ts';
import { requireFormat } from '../../storage/stored-format.ts';
import { blockOf, covers, including, type Ranges } from '../position-ranges.ts';
import type { Ledger } from './dialect.ts';

export const LEDGER_TABLE = 'wormhole_positions';
export const LEDGER_FORMAT = 1;

/** Its ranges are JSON. */
export type BlockRow = readonly [block: string, format: number | string, ranges: string];

/** A store's statements on the rows that `wormhole_positions` has for one target table. */
export interface BlockTable {
  createIfAbsent(): Promise<void>;
  isTargetEmpty(): Promise<boolean>;
  /** Adds those of the blocks that are missing, without ranges, and reads them all for update. */
  lock(blocks: readonly string[]): Promise<BlockRow[]>;
  /** The names of the target's blocks, whoever wrote them, read for update. */
  lockAll(): Promise<string[]>;
  update(ranges: ReadonlyMap<string, string>): Promise<void>;
  remove(blocks: readonly string[]): Promise<void>;
}

/** A ledger whose blocks are named by a hash, for stores in which a block's parts are too long for a key. */
export class HashedLedger implements Ledger {
  readonly #table: BlockTable;
  readonly #writer: string;
  readonly #ranges = new Map<string, Ranges>();
  readonly #keys = new Map<SourcePosition['record'], string>();

  constructor(table: BlockTable, writer: string) {
    this.#table = table;
    this.#writer = writer;
  }

  async lock(positions: readonly SourcePosition[]): Promise<void> {
    if (positions.length === 0) return;
    await this.#table.createIfAbsent();
    await this.#forgetIfEmptied();
    const blocks = [...new Set(positions.map((position) => this.#keyOf(position)))].sort();
    for (const [block, format, ranges] of await this.#table.lock(blocks)) {
      requireFormat(Number(format), LEDGER_FORMAT, `A row of ${LEDGER_TABLE}`);
      this.#ranges.set(block, JSON.parse(ranges));
    }
  }

  has(position: SourcePosition): boolean {
    return covers(this.#ranges.get(this.#keyOf(position)) ?? [], position);
  }

  async record(positions: readonly SourcePosition[]): Promise<void> {
    if (positions.length === 0) return;
    const ranges = new Map<string, string>();
    for (const [block, own] of groupBy(positions, (position) => this.#keyOf(position)))
      ranges.set(block, JSON.stringify(including(this.#ranges.get(block) ?? [], own)));
    await this.#table.update(ranges);
  }

  #keyOf(position: SourcePosition): string {
    return getOrCreate(this.#keys, position.record, () =>
      createHash('sha256')
        .update(JSON.stringify([this.#writer, blockOf(position)]))
        .digest('hex'),
    );
  }

  /**
   * Being empty is the only sign that a table was truncated or made again: MySQL shows a table's id only
   * with the PROCESS privilege, and Oracle gives it a new one when it is merely moved.
   */
  async #forgetIfEmptied(): Promise<void> {
    if (!(await this.#table.isTargetEmpty())) return;
    const blocks = await this.#table.lockAll();
    // The locks have waited for any writer that was adding the first rows.
    if (blocks.length > 0 && (await this.#table.isTargetEmpty())) await this.#table.remove(blocks);
  }
}
