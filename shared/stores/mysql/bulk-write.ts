import type { Change, Shape } from '../../core/changes/change.ts';
import { isStale } from '../../core/changes/newest.ts';
import { isPartialUpdate } from '../../core/changes/partial-rows.ts';
import type { Outage, RowError } from '../../core/errors.ts';
import { inPortions } from '../portions.ts';
import type { Layout, Older } from '../sql/dialect.ts';
import { refusingNull, unfilledColumns } from '../sql/layout.ts';
import { type EncodedRow, RowWriter } from '../sql/row-writer.ts';
import type { TableColumn } from '../sql/table.ts';
import type { Client } from './client.ts';
import {
  BAD_VALUE,
  dependsOnNeighbours,
  isCausedByRows,
  isDuplicate,
  keyCollision,
  rowFailure,
  type ServerError,
} from './errors.ts';
import { literal } from './spelling.ts';
import { keyCases, keyCondition, readStored, type Stored, stateOf } from './stored-rows.ts';
import { quoteName } from './table.ts';

export type Action =
  | { readonly kind: 'insert' | 'remove' }
  | { readonly kind: 'upsert'; readonly older: Older; readonly shape: Shape };

/** A `case` is searched from its start for each row, so an update is kept short. */
const ROWS_PER_UPDATE = 50;
const ROWS_PER_STATEMENT = 1000;
/** Well below the usual max_allowed_packet of 16 MB. */
const CHARACTERS_PER_STATEMENT = 1_000_000;

/** What a deleted row that never had values holds in a NOT NULL column. */
const BLANKS: readonly [RegExp, string][] = [
  [/(int|bit|year|decimal|float|double|^time)$/, '0'],
  [/(char|text|binary|blob|set)$/, "''"],
  [/^(date|datetime|timestamp)$/, "'1970-01-02'"],
  [/^json$/, "'{}'"],
  [/^enum$/, '1'],
];

/**
 * Locks the stored rows, updates those that are older, and inserts the rest. "on duplicate key update" would
 * update whichever row collides, be it on a second unique index or by a collation that ignores case.
 */
export class BulkWrite extends RowWriter<ServerError> {
  readonly #client: Client;
  readonly #layout: Layout;
  readonly #action: Action;

  constructor(client: Client, layout: Layout, action: Action) {
    // MySQL turns a null into the next id or the present time, in some NOT NULL columns.
    super(layout.fields.map(refusingNull));
    this.#client = client;
    this.#layout = layout;
    this.#action = action;
  }

  protected override async write(changes: readonly Change[]): Promise<ServerError | undefined> {
    const rows = this.encodeAsText(changes);
    if (rows.length === 0) return undefined;
    await this.#client.run('savepoint attempt');
    try {
      const action = this.#action;
      if (action.kind === 'upsert') await this.#upsert(rows, action.older, action.shape);
      else if (action.kind === 'insert') await this.#insert(rows, []);
      else await this.#remove(rows);
      return undefined;
    } catch (error) {
      if (!isCausedByRows(error)) throw error;
      await this.#client.run('rollback to attempt');
      return error;
    }
  }

  protected override dependsOnNeighbours(error: ServerError): boolean {
    return dependsOnNeighbours(error);
  }

  protected override async failure(
    error: ServerError,
    change: Change,
    { keyOnly }: Shape,
  ): Promise<RowError | Outage> {
    if (isDuplicate(error) && (await this.#isTakenForAnother(change))) return keyCollision(error);
    return rowFailure(error, this.#layout.fields, keyOnly);
  }

  /** Whether the server finds a row by this key, though none has the very same one. */
  async #isTakenForAnother(change: Change): Promise<boolean> {
    if (this.#action.kind !== 'upsert') return false;
    const { table, fields } = this.#layout;
    const rows = this.encodeAsText([change]);
    const found = await this.#client.rows(
      `select 1 from ${table.sqlName} where ${keyCondition(fields, rows)}`,
    );
    return found.length > 0 && (await readStored(this.#client, this.#layout, rows, 'lock')).size === 0;
  }

  async #upsert(rows: readonly EncodedRow[], older: Older, shape: Shape): Promise<void> {
    const { table, fields } = this.#layout;
    const stored = await readStored(this.#client, this.#layout, rows, 'lock');
    const wins = (row: EncodedRow): boolean => {
      const own = stored.get(row);
      if (!own) return !isPartialUpdate(shape);
      return !isStale(stateOf(own).version, row.change.version, older === '<=');
    };
    const winners = new Set(rows.filter(wins));
    for (const chunk of inStatements(
      [...stored.keys()].filter((row) => winners.has(row)),
      ROWS_PER_UPDATE,
    ))
      await this.#update(chunk, stored);
    await this.#insert(
      [...winners].filter((row) => !stored.has(row)),
      shape.keyOnly ? unfilledColumns(table, fields) : [],
    );
    for (const row of rows) if (!winners.has(row)) this.stale.add(row.change);
  }

  async #update(rows: readonly EncodedRow[], stored: ReadonlyMap<EncodedRow, Stored>): Promise<void> {
    const { table, fields } = this.#layout;
    const { subject, testOf } = keyCases(fields);
    const all = rows.map((row) => ({ row, test: testOf(row) }));
    const deleted = all.filter(({ row }) => stateOf(stored.get(row) as Stored).active === '0');
    const assignments = fields.flatMap(({ column, isKey, isFixed }, index) => {
      if (isKey) return [];
      let cases = '';
      for (const { row, test } of isFixed ? deleted : all)
        cases += test + literal(column, row.cells[index] ?? null);
      const name = quoteName(column.name);
      return cases === '' ? [] : `${name} = case ${subject}${cases} ${isFixed ? `else ${name}` : ''} end`;
    });
    if (assignments.length > 0)
      await this.#runExactly(
        `update ${table.sqlName} set ${assignments} where ${keyCondition(fields, rows)}`,
      );
  }

  async #insert(rows: readonly EncodedRow[], unfilled: readonly TableColumn[]): Promise<void> {
    const { table, fields } = this.#layout;
    const names = [...fields.map(({ column }) => column), ...unfilled].map(({ name }) => quoteName(name));
    const blanks = unfilled.map(
      ({ castType }) => BLANKS.find(([types]) => types.test(castType))?.[1] ?? 'default',
    );
    const tuple = ({ cells }: EncodedRow): string =>
      `(${[...fields.map(({ column }, index) => literal(column, cells[index] ?? null)), ...blanks]})`;
    for (const chunk of inStatements(rows, ROWS_PER_STATEMENT))
      await this.#runExactly(`insert into ${table.sqlName} (${names}) values ${chunk.map(tuple)}`);
  }

  async #remove(rows: readonly EncodedRow[]): Promise<void> {
    const { table, fields } = this.#layout;
    const stored = await readStored(this.#client, this.#layout, rows, 'lock');
    for (const chunk of inStatements([...stored.keys()], ROWS_PER_STATEMENT))
      await this.#client.run(`delete from ${table.sqlName} where ${keyCondition(fields, chunk)}`);
  }

  /** Some changes to a value, such as cutting spaces off a full text column, get only a note. */
  async #runExactly(statement: string): Promise<void> {
    if ((await this.#client.run(statement)) === 0) return;
    const warnings = await this.#client.rows<[string, number, string]>('show warnings');
    const warning = warnings.find(([, code]) => BAD_VALUE.includes(Number(code)));
    if (warning) throw Object.assign(new Error(warning[2]), { errno: Number(warning[1]), sqlState: '01000' });
  }
}

function inStatements(rows: readonly EncodedRow[], maxRows: number): EncodedRow[][] {
  return inPortions(rows, {
    maxItems: maxRows,
    maxSize: CHARACTERS_PER_STATEMENT,
    sizeOf: ({ cells }) => cells.reduce((sum, cell) => sum + (cell?.length ?? 0), 0),
  });
}
