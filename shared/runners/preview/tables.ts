import { at, groupBy } from '../../core/collections.ts';
import type { Row } from '../../core/row.ts';
import { valueText } from '../../core/values/text.ts';
import { type Column, typeName, type Value } from '../../core/values/types.ts';
import type { PreviewTable } from './schema.ts';

export type RowSet = readonly [columns: readonly Column[], rows: readonly Row[]];

/** Sets of rows with the same columns become one table. */
export function tablesOf(sets: readonly RowSet[], maxRows: number): PreviewTable[] {
  const alike = groupBy(sets, ([columns]) => JSON.stringify(describe(columns)));
  return [...alike.values()].map((group) => {
    const [columns] = at(group, 0);
    const rows = group.flatMap(([, own]) => own);
    return {
      columns: describe(columns),
      rows: rows.slice(0, maxRows).map(({ values }) => cellsOf(values, columns)),
      total: rows.length,
    };
  });
}

export function cellsOf(values: readonly Value[], columns: readonly Column[]): (string | null)[] {
  return columns.map(({ type }, index) => {
    const value = values[index] ?? null;
    return value === null ? null : valueText(value, type);
  });
}

function describe(columns: readonly Column[]): PreviewTable['columns'] {
  return columns.map(({ name, type }) => ({ name, type: typeName(type) }));
}
