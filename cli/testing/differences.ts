import { groupBy } from '../../shared/core/collections.ts';
import type { JsonObject } from '../../shared/core/values/json.ts';
import { isNumeric } from '../../shared/core/values/types.ts';
import { formatTable } from '../output/table.ts';
import type { Cell, Cells, MemoryTable } from './memory-table.ts';
import { cellIn, comparable } from './plain-rows.ts';

/** How a table's rows differ from those that are wanted. */

type Texts = Readonly<Record<string, string | null>>;
export type Difference = [
  kind: string,
  row: string,
  column: string,
  wanted: string | null,
  found: string | null,
];

const MAX_SHOWN = 30;

/** Compares only these columns. Rows are paired by the table's keys if those are among them, and otherwise as wholes. */
export function differencesIn(
  table: MemoryTable,
  wanted: readonly JsonObject[],
  columns: readonly string[],
): Difference[] {
  const rows = table.liveRows;
  const types = new Map(
    rows.flatMap((cells) =>
      [...cells].flatMap(([name, { text, type }]) => (text === null ? [] : [[name, type] as const])),
    ),
  );
  const known = new Set(rows.flatMap((cells) => [...cells.keys()]));
  const unknown = rows.length > 0 ? columns.filter((name) => !known.has(name)) : [];
  if (unknown.length > 0)
    return unknown.map((name) => ['no such column', '', name, '', [...known].join(', ')]);

  const textsOf = (read: (name: string) => string | null): Texts =>
    Object.fromEntries(columns.map((name) => [name, comparable(read(name), types.get(name))]));
  const keys =
    table.keys.length > 0 && table.keys.every((name) => columns.includes(name)) ? table.keys : columns;
  const labelOf = (row: Texts, names = keys): string =>
    names.map((name) => `${name}=${row[name] ?? 'NULL'}`).join(', ');
  const keyOf = (row: Texts): string => JSON.stringify(keys.map((name) => row[name]));
  const unpaired = groupBy(
    rows.map((cells) => textsOf((name) => cells.get(name)?.text ?? null)),
    keyOf,
  );
  const differences = wanted.flatMap((own): Difference[] => {
    const row = textsOf((name) => cellIn(own, name));
    const found = unpaired.get(keyOf(row))?.shift();
    if (!found) return [['missing', labelOf(row, columns), '', '', '']];
    return columns
      .filter((name) => row[name] !== found[name])
      .map((name) => ['differs', labelOf(row), name, row[name] ?? null, found[name] ?? null]);
  });
  return [
    ...differences,
    ...[...unpaired.values()].flat().map((row): Difference => ['extra', labelOf(row, columns), '', '', '']),
  ];
}

export function differencesText(
  differences: readonly Difference[],
  headings: readonly [wanted: string, found: string] = ['wanted', 'found'],
): string {
  const more = differences.length > MAX_SHOWN ? `\nand ${differences.length - MAX_SHOWN} more` : '';
  return formatTable(['', 'row', 'column', ...headings], differences.slice(0, MAX_SHOWN)) + more;
}

/** The table's rows as a test would list them. A number is written as one only if no reader can round it. */
export function rowsOf(table: MemoryTable, columns: readonly string[]): JsonObject[] {
  const written = ({ text, type }: Cell): unknown => {
    const plain = type.kind === 'datetime' ? comparable(text, type) : text;
    if (plain !== null && type.kind === 'boolean') return plain === 'true';
    return isNumeric(type) && String(Number(plain)) === plain && Number.isFinite(Number(plain))
      ? Number(plain)
      : plain;
  };
  const rowOf = (cells: Cells): JsonObject =>
    Object.fromEntries(
      columns.map((name) => [name, written(cells.get(name) ?? { text: null, type: { kind: 'null' } })]),
    );
  return table.liveRows.map(rowOf);
}
