import type pg from 'pg';
import { at } from '../../collections.ts';
import { type Outage, RowError } from '../../errors.ts';
import type { Change, SinkBatch, WriteResult } from '../sink.ts';
import { misfit } from './cells.ts';
import { dependsOnNeighbours, isBadValue, isCausedByRows, rowFailure } from './errors.ts';
import type { Field } from './layout.ts';
import { arrayLiteral } from './statements.ts';

interface EncodedRow {
  readonly change: Change;
  readonly cells: readonly (string | null)[];
}

interface Refusal {
  readonly row: EncodedRow;
  readonly error: pg.DatabaseError;
}

const MAX_RETRY_ROUNDS = 5;

/** Runs one statement for many rows inside a transaction, and finds the rows that Postgres refuses. */
export class BulkWrite<Answer extends { ordinal: number }> {
  readonly #client: pg.ClientBase;
  readonly #statement: string;
  readonly #fields: readonly Field[];
  readonly #failed = new Map<Change, RowError | Outage>();

  constructor(client: pg.ClientBase, statement: string, fields: readonly Field[]) {
    this.#client = client;
    this.#statement = statement;
    this.#fields = fields;
  }

  /** The rows that the statement returned, each for the change that its ordinal names. */
  readonly answers = new Map<Change, Answer>();

  async run({ changes, shape }: Pick<SinkBatch, 'changes' | 'shape'>): Promise<WriteResult> {
    const rows = this.#encode(changes);
    const refusals = await this.#retryAfterNeighbours(rows.length > 0 ? await this.#writeOrSplit(rows) : []);
    for (const { row, error } of refusals) {
      this.#failed.set(row.change, (await this.#findBadCell(error, row)) ?? rowFailure(error, shape.keyOnly));
    }
    return { stale: new Set(this.answers.keys()), failed: this.#failed };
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
  async #writeOrSplit(rows: readonly EncodedRow[]): Promise<Refusal[]> {
    const error = await this.#write(rows);
    if (!error || rows.length === 1) return error ? [{ row: at(rows, 0), error }] : [];
    const half = rows.length >> 1;
    return (await this.#writeOrSplit(rows.slice(0, half))).concat(await this.#writeOrSplit(rows.slice(half)));
  }

  /** Rows are written in order of key, but they were valid in order of version. */
  async #retryAfterNeighbours(refusals: readonly Refusal[], round = 1): Promise<readonly Refusal[]> {
    const remaining: Refusal[] = [];
    const inVersionOrder = refusals.toSorted((left, right) =>
      Number(left.row.change.version - right.row.change.version),
    );
    for (const { row, error } of inVersionOrder) {
      const again = dependsOnNeighbours(error) ? await this.#write([row]) : error;
      if (again) remaining.push({ row, error: again });
    }
    const isSettled = remaining.length === refusals.length || round === MAX_RETRY_ROUNDS;
    return isSettled ? remaining : this.#retryAfterNeighbours(remaining, round + 1);
  }

  async #write(rows: readonly EncodedRow[]): Promise<pg.DatabaseError | undefined> {
    const arrays = this.#fields.map((_, index) =>
      arrayLiteral(rows.map(({ cells }) => cells[index] ?? null)),
    );
    const answer = await this.#attempt(this.#statement, arrays);
    if (!Array.isArray(answer)) return answer;
    for (const own of answer) this.answers.set(at(rows, own.ordinal - 1).change, own);
    return undefined;
  }

  /** A failed cast does not name its column either, so each cell is tried alone. */
  async #findBadCell(error: pg.DatabaseError, row: EncodedRow): Promise<RowError | undefined> {
    if (!isBadValue(error)) return undefined;
    for (const [index, { column }] of this.#fields.entries()) {
      const answer = await this.#attempt(`select $1::text::${column.castType} is null`, [row.cells[index]]);
      if (Array.isArray(answer)) continue;
      const problem =
        answer.code === '22P05'
          ? 'cannot store a character of the value, such as NUL'
          : 'cannot hold the value';
      return misfit(column, 'BAD_VALUE', `${problem} (error ${answer.code}). Convert it in a SQL step.`);
    }
    return undefined;
  }

  async #attempt(statement: string, parameters: unknown[]): Promise<Answer[] | pg.DatabaseError> {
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
