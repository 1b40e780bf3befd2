import { at } from '../../core/collections.ts';
import { Misfit } from '../../core/errors.ts';
import { inPortions } from '../portions.ts';
import type { FilledColumn, WritableColumn } from './layout.ts';
import { quotedName } from './quoting.ts';
import { type Cells, readRows } from './row-binary.ts';
import type { Execute, Table } from './table.ts';

/** Well within the server's default limits on a query's text and its syntax tree. */
const MAX_LIST_BYTES = 150_000;
const MAX_LIST_VALUES = 2000;

/** The stored row of each of these rows' keys, in the filled columns and then the others. */
export async function readStored(
  execute: Execute,
  table: Table,
  {
    filled,
    others,
  }: { readonly filled: readonly FilledColumn[]; readonly others: readonly WritableColumn[] },
  rows: readonly Cells[],
): Promise<(Cells | undefined)[]> {
  const keys = [...filled.entries()].filter(([, { isKey }]) => isKey);
  const tupleOf = (row: Cells): string =>
    `(${keys.map(([index, column]) => literal(column, at(row, index)))})`;
  const columns = [...filled, ...others];
  const tuples = rows.map(tupleOf);
  const found = new Map<string, Cells>();
  const lists = inPortions(tuples, {
    maxItems: MAX_LIST_VALUES / keys.length,
    maxSize: MAX_LIST_BYTES,
    sizeOf: (tuple) => tuple.length + 1,
  });
  for (const list of lists) {
    const reply = await execute(
      `select ${columns.map(({ name }) => quotedName(name))} from ${quotedName(table.name)} final
       where (${keys.map(([, { name }]) => quotedName(name))}) in (${list}) format RowBinary`,
    );
    for (const row of readRows(columns, reply)) found.set(tupleOf(row), row);
  }
  return tuples.map((tuple) => found.get(tuple));
}

function literal({ name, typeName, codec }: WritableColumn, bytes: Buffer | null): string {
  if (bytes && codec.literal) return codec.literal(bytes);
  throw new Misfit('WRONG_TYPE', `Key "${name}" is ${typeName}, which is not exact. Use a Decimal.`);
}
