import type { DecimalBounds } from '../../core/values/types.ts';
import type { Capacity, TableColumn } from '../sql/table.ts';

export const MAX_DIGITS = 38;
/** Of a `varchar2` or a text parameter, unless the database has extended strings. */
export const MAX_TEXT_BYTES = 4000;

const BASE_TYPES: readonly [RegExp, string][] = [
  [/^number/, 'numeric'],
  [/^float/, 'decfloat'],
  [/^binary_float/, 'float4'],
  [/^binary_double/, 'float8'],
  [/^timestamp.*zone$/, 'timestamptz'],
  // An Oracle date has a time of day, in whole seconds.
  [/^(date|timestamp)/, 'timestamp'],
  [/^(raw|blob)/, 'bytea'],
  [/^n?(varchar2|char|clob)/, 'text'],
];

/** `castType` is Oracle's own name for the type, and `modifier` the first number after it. */
export function describeType(
  declaredType: string,
): Pick<TableColumn, 'baseType' | 'castType' | 'declaredType' | 'modifier'> {
  const [, castType = '', size = 0] = /^(\w+)(?:\((\d+))?/.exec(declaredType) ?? [];
  const baseType = BASE_TYPES.find(([names]) => names.test(declaredType))?.[1] ?? 'unsupported';
  return { baseType, castType, declaredType, modifier: Number(size) };
}

export function boundsOf({ declaredType }: TableColumn): DecimalBounds | undefined {
  const [, precision, scale = 0] = /^number\((\d+)(?:,(-?\d+))?/.exec(declaredType) ?? [];
  return precision ? { precision: Number(precision), scale: Number(scale) } : undefined;
}

export function capacityOf(column: TableColumn): Capacity | undefined {
  const bounds = boundsOf(column);
  if (bounds) return bounds.scale < 0 ? undefined : { kind: 'decimal', ...bounds };
  return column.castType === 'varchar2' ? { kind: 'text', length: column.modifier } : undefined;
}

export function widened(column: TableColumn, wanted: Capacity): TableColumn | undefined {
  if (wanted.kind === 'decimal' && wanted.precision <= MAX_DIGITS)
    return { ...column, ...describeType(`number(${wanted.precision},${wanted.scale})`) };
  if (wanted.kind !== 'text' || wanted.length > MAX_TEXT_BYTES) return undefined;
  // Doubling keeps the alterations few.
  const length = Math.min(2 ** Math.ceil(Math.log2(wanted.length)), MAX_TEXT_BYTES);
  return { ...column, ...describeType(`varchar2(${length} char)`) };
}
