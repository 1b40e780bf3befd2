import { valueText } from '../../core/values/text.ts';
import { type DataType, isTemporal } from '../../core/values/types.ts';
import type { Wanted } from '../../formats/untyped.ts';
import {
  type CellOptions,
  type CellWriter,
  type Fit,
  floatingWriter,
  integerWriter,
  misfit,
  numericWriter,
  requireWellFormed,
  temporalWriter,
  tooLong,
  usuallyWanted,
  wouldRound,
} from '../sql/cells.ts';
import type { Capacity, TableColumn } from '../sql/table.ts';

const INTEGER_BITS = new Map([
  ['int2', 16],
  ['int4', 32],
  ['int8', 64],
]);

const MAX_BYTES = new Map([
  ['name', 63],
  ['char', 1],
]);

/** The catalog adds this to lengths and to packed precisions. */
const MODIFIER_OFFSET = 4;

export function cellWriter(type: DataType, column: TableColumn, options: CellOptions): CellWriter {
  const fit = { type, column, ...options };
  const bits = INTEGER_BITS.get(column.baseType);
  if (bits) return integerWriter(fit, bits);
  switch (column.baseType) {
    case 'numeric':
    case 'money':
      return numericWriter(fit, numericBounds(column));
    case 'float4':
    case 'float8':
      return floatingWriter(fit);
    case 'date':
    case 'timestamp':
    case 'timestamptz':
      return type.kind === 'string' ? orInfinity(temporalWriter(fit)) : temporalWriter(fit);
    case 'bytea':
      return (value) =>
        `\\x${(Buffer.isBuffer(value) ? value : Buffer.from(valueText(value, type))).toString('hex')}`;
    default:
      return textWriter(fit);
  }
}

function orInfinity(write: CellWriter): CellWriter {
  return (value) => (value === 'infinity' || value === '-infinity' ? value : write(value));
}

export function wantedBy(column: TableColumn): Wanted {
  const { baseType, modifier } = column;
  const digits = modifier < 0 ? undefined : modifier;
  if (baseType === 'time') return { kind: 'time', digits };
  if (baseType === 'interval') return { kind: 'interval' };
  if (baseType === 'bit' || baseType === 'varbit')
    return { kind: 'bits', digits: baseType === 'bit' ? digits : undefined };
  return usuallyWanted(
    baseType === 'money' ? { ...column, baseType: 'numeric' } : column,
    numericBounds(column)?.scale,
  );
}

/** The catalog names an array's type by its element's, after an underscore. */
export function elementOf(column: TableColumn): TableColumn | undefined {
  return column.castType.endsWith('[]')
    ? { ...column, baseType: column.baseType.slice(1), ...column.element, castType: '' }
    : undefined;
}

function numericBounds({
  baseType,
  modifier,
}: TableColumn): { precision: number; scale: number } | undefined {
  if (baseType === 'money') return { precision: 19, scale: 2 };
  if (modifier < 0) return undefined;
  const packed = modifier - MODIFIER_OFFSET;
  // The scale is the low eleven bits, and is signed from Postgres 15 on.
  return { precision: packed >> 16, scale: ((packed & 0x7ff) ^ 0x400) - 0x400 };
}

/** Finds a fraction that a column of times, or an array of numbers or times, has too few places for. */
function excessFraction(column: TableColumn): RegExp | undefined {
  if (/^_?(time|timetz|timestamp|timestamptz|interval)$/.test(column.baseType)) {
    return new RegExp(`\\.\\d{${Math.min(column.modifier & 0xffff, 6)},}[1-9]`);
  }
  const bounds = column.baseType === '_numeric' ? numericBounds(column) : undefined;
  return bounds && new RegExp(`\\.\\d{${Math.max(bounds.scale, 0)},}[1-9]`);
}

function textWriter(fit: Fit): CellWriter {
  const { type, column } = fit;
  const hasLength = ['varchar', 'bpchar'].includes(column.baseType) && column.modifier >= 0;
  const maxLength = hasLength ? column.modifier - MODIFIER_OFFSET : Number.POSITIVE_INFINITY;
  const maxBytes = MAX_BYTES.get(column.baseType);
  const excess = fit.mayRound ? undefined : excessFraction(column);
  const losesDate = !fit.mayRound && isTemporal(type) && /^time(tz)?$/.test(column.baseType);
  return (value) => {
    const text = valueText(value, type);
    if (losesDate || excess?.test(text)) throw wouldRound(fit);
    if (text.includes('\0')) {
      const fix = 'Remove it in a SQL step, or use a bytea column.';
      throw misfit(column, 'NUL_IN_TEXT', `is given a NUL character, which Postgres cannot store. ${fix}`);
    }
    requireWellFormed(text, column);
    if (
      (text.length > maxLength && [...text].length > maxLength) ||
      (maxBytes && Buffer.byteLength(text) > maxBytes)
    ) {
      throw tooLong(column);
    }
    return text;
  };
}

export function capacityOf(column: TableColumn): Capacity | undefined {
  const { baseType, modifier, declaredType } = column;
  if (declaredType === 'real') return { kind: 'float', bits: 32 };
  // A domain has rules of its own, which a change of type would drop.
  if (!/^(smallint|integer|numeric\(.*|character varying\(.*)$/.test(declaredType)) return undefined;
  if (baseType === 'varchar') return { kind: 'text', length: modifier - MODIFIER_OFFSET };
  const [bits, bounds] = [INTEGER_BITS.get(baseType), numericBounds(column)];
  return bits ? { kind: 'integer', bits } : bounds && { kind: 'decimal', ...bounds };
}

export function widened(column: TableColumn, wanted: Capacity): TableColumn | undefined {
  if (wanted.kind === 'integer')
    return { ...column, baseType: 'int8', castType: 'bigint', declaredType: 'bigint' };
  if (wanted.kind === 'float')
    return { ...column, baseType: 'float8', castType: 'double precision', declaredType: 'double precision' };
  if (wanted.kind === 'text') return { ...column, modifier: -1, declaredType: 'character varying' };
  return { ...column, modifier: -1, declaredType: 'numeric' };
}
