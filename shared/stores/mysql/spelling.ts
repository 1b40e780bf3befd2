import { escape as quoteText } from 'mysql2';
import { shortestFloat } from '../../core/values/text.ts';
import { isExactNumber, type TableColumn } from '../sql/table.ts';
import { quoteName } from './table.ts';

/** How a cell is written in a statement, and read back for comparing. */

/** Numbers have no quotes, because MySQL may compare a number with text as two doubles. */
export function literal(column: TableColumn, cell: string | null): string {
  if (cell === null) return 'null';
  if (column.baseType === 'bytea') return `x'${cell}'`;
  // A float is compared as a double, and the double 1.1 is not the float 1.1.
  if (column.baseType === 'float4') return quoteText(String(Math.fround(Number(cell))));
  return isExactNumber(column) ? cell : quoteText(cell);
}

/** Reads a column in the spelling of its cells. A float would otherwise be cut to six digits. */
export function selection({ name, baseType, castType }: TableColumn): string {
  if (baseType === 'bytea') return `hex(${quoteName(name)})`;
  const widening = baseType === 'float4' ? ' + 0e0' : castType === 'bit' ? ' + 0' : '';
  return `cast(${quoteName(name)}${widening} as char)`;
}

/** One spelling for each value, so that a cell and a stored value are equal only if they are the same. */
export function canonical({ baseType, castType }: TableColumn, text: string | null): string | null {
  if (text === null) return null;
  if (baseType === 'float4') return String(shortestFloat(Math.fround(Number(text))));
  if (baseType === 'float8') return String(Number(text));
  if (baseType === 'int8') return text.startsWith('0') ? text.replace(/^0+(?=\d)/, '') : text;
  if (baseType !== 'numeric' && !baseType.startsWith('timestamp') && castType !== 'time') return text;
  return (text.includes('.') ? text.replace(/\.?0*$/, '') : text).replace(/^0+(?=\d+(\.|$))/, '');
}
