import type { Decimal } from './decimal.ts';

/**
 * How each type is held in memory. Nothing that could round is a `number` or a `Date`. Dates and
 * datetimes are canonical text, which sorts correctly and reaches a sink without conversion.
 */
export interface ValueOf {
  null: never;
  boolean: boolean;
  byte: number;
  short: number;
  int: number;
  long: bigint;
  float: number;
  double: number;
  decimal: Decimal;
  string: string;
  binary: Buffer;
  /** `YYYY-MM-DD`. */
  date: string;
  /** `YYYY-MM-DD HH:MM:SS.ffffff`, wall-clock time. */
  datetime: string;
  /** JSON text. */
  jsonobject: string;
  jsonarray: string;
}

export type ScalarKind = keyof ValueOf;
/** A list is an array's elements, a struct's fields in order, or a map's `[key, value]` pairs. */
export type Present = ValueOf[ScalarKind] | readonly Value[];
export type Value = Present | null;

export interface DecimalBounds {
  readonly precision: number;
  readonly scale: number;
}

/** A message declares no bounds for its decimals, so each of those values keeps its own scale. */
export interface DecimalType {
  readonly kind: 'decimal';
  readonly bounds?: DecimalBounds;
}

/** Only SQL makes these. They reach a sink as JSON. */
export type NestedType =
  | { readonly kind: 'array'; readonly element: DataType }
  | { readonly kind: 'map'; readonly key: DataType; readonly value: DataType }
  | { readonly kind: 'struct'; readonly fields: readonly Column[] };

export type IntervalField = 'year' | 'month' | 'day' | 'hour' | 'minute' | 'second';

/** It exists only inside a SQL step, and leaves it as text. See `sql/types/intervals.ts`. */
export interface IntervalType {
  readonly kind: 'interval';
  readonly fields?: readonly [first: IntervalField, last: IntervalField];
}

export interface DatetimeType {
  readonly kind: 'datetime';
  /** Inside a SQL step, Spark's `timestamp_ntz`, which takes no notice of time zones. */
  readonly isZoneless?: boolean;
}

export type DataType =
  | { readonly kind: Exclude<ScalarKind, 'decimal' | 'datetime'> }
  | DatetimeType
  | DecimalType
  | IntervalType
  | NestedType;

export interface Column {
  readonly name: string;
  readonly type: DataType;
  /** Its values do not follow from the source row alone, so a replay may give others. */
  readonly isVolatile?: boolean;
  /**
   * The message has no real value for it. `unchanged` is null here, and stays as it is in the sink.
   * A `filler` may be a default that a delete has in place of nothing.
   */
  readonly gap?: 'unchanged' | 'filler';
  /** What the message says of it beyond its type. Only a column that is passed on as it is keeps this. */
  readonly sentAs?: SentAs;
}

/** A type of the source database, by Postgres's name for it. `interval-micros` is an interval as a number. */
export type NativeScalar =
  | 'bool'
  | 'int4'
  | 'int8'
  | 'float4'
  | 'float8'
  | 'numeric'
  | 'text'
  | 'bytea'
  | 'uuid'
  | 'jsonb'
  | 'xml'
  | 'date'
  | 'timestamp'
  | 'timestamptz'
  | 'time'
  | 'timetz'
  | 'interval'
  | 'interval-micros'
  | 'point'
  | `bit(${number})`;

/**
 * The message gives no type, and its producer encodes some types as others. Kafka Connect sends dates and times as
 * numbers, and decimals and bytes in Base64. Other producers send only bytes that way.
 */
export type Untyped = 'untyped-connect' | 'untyped-connect-mysql' | 'untyped-base64';

export type SentAs = NativeScalar | `${NativeScalar}[]` | Untyped;

export function isUntyped(sentAs: SentAs | undefined): sentAs is Untyped {
  return sentAs?.startsWith('untyped') ?? false;
}

/** The engine has no infinite date, so a message that has one gives its column as the text `infinity` or `-infinity`. */
export function isInfinite({ type, sentAs }: Column): boolean {
  return type.kind === 'string' && (sentAs === 'date' || sentAs === 'timestamp' || sentAs === 'timestamptz');
}

/** The column as other messages have it. */
export function asFinite(column: Column): Column {
  return isInfinite(column)
    ? { ...column, type: { kind: column.sentAs === 'date' ? 'date' : 'datetime' } }
    : column;
}

export type IntegerKind = 'byte' | 'short' | 'int' | 'long';

export const INTEGER_BITS: Readonly<Record<IntegerKind, number>> = { byte: 8, short: 16, int: 32, long: 64 };

export function isInteger(type: DataType): type is { kind: IntegerKind } {
  return type.kind in INTEGER_BITS;
}

export function isFloating(type: DataType): boolean {
  return type.kind === 'float' || type.kind === 'double';
}

export function isNumeric(type: DataType): boolean {
  return isInteger(type) || isFloating(type) || type.kind === 'decimal';
}

export function isTemporal(type: DataType): boolean {
  return type.kind === 'date' || type.kind === 'datetime';
}

export function isNested(type: DataType): type is NestedType {
  return type.kind === 'array' || type.kind === 'map' || type.kind === 'struct';
}

export function isText({ kind }: DataType): boolean {
  return kind === 'string' || kind === 'jsonobject' || kind === 'jsonarray';
}

export function typeName(type: DataType): string {
  if (type.kind === 'array') return `array<${typeName(type.element)}>`;
  if (type.kind === 'map') return `map<${typeName(type.key)},${typeName(type.value)}>`;
  if (type.kind === 'struct') {
    return `struct<${type.fields.map((field) => `${field.name}:${typeName(field.type)}`).join(',')}>`;
  }
  if (type.kind === 'decimal' && type.bounds) return `decimal(${type.bounds.precision},${type.bounds.scale})`;
  if (type.kind === 'interval' && type.fields) return `interval ${[...new Set(type.fields)].join(' to ')}`;
  return type.kind;
}

/** The position of a column, ignoring case, or -1. */
export function columnIndex(columns: readonly { readonly name: string }[], name: string): number {
  const wanted = name.toLowerCase();
  return columns.findIndex((column) => column.name.toLowerCase() === wanted);
}
