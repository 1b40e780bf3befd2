import { at } from '../../core/collections.ts';
import type { TypedValue } from './avatica.ts';
import type { FittedRow, Layout } from './layout.ts';
import type { Parameters } from './session.ts';
import { quoted, type TableColumn } from './table.ts';
import { isPadded, kindOf, writeValue } from './types.ts';

/** A statement, or a part of one. */
export interface Clause {
  readonly sql: string;
  readonly parameters: Parameters;
}

interface Cell {
  readonly column: TableColumn;
  readonly value: Partial<TypedValue>;
}

/** Rows of one layout have the same text, unless they differ in the nulls that Phoenix cannot take as parameters. */
export function guardedUpsert(layout: Layout, { values }: FittedRow, overwritesEqual: boolean): Clause {
  const cells = layout.fields.map(({ column }, index) => ({
    column,
    value: writeValue(values[index] ?? null, column),
  }));
  // A new row would get spaces or zero bytes in place of the null.
  const inserted = cells.filter(({ column, value }) => !(value.isNull && isPadded(column)));
  const guard = {
    stored: quoted(layout.version.name),
    incoming: at(
      cells,
      cells.findIndex(({ column }) => column === layout.version),
    ).value,
    overwritesEqual,
  };
  const assignments = cells.filter(({ column }) => !column.isKey).map((cell) => assignment(cell, guard));
  const names = inserted.map(({ column }) => quoted(column.name));
  return {
    sql: `UPSERT INTO ${layout.table.sqlName} (${names.join(', ')}) VALUES (${names.map(() => '?').join(', ')}) ON DUPLICATE KEY UPDATE ${assignments.map(({ sql }) => sql).join(', ')}`,
    parameters: [
      ...inserted.map(({ value }) => value),
      ...assignments.flatMap(({ parameters }) => parameters),
    ],
  };
}

/**
 * Phoenix evaluates every assignment against the row as it was, under the row's lock. There is no ELSE,
 * because a null column gives no result there, and Phoenix may then store the bytes of the condition.
 */
function assignment(
  { column, value }: Cell,
  {
    stored,
    incoming,
    overwritesEqual,
  }: { stored: string; incoming: Cell['value']; overwritesEqual: boolean },
): Clause {
  const name = quoted(column.name);
  const [older, notOlder] = overwritesEqual ? ['<=', '>'] : ['<', '>='];
  // A null parameter makes the CASE a DECIMAL, through which a kept 1e300 comes back as 1e44.
  if (value.isNull && kindOf(column) === 'double') {
    const keeps = `${stored} IS NOT NULL AND ${name} IS NOT NULL AND ${stored} ${notOlder} ?`;
    return { sql: `${name} = CASE WHEN ${keeps} THEN ${name} END`, parameters: [incoming] };
  }
  return {
    sql: `${name} = CASE WHEN ${stored} IS NULL OR ${stored} ${older} ? THEN ? WHEN ${name} IS NOT NULL THEN ${name} END`,
    parameters: [incoming, value],
  };
}
