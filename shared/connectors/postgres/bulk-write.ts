import type pg from 'pg';
import { at } from '../../collections.ts';
import { type Outage, RowError } from '../../errors.ts';
import type { Change, WriteResult } from '../sink.ts';
import { misfit } from './cells.ts';
import { isBadValue, isCausedByRows, rowFailure } from './errors.ts';
import type { Field } from './layout.ts';
import { arrayLiteral } from './statements.ts';

interface EncodedRow {
  readonly change: Change;
  readonly cells: readonly (string | null)[];
}

const UNIQUE_VIOLATION = '23505';

/** Runs one statement for many rows inside a transaction, and finds the rows that Postgres refuses. */
export class BulkWrite {
  readonly #client: pg.ClientBase;
  readonly #statement: string;
  readonly #fields: readonly Field[];
  readonly #stale = new Set<Change>();
  readonly #failed = new Map<Change, RowError | Outage>();

  constructor(client: pg.ClientBase, statement: string, fields: readonly Field[]) {
    this.#client = client;
    this.#statement = statement;
    this.#fields = fields;
  }

  async run(changes: readonly Change[]): Promise<WriteResult> {
    const rows = this.#encode(changes);
    if (rows.length > 0) await this.#writeOrSplit(rows);
    return { stale: this.#stale, failed: this.#failed };
  }

  #encode(changes: readonly Change[]): EncodedRow[] {
    const rows: EncodedRow[] = [];
    for (const change of changes) {
      try {
        rows.push({ change, cells: this.#fields.map((field) => field.text(change)) });
      } catch (error) {
        if (!(error instanceof RowError)) throw error;
        this.#failed.set(change, error);
      }
    }
    return rows;
  }

  /** Postgres does not say which row it refused, so a refused statement is halved until one is left. */
  async #writeOrSplit(rows: readonly EncodedRow[]): Promise<void> {
    let error = await this.#write(rows);
    if (error && rows.length > 1) {
      const half = rows.length >> 1;
      await this.#writeOrSplit(rows.slice(0, half));
      return this.#writeOrSplit(rows.slice(half));
    }
    // Two writers that insert the same key at once can meet in another unique index first.
    if (error?.code === UNIQUE_VIOLATION) error = await this.#write(rows);
    if (error) this.#failed.set(at(rows, 0).change, await this.#explain(error, at(rows, 0)));
  }

  async #write(rows: readonly EncodedRow[]): Promise<pg.DatabaseError | undefined> {
    const arrays = this.#fields.map((_, index) =>
      arrayLiteral(rows.map(({ cells }) => cells[index] ?? null)),
    );
    const answer = await this.#attempt(this.#statement, arrays);
    if (!Array.isArray(answer)) return answer;
    for (const { ordinal } of answer) this.#stale.add(at(rows, ordinal - 1).change);
    return undefined;
  }

  /** A failed cast does not name its column either, so each cell is tried alone. */
  async #explain(error: pg.DatabaseError, row: EncodedRow): Promise<RowError | Outage> {
    if (!isBadValue(error)) return rowFailure(error);
    for (const [index, { column }] of this.#fields.entries()) {
      const answer = await this.#attempt(`select $1::text::${column.castType} is null`, [row.cells[index]]);
      if (Array.isArray(answer)) continue;
      const problem =
        answer.code === '22P05'
          ? 'cannot store a character of the value, such as NUL'
          : 'cannot hold the value';
      return misfit(column, 'BAD_VALUE', `${problem} (error ${answer.code}). Convert it in a SQL step.`);
    }
    return rowFailure(error);
  }

  async #attempt(
    statement: string,
    parameters: unknown[],
  ): Promise<{ ordinal: number }[] | pg.DatabaseError> {
    await this.#client.query('savepoint attempt');
    try {
      const { rows } = await this.#client.query(statement, parameters);
      await this.#client.query('release attempt');
      return rows;
    } catch (error) {
      if (!isCausedByRows(error)) throw error;
      await this.#client.query('rollback to attempt; release attempt');
      return error;
    }
  }
}
