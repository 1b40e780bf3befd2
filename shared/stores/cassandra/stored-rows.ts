import { at } from '../../core/collections.ts';
import { Misfit } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD } from '../../core/row.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { LISTED_FIELDS, listedRow } from '../documents/listed.ts';
import type { CompareOptions, Comparison, Listing } from '../sink.ts';
import { sameness, storedText } from './codecs.ts';
import { type CassandraConnection, inParallel } from './connection.ts';
import type { ReadyTable } from './evolve.ts';
import { hasSpellings, keyCondition, spellingsOfKey } from './keys.ts';
import type { Field, Layout } from './layout.ts';
import { findColumn, quoted, statementOn, type Table, typeOf } from './table.ts';

const ROWS_PER_PAGE = 5000;
const TWIN_ROWS = new Misfit(
  'TWIN_ROWS',
  'The table has two rows whose decimal keys differ only in trailing zeros. Delete one of them.',
);

/** A change as the driver's values, in the order of its layout. */
export interface Entry {
  readonly version: bigint;
  readonly key: readonly unknown[];
  readonly others: readonly unknown[];
}

/** The driver's values, by the Flow's names for them. */
export type StoredRow = ReadonlyMap<string, unknown>;

export type Selected = Pick<Field, 'name' | 'column' | 'type'>;

/** Reads a table's rows, and says how they stand to changes. */
export class StoredRows {
  readonly #connection: CassandraConnection;
  readonly #ready: ReadyTable;
  readonly #layout: Layout;
  readonly #time: TimeSettings;

  constructor(connection: CassandraConnection, ready: ReadyTable, layout: Layout, time: TimeSettings) {
    this.#connection = connection;
    this.#ready = ready;
    this.#layout = layout;
    this.#time = time;
  }

  async read(entries: readonly Entry[], fields: readonly Selected[]): Promise<(StoredRow | undefined)[]> {
    const [{ stored }, { keys }] = [this.#ready, this.#layout];
    if (!stored) return entries.map(() => undefined);
    const { text, rowOf } = selection(stored, [...keys, ...fields]);
    const query = statementOn(stored, `${text} where ${keyCondition(keys)}`);
    return inParallel(entries, async ({ key }) => {
      const found: Record<string, unknown>[] = [];
      for (const params of spellingsOfKey(keys, key))
        found.push(...(await this.#connection.execute({ query, params }, { isIdempotent: true })).rows);
      const [row, twin] = found;
      if (twin) throw TWIN_ROWS;
      return row && rowOf(row);
    });
  }

  /** The entry under its key as this row spells it. */
  locate(entry: Entry, row: StoredRow): Entry {
    const key = this.#layout.keys.map((part, index) =>
      hasSpellings(part) ? row.get(part.name) : entry.key[index],
    );
    return { ...entry, key };
  }

  compare(row: StoredRow | undefined, entry: Entry, { withValues }: CompareOptions): Comparison {
    if (!row) return { kind: 'absent' };
    const { keys, others } = this.#layout;
    const differs = ({ name, type }: Field, index: number): boolean =>
      sameness(row.get(name), type, this.#time) !== sameness(entry.others[index], type, this.#time);
    const texts = (withValues ? [...keys, ...others] : []).map((field) => [
      field.name.toLowerCase(),
      this.#text(row, field),
    ]);
    return {
      kind: 'stored',
      version: this.versionOf(row),
      isLive: this.isLive(row),
      differing: others.filter(differs).map(({ name }) => name),
      ...(withValues && { values: Object.fromEntries(texts) }),
    };
  }

  versionOf(row: StoredRow): bigint | null {
    return Decimal.parse(this.#systemText(row, ID_FIELD) ?? '')?.toScale(0).unscaled ?? null;
  }

  isLive(row: StoredRow): boolean {
    return !['0', 'false'].includes(this.#systemText(row, ACTIVE_FIELD) ?? '');
  }

  placeOf(key: readonly unknown[]): string {
    return JSON.stringify(
      this.#layout.keys.map(({ type }, index) => sameness(at(key, index), type, this.#time)),
    );
  }

  async list(pageState: string | undefined): Promise<Listing> {
    const [{ stored }, { keys }] = [this.#ready, this.#layout];
    if (!stored) return { rows: [] };
    const system = LISTED_FIELDS.flatMap((name) => {
      const column = findColumn(stored, name);
      return column ? { name, column, type: typeOf(column) } : [];
    });
    const { text, rowOf } = selection(stored, [...keys, ...system]);
    const page = await this.#connection.execute(
      { query: statementOn(stored, text), params: [] },
      { pageState, fetchSize: ROWS_PER_PAGE },
    );
    const rows = page.rows
      .map(rowOf)
      // A partition that has only static cells is listed as a row without clustering columns.
      .filter((row) => this.isLive(row) && keys.every(({ name }) => row.get(name) !== null))
      .flatMap((row) => {
        const texts = new Map(system.map((field) => [field.name, this.#text(row, field)]));
        const place = this.placeOf(keys.map(({ name }) => row.get(name)));
        return listedRow(
          place,
          keys.map((key) => this.#text(row, key) ?? ''),
          (name) => texts.get(name),
          this.#time,
        );
      });
    return { rows, next: page.pageState ?? undefined };
  }

  #text(row: StoredRow, { name, type }: Selected): string | null {
    return storedText(row.get(name), type, this.#time);
  }

  #systemText(row: StoredRow, name: string): string | null {
    const field = this.#layout.others.find((own) => own.name === name);
    return field ? this.#text(row, field) : null;
  }
}

/** It leaves out what `evolve` has yet to add. The driver's rows are objects, which a column such as "get" would break. */
export function selection(
  table: Table,
  fields: readonly Selected[],
): { text: string; rowOf(row: Readonly<Record<string, unknown>>): StoredRow } {
  const present = fields.filter(({ column }) => table.columns.includes(column));
  return {
    text: `select ${present.map(({ column }, index) => `${quoted(column.name)} as c${index}`).join(', ')} from ${table.cqlName}`,
    rowOf: (row) => new Map(present.map(({ name }, index) => [name, row[`c${index}`]])),
  };
}
