import { at } from '../../core/collections.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import type { Scanning } from '../sql/dialect.ts';
import { storedText } from '../sql/read-values.ts';
import type { TableColumn } from '../sql/table.ts';
import type { Client } from './client.ts';
import { canonical, literal, selection } from './spelling.ts';
import { quoteName } from './table.ts';

export function mysqlScanning(client: Client): Scanning {
  return {
    rows: (statement) => client.rows(statement),
    selection,
    literal,
    beyond,
    placeOf: (keys, cells) =>
      placeOf(keys.map((column, index) => [column, canonical(column, cells[index] ?? null)])),
    text: (column, cell, time) => umsText(column, canonical(column, cell), time),
  };
}

/** In order of the columns' names, since a shape has its keys in the order of its columns. */
export function placeOf(key: readonly (readonly [TableColumn, string | null])[]): string {
  return JSON.stringify(
    key.toSorted(([left], [right]) => (left.name < right.name ? -1 : 1)).map(([, cell]) => cell),
  );
}

export function umsText(column: TableColumn, text: string | null, time: TimeSettings): string | null {
  if (text !== null && column.baseType === 'bytea') return Buffer.from(text, 'hex').toString('base64');
  return storedText(column, text, time);
}

/** Spelt out, because MySQL uses no index for a comparison of tuples. */
function beyond(columns: readonly TableColumn[], relation: '>' | '<=', cells: readonly string[]): string {
  const compared = (index: number, operator: string): string =>
    `${quoteName(at(columns, index).name)} ${operator} ${sortingLiteral(at(columns, index), at(cells, index))}`;
  const cases = columns.map((_, index) => {
    const equal = columns.slice(0, index).map((_, earlier) => compared(earlier, '='));
    return [...equal, compared(index, index === columns.length - 1 ? relation : relation.charAt(0))].join(
      ' and ',
    );
  });
  return `((${cases.join(') or (')}))`;
}

/** An enum sorts by the numbers of its labels, but is compared with text as text. */
function sortingLiteral(column: TableColumn, cell: string): string {
  if (column.castType !== 'enum') return literal(column, cell);
  const labels = [...column.declaredType.matchAll(/'((?:[^']|'')*)'/g)].map(([, label = '']) =>
    label.replaceAll("''", "'"),
  );
  return String(labels.indexOf(cell) + 1);
}
