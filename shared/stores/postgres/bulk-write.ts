import type pg from 'pg';
import type { Change, Shape } from '../../core/changes/change.ts';
import { at } from '../../core/collections.ts';
import type { Outage, RowError } from '../../core/errors.ts';
import { misfit } from '../sql/cells.ts';
import type { Field } from '../sql/dialect.ts';
import { RowWriter } from '../sql/row-writer.ts';
import { ArrayWriter, type Cell, elementFor } from './arrays.ts';
import { dependsOnNeighbours, isBadValue, isCausedByRows, rowFailure } from './errors.ts';

/** Runs one statement for many rows inside a transaction, and finds the rows that Postgres refuses. */
export class BulkWrite<Answer extends { ordinal: number }> extends RowWriter<pg.DatabaseError> {
  readonly #client: pg.ClientBase;
  readonly #statement: string;

  readonly #unpack: (rows: never[]) => readonly Answer[];

  /** `unpack` is for a statement that gives all its answers in one row. */
  constructor(
    client: pg.ClientBase,
    statement: string,
    fields: readonly Field[],
    unpack: (rows: never[]) => readonly Answer[] = (rows) => rows,
  ) {
    super(fields);
    this.#client = client;
    this.#statement = statement;
    this.#unpack = unpack;
  }

  /** The rows that the statement returned, each for the change that its ordinal names. */
  readonly answers = new Map<Change, Answer>();

  protected override async failure(
    error: pg.DatabaseError,
    change: Change,
    { keyOnly }: Shape,
  ): Promise<RowError | Outage> {
    return (await this.#findBadCell(error, change)) ?? rowFailure(error, keyOnly);
  }

  protected override dependsOnNeighbours(error: pg.DatabaseError): boolean {
    return dependsOnNeighbours(error);
  }

  protected override async write(changes: readonly Change[]): Promise<pg.DatabaseError | undefined> {
    const arrays = this.fields.map(
      ({ column }) => new ArrayWriter(elementFor(column.castType), changes.length),
    );
    const sent = this.encodeWith(changes, rowAppender(this.fields, arrays));
    if (sent.length === 0) return undefined;
    const answer = await this.#attempt(
      this.#statement,
      arrays.map((array) => array.bytes()),
    );
    if (!Array.isArray(answer)) return answer;
    for (const own of this.#unpack(answer)) {
      const change = at(sent, own.ordinal - 1);
      this.answers.set(change, own);
      this.stale.add(change);
    }
    return undefined;
  }

  /** A failed cast does not name its column either, so each cell is tried alone. */
  async #findBadCell(error: pg.DatabaseError, change: Change): Promise<RowError | undefined> {
    if (!isBadValue(error)) return undefined;
    for (const { column, text } of this.fields) {
      const answer = await this.#attempt(`select $1::text::${column.castType} is null`, [text(change)]);
      if (Array.isArray(answer)) continue;
      const problem =
        answer.code === '22P05'
          ? 'cannot store a character of the value, such as NUL'
          : 'cannot hold the value';
      return misfit(column, 'BAD_VALUE', `${problem} (error ${answer.code}). Convert it in a SQL step.`);
    }
    return undefined;
  }

  async #attempt(statement: string, parameters: unknown[]): Promise<never[] | pg.DatabaseError> {
    await this.#client.query('savepoint attempt');
    try {
      const { rows } = await this.#client.query(statement, parameters);
      await this.#client.query('release attempt');
      return rows as never[];
    } catch (error) {
      if (!isCausedByRows(error)) throw error;
      await this.#client.query('rollback to attempt; release attempt');
      return error;
    } finally {
      // The driver's query outlives minor collections, and megabytes of arrays would soon force a major one.
      parameters.length = 0;
    }
  }
}

/** Row by row, because changes in order of key are scattered in memory, and each visit to one is slow. */
function rowAppender(fields: readonly Field[], arrays: readonly ArrayWriter[]): (change: Change) => Change {
  const cells: Cell[] = fields.map(() => null);
  return (change) => {
    // A cell that does not fit throws before any array has a part of its row.
    for (let index = 0; index < fields.length; index++) {
      const { uncheckedAt, text } = fields[index] as Field;
      cells[index] =
        uncheckedAt === undefined ? text(change) : ((change.values[uncheckedAt] ?? null) as Cell);
    }
    for (let index = 0; index < arrays.length; index++)
      (arrays[index] as ArrayWriter).add(cells[index] as Cell);
    return change;
  };
}
