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

/** The parts of a `case` that tells rows apart. With a subject, the server has far less to parse and compare. */
export function keyCases(fields: readonly Field[]): { subject: string; testOf(row: EncodedRow): string } {
  const [first, second] = fields.filter(({ isKey }) => isKey);
  if (!first || second) return { subject: '', testOf: (row) => ` when ${keyCondition(fields, [row])} then ` };
  const index = fields.indexOf(first);
  return {
    subject: quoteName(first.column.name),
    testOf: ({ cells }) => ` when ${literal(first.column, cells[index] ?? null)} then `,
  };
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
  const [keyOfRead, keyOfRow] = [keyReader(read), keyReader(fields)];
  const byKey = new Map<string | null, Stored>();
  for (const chunk of chunks(rows, KEYS_PER_READ)) {
    const statement = `select ${read.map(({ column }) => selection(column))} from ${table.sqlName} where ${keyCondition(fields, chunk)}`;
    for (const cells of await client.rows(purpose === 'lock' ? `${statement} for update` : statement)) {
      const stored = new Map<Field, string | null>();
      for (const [index, field] of read.entries())
        stored.set(field, canonical(field.column, cells[index] ?? null));
      byKey.set(keyOfRead(cells), stored);
    }
  }
  const found = new Map<EncodedRow, Stored>();
  for (const row of rows) {
    const stored = byKey.get(keyOfRow(row.cells));
    if (stored) found.set(row, stored);
  }
  return found;
}

function keyReader(fields: readonly Field[]): (cells: readonly (string | null)[]) => string | null {
  const parts = fields.flatMap(({ isKey, column }, index) =>
    isKey ? (cells: readonly (string | null)[]) => canonical(column, cells[index] ?? null) : [],
  );
  return parts.length === 1 ? at(parts, 0) : (cells) => JSON.stringify(parts.map((part) => part(cells)));
}

export function stateOf(stored: Stored): { version: bigint | null; active: string | null } {
  const state: ReturnType<typeof stateOf> = { version: null, active: null };
  for (const [field, text] of stored) {
    if (field.isVersion && text !== null) state.version = BigInt(text);
    if (field.isActive) state.active = text;
  }
  return state;
}
