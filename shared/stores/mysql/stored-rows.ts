import { at, chunks } from '../../core/collections.ts';
import type { Field, Layout } from '../sql/dialect.ts';
import type { EncodedRow } from '../sql/row-writer.ts';
import type { Client } from './client.ts';
import { canonical, literal, selection } from './spelling.ts';
import { quoteName } from './table.ts';

export type Stored = ReadonlyMap<Field, string | null>;

const KEYS_PER_READ = 500;

export function keyCondition(fields: readonly Field[], rows: readonly EncodedRow[]): string {
  const keys = fields.flatMap(({ isKey, column }, index) => (isKey ? { column, index } : []));
  const cell = ({ cells }: EncodedRow, { column, index }: (typeof keys)[number]): string =>
    literal(column, cells[index] ?? null);
  const first = at(keys, 0);
  if (keys.length === 1) return `${quoteName(first.column.name)} in (${rows.map((row) => cell(row, first))})`;
  // A list of tuples does not always use the index, and would then wait for every locked row.
  return rows
    .map((row) => `(${keys.map((key) => `${quoteName(key.column.name)} = ${cell(row, key)}`).join(' and ')})`)
    .join(' or ');
}

/** The stored row of each key. The server finds candidates by its collation, but only the very same key counts. */
export async function readStored(
  client: Client,
  { table, fields }: Layout,
  rows: readonly EncodedRow[],
  purpose: 'lock' | 'compare',
): Promise<Map<EncodedRow, Stored>> {
  const read = fields.filter(
    (field) => purpose === 'compare' || field.isKey || field.isVersion || field.isActive,
  );
  const keyOf = (own: readonly Field[], cells: readonly (string | null)[]): string =>
    JSON.stringify(
      own.flatMap(({ isKey, column }, index) => (isKey ? canonical(column, cells[index] ?? null) : [])),
    );
  const byKey = new Map<string, Stored>();
  for (const chunk of chunks(rows, KEYS_PER_READ)) {
    const statement = `select ${read.map(({ column }) => selection(column))} from ${table.sqlName} where ${keyCondition(fields, chunk)}`;
    for (const cells of await client.rows(purpose === 'lock' ? `${statement} for update` : statement)) {
      byKey.set(
        keyOf(read, cells),
        new Map(read.map((field, index) => [field, canonical(field.column, cells[index] ?? null)])),
      );
    }
  }
  return new Map(
    rows.flatMap((row) => {
      const stored = byKey.get(keyOf(fields, row.cells));
      return stored ? [[row, stored] as const] : [];
    }),
  );
}

export function stateOf(stored: Stored): { version: bigint | null; active: string | null } {
  const state: ReturnType<typeof stateOf> = { version: null, active: null };
  for (const [field, text] of stored) {
    if (field.isVersion && text !== null) state.version = BigInt(text);
    if (field.isActive) state.active = text;
  }
  return state;
}
