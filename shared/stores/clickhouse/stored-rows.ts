import { at } from '../../core/collections.ts';
import { Misfit } from '../../core/errors.ts';
import { ACTIVE_FIELD, OPERATION_FIELD } from '../../core/row.ts';
import { inPortions } from '../portions.ts';
import type { CompareOptions, Comparison } from '../sink.ts';
import { type FilledColumn, versionIndex, type WritableColumn } from './layout.ts';
import { quotedName } from './quoting.ts';
import { readSettings } from './replicas.ts';
import { type Cells, readRows } from './row-binary.ts';
import type { Execute, Table } from './table.ts';

/** Well within the server's default limits on a query's text and its syntax tree. */
const MAX_LIST_BYTES = 150_000;
const MAX_LIST_VALUES = 2000;

/** The stored row of each of these rows' keys, in the filled columns and then the others. */
export async function readStored(
  execute: Execute,
  table: Table,
  filled: readonly FilledColumn[],
  rows: readonly Cells[],
  others: readonly WritableColumn[] = [],
): Promise<(Cells | undefined)[]> {
  const keys = inKeyOrder(filled);
  const tupleOf = (row: Cells): string => keyTuple(filled, row);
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
       where (${keys.map(([, { name }]) => quotedName(name))}) in (${list}) ${readSettings(table)} format RowBinary`,
    );
    for (const row of readRows(columns, reply)) found.set(tupleOf(row), row);
  }
  return tuples.map((tuple) => found.get(tuple));
}

/** By name, so that a row has the same tuple in every shape. */
export function inKeyOrder(columns: readonly FilledColumn[]): [number, FilledColumn][] {
  return [...columns.entries()]
    .filter(([, { isKey }]) => isKey)
    .sort(([, left], [, right]) => (left.name < right.name ? -1 : 1));
}

export function keyTuple(columns: readonly FilledColumn[], row: Cells): string {
  return `(${inKeyOrder(columns).map(([index, column]) => literal(column, at(row, index)))})`;
}

function literal({ name, typeName, codec }: WritableColumn, bytes: Buffer | null): string {
  if (bytes && codec.literal) return codec.literal(bytes);
  throw new Misfit(
    'WRONG_TYPE',
    `Key "${name}" is ${typeName}, by which the sink cannot find a row exactly. Use an integer, a Decimal or a String.`,
  );
}

export function versionOf(columns: readonly FilledColumn[], row: Cells): bigint {
  const index = versionIndex(columns);
  return BigInt(at(columns, index).codec.text(row[index] as Buffer, { kind: 'long' }));
}

export function comparison(
  columns: readonly FilledColumn[],
  row: Cells,
  stored: Cells,
  unstored: readonly string[],
  options: CompareOptions = {},
): Comparison {
  const values = Object.fromEntries(
    columns.map(({ source, codec }, index) => {
      const bytes = stored[index];
      return [source.name, bytes ? codec.text(bytes, source.type) : null];
    }),
  );
  const differing = columns.filter(({ source, codec }, index) => {
    const [sent, kept] = [row[index], stored[index]];
    const isSame = sent && kept ? sent.equals(kept) || codec.isSame?.(sent, kept) : sent === kept;
    return source.name !== OPERATION_FIELD && !isSame;
  });
  return {
    kind: 'stored',
    version: versionOf(columns, stored),
    isLive: ['1', 'true'].includes(values[ACTIVE_FIELD] ?? ''),
    differing: [...differing.map(({ source }) => source.name), ...unstored],
    ...(options.withValues && { values }),
    ...(options.withPlace && { place: keyTuple(columns, stored) }),
  };
}
