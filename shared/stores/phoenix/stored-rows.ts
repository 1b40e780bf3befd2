import { at } from '../../core/collections.ts';
import { canonicalKey, valueText } from '../../core/values/text.ts';
import type { Value } from '../../core/values/types.ts';
import type { Comparison } from '../sink.ts';
import type { FittedRow, Layout } from './layout.ts';
import type { Session } from './session.ts';
import { quoted, type TableColumn } from './table.ts';
import { kindOf, readValue, writeValue } from './types.ts';

export type Stored = ReadonlyMap<TableColumn, Value>;

const MAX_COMBINATIONS = 1000;

/** These columns of the stored row of each row's key, in the rows' order. */
export async function readStored(
  session: Session,
  { table, fields }: Layout,
  wanted: readonly TableColumn[],
  rows: readonly FittedRow[],
): Promise<(Stored | undefined)[]> {
  const keys = table.columns.filter(({ isKey }) => isKey);
  const positions = keys.map((key) => fields.findIndex(({ column }) => column === key));
  const keyOf = ({ values }: FittedRow): Value[] => positions.map((position) => values[position] ?? null);
  const columns = [...new Set([...keys, ...wanted])];
  const found = new Map<string, Stored>();
  for (const lists of keyLists(rows.map(keyOf))) {
    const conditions = lists.map(
      (list, part) => `${quoted(at(keys, part).name)} IN (${list.map(() => '?').join(', ')})`,
    );
    const statement = await session.prepare(
      `SELECT ${columns.map(({ name }) => quoted(name)).join(', ')} FROM ${table.sqlName} WHERE ${conditions.join(' AND ')}`,
    );
    const parameters = lists.flatMap((list, part) => list.map((value) => writeValue(value, at(keys, part))));
    for (const cells of await session.query(statement, parameters)) {
      const stored = new Map(
        columns.map((column, index) => [column, readValue(cells[index] ?? null, column)]),
      );
      found.set(canonicalKey(keys.map((key) => stored.get(key) ?? null)), stored);
    }
  }
  return rows.map((row) => found.get(canonicalKey(keyOf(row))));
}

/**
 * For each read, the values of each part of the key. Phoenix turns such lists into point lookups of all their
 * combinations. A list of tuples would be shorter, but the Query Server may find no types for its parameters.
 */
function* keyLists(keys: readonly (readonly Value[])[]): Generator<Value[][]> {
  let parts: Map<string, Value>[] = [];
  const lists = (): Value[][] => parts.map((part) => [...part.values()]);
  for (const key of keys) {
    const texts = key.map((value) => canonicalKey([value]));
    const sizes = parts.map((part, index) => part.size + Number(!part.has(at(texts, index))));
    if (sizes.reduce((product, size) => product * size, 1) > MAX_COMBINATIONS) {
      yield lists();
      parts = [];
    }
    parts = key.map((value, index) => (parts[index] ?? new Map()).set(at(texts, index), value));
  }
  if (parts.length > 0) yield lists();
}

export function versionOf(stored: Stored | undefined, { version }: Layout): bigint | null {
  const value = stored?.get(version) ?? null;
  return value === null ? null : BigInt(String(value));
}

export function comparison(
  layout: Layout,
  { values }: FittedRow,
  stored: Stored,
  withValues: boolean,
): Comparison {
  const differing = layout.fields
    .filter(
      ({ column }, index) =>
        canonicalKey([stored.get(column) ?? null]) !== canonicalKey([values[index] ?? null]),
    )
    .map(({ column }) => column.name.toLowerCase());
  const texts = [...stored].map(([column, value]) => [
    column.name.toLowerCase(),
    value === null ? null : valueText(value, { kind: kindOf(column) ?? 'string' }),
  ]);
  return {
    kind: 'stored',
    version: versionOf(stored, layout),
    isLive: String(stored.get(layout.active)) === '1',
    differing,
    ...(withValues && { values: Object.fromEntries(texts) }),
  };
}
