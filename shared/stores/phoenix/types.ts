import { RowError } from '../../core/errors.ts';
import {
  dateOfEpochDays,
  datetimeOfWallSeconds,
  epochDays,
  microOf,
  wallSeconds,
} from '../../core/values/calendar.ts';
import { Decimal } from '../../core/values/decimal.ts';
import type { DataType, Present, ScalarKind, Value } from '../../core/values/types.ts';
import type { TypedValue } from './avatica.ts';

/** Phoenix's types, and their values as Avatica's `TypedValue`. */

export type Kind = Exclude<ScalarKind, 'null' | 'jsonobject' | 'jsonarray'>;

export interface PhoenixColumn {
  readonly name: string;
  readonly typeName: string;
  /** The length of text or bytes, or the precision of a decimal, if it has one. */
  readonly size?: number;
  readonly scale?: number;
  /** Even a cleared cell is filled with padding. */
  readonly padsNull?: boolean;
}

const TYPE_NAMES: Readonly<Record<Kind, string>> = {
  boolean: 'BOOLEAN',
  byte: 'TINYINT',
  short: 'SMALLINT',
  int: 'INTEGER',
  long: 'BIGINT',
  float: 'FLOAT',
  double: 'DOUBLE',
  decimal: 'DECIMAL',
  string: 'VARCHAR',
  binary: 'VARBINARY',
  date: 'DATE',
  datetime: 'TIMESTAMP',
};

const KINDS = new Map<string, Kind>([
  ...Object.entries(TYPE_NAMES).map(([kind, name]) => [name, kind as Kind] as const),
  ['INT', 'int'],
  ['LONG', 'long'],
  ['CHAR', 'string'],
  ['BINARY', 'binary'],
]);

/** Avatica's `Rep`. */
const REP = {
  boolean: 8,
  byte: 9,
  short: 11,
  int: 12,
  long: 13,
  float: 14,
  double: 15,
  datetime: 17,
  date: 18,
  binary: 20,
  string: 21,
  null: 24,
  decimal: 26,
};

export function kindOf({ typeName }: PhoenixColumn): Kind | undefined {
  return KINDS.get(typeName.replace(/^UNSIGNED_/, ''));
}

export function isPadded({ typeName }: PhoenixColumn): boolean {
  return typeName === 'CHAR' || typeName === 'BINARY';
}

export function isTemporal({ rep }: Partial<TypedValue>): boolean {
  return rep === REP.date || rep === REP.datetime;
}

/** JSON and nested values are kept as text. */
export function typeNameFor({ kind }: DataType): string {
  return TYPE_NAMES[kind as Kind] ?? 'VARCHAR';
}

/** The value is already of the column's kind. */
export function writeValue(value: Value, column: PhoenixColumn): Partial<TypedValue> {
  const kind = kindOf(column);
  if (value === null) return { rep: REP.null, isNull: true };
  if (!kind) throw new TypeError(`A ${column.typeName} cannot be sent.`);
  const rep = REP[kind];
  if (kind === 'boolean') return { rep, flag: value as boolean };
  if (kind === 'string' || kind === 'decimal') return { rep, text: String(value) };
  if (kind === 'binary') return { rep, bytes: value as Buffer };
  if (kind === 'double') return { rep, double: value as number };
  return { rep, number: String(wholeNumber(value, kind)) };
}

function wholeNumber(value: Present, kind: Kind): number | bigint {
  if (kind === 'date') return epochDays(String(value));
  if (kind === 'datetime') return wallSeconds(String(value)) * 1000 + microOf(String(value)) / 1000;
  if (kind === 'float') return new Int32Array(Float32Array.of(value as number).buffer)[0] ?? 0;
  return value as number | bigint;
}

/** @throws RowError if the engine has no such value. */
export function readValue(cell: TypedValue | null, column: PhoenixColumn): Value {
  if (cell?.rep === REP.null || cell?.isNull) return null;
  const value = cell ? present(cell, kindOf(column)) : undefined;
  if (value !== undefined) return value;
  throw new RowError(
    'BAD_LOOKUP_VALUE',
    `The value of "${column.name}" (${column.typeName}) cannot be read. Cast it in the lookup.`,
  );
}

/** The server sends a date or a timestamp as a plain number, and a float as a double. */
function present(cell: TypedValue, kind: Kind | undefined): Present | undefined {
  const [{ rep }, number] = [cell, BigInt(cell.number)];
  if (kind === 'float' || kind === 'double') {
    if (rep === REP.float) return new Float32Array(Int32Array.of(Number(number)).buffer)[0];
    return rep === REP.double ? cell.double : undefined;
  }
  if (kind === 'boolean') return rep === REP.boolean ? cell.flag : undefined;
  if (kind === 'string') return rep === REP.string ? cell.text : undefined;
  if (kind === 'binary') return rep === REP.binary ? Buffer.from(cell.bytes) : undefined;
  if (kind === 'decimal') return rep === REP.decimal ? Decimal.parse(cell.text) : undefined;
  if (!kind || ![REP.byte, REP.short, REP.int, REP.long, REP.date, REP.datetime].includes(rep))
    return undefined;
  if (kind === 'date' || kind === 'datetime') return temporal(Number(number), kind);
  return kind === 'long' ? number : Number(number);
}

function temporal(count: number, kind: 'date' | 'datetime'): string | undefined {
  const seconds = kind === 'date' ? count * 86_400 : Math.floor(count / 1000);
  if (seconds < wallSeconds('0001-01-01 00:00:00.000000')) return undefined;
  if (seconds > wallSeconds('9999-12-31 23:59:59.000000')) return undefined;
  return kind === 'date'
    ? dateOfEpochDays(count)
    : datetimeOfWallSeconds(seconds, (count - seconds * 1000) * 1000);
}
