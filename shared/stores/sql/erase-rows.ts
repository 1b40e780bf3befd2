import { at, chunks } from '../../core/collections.ts';
import { encodeEach } from '../row-errors.ts';
import type { Rows, Scanning } from './dialect.ts';
import { fieldFor, findColumn, type Rules } from './layout.ts';
import type { Table } from './table.ts';

const KEYS_PER_STATEMENT = 500;

/** The conditions for the rows that have these changes' keys, which may be any columns. Undefined if the table lacks one. */
export function keyConditions(
  scanning: Scanning,
  table: Table,
  rules: Rules,
  { shape, changes }: Rows,
): string[] | undefined {
  const sources = shape.keys.map((index) => at(shape.columns, index));
  if (!sources.every((source) => findColumn(table, source, rules))) return undefined;
  const fields = sources.map((source) => fieldFor(source, shape, table, { ...rules, isUpsert: true }));
  // No row has a value that its column cannot hold.
  const { encoded } = encodeEach(changes, (change) =>
    fields.map(
      ({ column, text }) =>
        `${rules.dialect.quoteName(column.name)} = ${scanning.literal(column, text(change) ?? '')}`,
    ),
  );
  return chunks(encoded, KEYS_PER_STATEMENT).map((some) =>
    some.map((parts) => `(${parts.join(' and ')})`).join(' or '),
  );
}
