import type { Change } from '../../core/changes/change.ts';
import { at, chunks } from '../../core/collections.ts';
import type { WriteResult } from '../sink.ts';
import type { Layout, Rows } from '../sql/dialect.ts';
import { refusingNull } from '../sql/layout.ts';
import { bindType } from './binds.ts';
import type { BindArray, Client } from './client.ts';
import { type BoundRow, encode } from './encode.ts';
import { dependsOnNeighbours, isCausedByRow, rowFailure, type ServerError } from './errors.ts';
import { bindName } from './statements.ts';

const ROWS_PER_CALL = 1000;
const MAX_RETRY_ROUNDS = 5;

/** Runs one statement for each row, as array binds. Oracle undoes a refused row alone, and says which it was. */
export class BulkWrite {
  readonly #client: Client;
  readonly #layout: Layout;
  readonly #statement: string;
  readonly #unchanged = new Set<Change>();
  readonly #refused = new Map<BoundRow, ServerError>();

  constructor(client: Client, layout: Layout, statement: string) {
    this.#client = client;
    this.#layout = layout;
    this.#statement = statement;
  }

  async run({ shape, changes }: Rows): Promise<WriteResult> {
    const { fields } = this.#layout;
    // A column with "default on null" would take a null without an error, and hold something else.
    const { rows, failed } = await encode(this.#client, fields.map(refusingNull), changes);
    await this.#write(rows);
    await this.#retryAfterNeighbours();
    for (const [{ change }, error] of this.#refused)
      failed.set(change, rowFailure(error, fields, shape.keyOnly));
    return { stale: this.#unchanged, failed };
  }

  async #write(rows: readonly BoundRow[]): Promise<void> {
    for (const chunk of chunks(rows, ROWS_PER_CALL)) {
      const outcomes = await this.#client.runMany(this.#statement, this.#arrays(chunk));
      for (const [index, outcome] of outcomes.entries()) {
        const row = at(chunk, index);
        this.#refused.delete(row);
        if (outcome === 0) this.#unchanged.add(row.change);
        if (typeof outcome === 'number') continue;
        if (!isCausedByRow(outcome)) throw outcome;
        this.#refused.set(row, outcome);
      }
    }
  }

  /**
   * Of two first inserts of a key, one waits for the other's commit and fails as a duplicate; tried again, it meets
   * the guard. And rows are written in order of key, but they were valid in order of version.
   */
  async #retryAfterNeighbours(): Promise<void> {
    for (let round = 0; round < MAX_RETRY_ROUNDS; round++) {
      const before = this.#refused.size;
      const rows = [...this.#refused].flatMap(([row, error]) => (dependsOnNeighbours(error) ? row : []));
      await this.#write(rows.sort((left, right) => Number(left.change.version - right.change.version)));
      if (this.#refused.size === before) return;
    }
  }

  /** The driver refuses a parameter that the statement lacks, such as that of a column that is never updated. */
  #arrays(rows: readonly BoundRow[]): Record<string, BindArray> {
    const used = new Set(this.#statement.replace(/"[^"]*"/g, '').match(/(?<=:)b\d+/g));
    const arrays = this.#layout.fields.map(({ column, isFixed }, index) => {
      const values = rows.map((row) => row.values[index] ?? null);
      // Both branches of a fixed column's "case" must have one type.
      return [bindName(index), { type: bindType(column, values, isFixed), values }] as const;
    });
    return Object.fromEntries(arrays.filter(([name]) => used.has(name)));
  }
}
