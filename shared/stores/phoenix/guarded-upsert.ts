import { at } from '../../core/collections.ts';
import type { FittedRow, Layout } from './layout.ts';
import type { Parameters } from './session.ts';
import { quoted } from './table.ts';
import { writeValue } from './types.ts';

/**
 * Phoenix evaluates every assignment against the row as it was, under the row's lock. There is no ELSE,
 * because a null column gives no result there, and Phoenix may then store the bytes of the condition.
 */
export function upsertStatement({ table, fields, version }: Layout, overwritesEqual: boolean): string {
  const stored = quoted(version.name);
  const isOlder = `${stored} IS NULL OR ${stored} ${overwritesEqual ? '<=' : '<'} ?`;
  const assignments = fields
    .filter(({ column }) => !column.isKey)
    .map(({ column }) => quoted(column.name))
    .map((name) => `${name} = CASE WHEN ${isOlder} THEN ? WHEN ${name} IS NOT NULL THEN ${name} END`);
  const names = fields.map(({ column }) => quoted(column.name));
  return `UPSERT INTO ${table.sqlName} (${names.join(', ')}) VALUES (${names.map(() => '?').join(', ')}) ON DUPLICATE KEY UPDATE ${assignments.join(', ')}`;
}

export function upsertParameters({ fields, version }: Layout, { values }: FittedRow): Parameters {
  const cells = fields.map(({ column }, index) => writeValue(values[index] ?? null, column));
  const incoming = at(
    cells,
    fields.findIndex(({ column }) => column === version),
  );
  return [
    ...cells,
    ...cells.flatMap((cell, index) => (at(fields, index).column.isKey ? [] : [incoming, cell])),
  ];
}
