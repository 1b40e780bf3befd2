import oracledb, { type DbType } from 'oracledb';
import { shortestFloat } from '../../core/values/text.ts';
import type { TableColumn } from '../sql/table.ts';
import { type BindValue, sizeOf } from './client.ts';

/** Against a `varchar2` parameter, a padded `char` would never match. */
const BIND_TYPES: Readonly<Record<string, DbType>> = {
  binary_float: oracledb.DB_TYPE_BINARY_FLOAT,
  binary_double: oracledb.DB_TYPE_BINARY_DOUBLE,
  raw: oracledb.DB_TYPE_RAW,
  blob: oracledb.DB_TYPE_RAW,
  char: oracledb.DB_TYPE_CHAR,
  nchar: oracledb.DB_TYPE_NCHAR,
  nvarchar2: oracledb.DB_TYPE_NVARCHAR,
  nclob: oracledb.DB_TYPE_NVARCHAR,
};
const LOB_TYPES: Readonly<Record<string, DbType>> = {
  blob: oracledb.DB_TYPE_BLOB,
  clob: oracledb.DB_TYPE_CLOB,
  nclob: oracledb.DB_TYPE_NCLOB,
};
/** A LOB parameter costs round trips for each value, so short values go without. */
const MAX_INLINE_BYTES = 2000;

export function bindType(
  { castType }: TableColumn,
  values: readonly BindValue[],
  needsOwnType = false,
): DbType {
  const lob = LOB_TYPES[castType];
  if (lob && (needsOwnType || values.some((value) => sizeOf(value) > MAX_INLINE_BYTES))) return lob;
  return BIND_TYPES[castType] ?? oracledb.DB_TYPE_VARCHAR;
}

export function bindValue({ baseType }: TableColumn, cell: string | null): BindValue {
  if (cell === null) return null;
  if (baseType === 'bytea') return Buffer.from(cell, 'hex');
  if (baseType === 'float4') return Math.fround(Number(cell));
  return baseType === 'float8' ? Number(cell) : cell;
}

export function placeholder({ baseType, castType }: TableColumn, name: string): string {
  if (castType === 'number' || castType === 'float') return `cast(:${name} as number)`;
  if (castType === 'date') return `cast(:${name} as date)`;
  if (baseType === 'timestamptz') return `cast(:${name} as timestamp(6) with time zone)`;
  return baseType === 'timestamp' ? `cast(:${name} as timestamp(6))` : `:${name}`;
}

/** The driver would give a time as a Date, which has no microseconds. */
export function selection(baseType: string, name: string): string {
  if (baseType === 'unsupported') return `case when ${name} is not null then 'unreadable' end`;
  if (!baseType.startsWith('timestamp')) return name;
  const time = baseType === 'timestamptz' ? `${name} at time zone 'UTC'` : `cast(${name} as timestamp(9))`;
  return `to_char(${time}, 'YYYY-MM-DD HH24:MI:SS.FF9')`;
}

/** One spelling for each value, so that a cell and a stored value are equal only if they are the same. */
export function canonical({ baseType, castType }: TableColumn, value: BindValue): string | null {
  if (value === null) return null;
  if (Buffer.isBuffer(value)) return value.toString('base64');
  if (typeof value === 'number')
    return String(baseType === 'float4' ? shortestFloat(Math.fround(value)) : value);
  if (baseType === 'text') return castType.endsWith('char') ? value.replace(/ +$/, '') : value;
  return withoutTrailingZeros(value.replace(/\+00:00$/, '').replace(/^(-?)\./, '$10.'));
}

export function withoutTrailingZeros(text: string): string {
  return /\.\d*$/.test(text) ? text.replace(/\.?0*$/, '') : text;
}
