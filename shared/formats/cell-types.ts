import { RowError } from '../core/errors.ts';
import { dateOfEpochDays, pad } from '../core/values/calendar.ts';
import type { TimeSettings } from '../core/values/datetime.ts';
import { Decimal } from '../core/values/decimal.ts';
import { bigintOf, smallBase64 } from '../core/values/digits.ts';
import { ExactNumber, isNumber, isObject } from '../core/values/json.ts';
import { valueText } from '../core/values/text.ts';
import { TimeZone } from '../core/values/time-zone.ts';
import { isNumeric, isText, type NativeScalar, type SentAs, type Value } from '../core/values/types.ts';
import { cellReader, cellText, UMS_TYPES, type UmsType } from './cells.ts';
import type { SourceColumn } from './decoded.ts';
import { datetimeOfCount, datetimeOfEpoch, EPOCH_UNITS, type EpochUnit } from './unix-time.ts';

/** How a JSON value that is not null becomes a column's value. */
export interface CellType {
  readonly kind: SourceColumn['type']['kind'];
  /** @throws RowError whose message continues the sentence `Field "name" ...`. */
  read(cell: unknown, time: TimeSettings): Value;
  readonly sentAs?: SentAs;
  /** The type to read this cell with instead, if the engine has no such value of `kind`. */
  standIn?(cell: unknown): CellType | undefined;
}

/** What the text of a whole number would be read as, if it fits. */
const OF_WHOLE: Partial<Record<UmsType, (whole: number | bigint) => Value | undefined>> = {
  int: (whole) => (typeof whole === 'number' && (whole | 0) === whole ? whole | 0 : undefined),
  long: (whole) =>
    typeof whole === 'number' ? BigInt(whole) : BigInt.asIntN(64, whole) === whole ? whole : undefined,
  decimal: (whole) => new Decimal(typeof whole === 'number' ? BigInt(whole) : whole),
};

function wholeIn(cell: unknown): number | bigint | undefined {
  if (!(cell instanceof ExactNumber)) return Number.isSafeInteger(cell) ? (cell as number) : undefined;
  return typeof cell.exact === 'bigint' ? cell.exact : bigintOf(cell.exact);
}

function plain(kind: UmsType): CellType {
  const [read, ofWhole] = [cellReader(kind), OF_WHOLE[kind]];
  return {
    kind,
    read(cell, time) {
      if (typeof cell === 'string') return read(cell, time);
      const whole = ofWhole && wholeIn(cell);
      const value = whole === undefined ? undefined : ofWhole?.(whole);
      return value ?? read(cellText(cell, kind), time);
    },
  };
}

export const PLAIN = Object.fromEntries(UMS_TYPES.map((kind) => [kind, plain(kind)])) as Readonly<
  Record<UmsType, CellType>
>;

const UNKNOWN: CellType = { kind: 'null', read: () => null };

/** Every number is a decimal, which is exact, so that `1` and `1.5` are of one type. */
export function inferredType(cell: unknown): CellType {
  if (cell === null || cell === undefined) return UNKNOWN;
  if (typeof cell === 'string') return PLAIN.string;
  if (isNumber(cell)) return typeof cell === 'number' || cell.isFinite ? PLAIN.decimal : NOT_FINITE_DOUBLE;
  if (typeof cell === 'boolean') return PLAIN.boolean;
  if (Array.isArray(cell)) return PLAIN.jsonarray;
  return PLAIN.jsonobject;
}

export function wholeNumber(cell: unknown, time: TimeSettings): bigint {
  return PLAIN.long.read(cell, time) as bigint;
}

/** Debezium's ways to send Postgres's infinite dates. The days and the ends of a long are what overflows leave. */
function infinityIn(cell: unknown, unit: 'days' | EpochUnit | undefined): string | undefined {
  if (typeof cell === 'string') return /^-?infinity$/.test(cell) ? cell : undefined;
  const count = isNumber(cell) ? Number(cell) : 0;
  if (unit === 'days' && (count === 2_146_033_979 || count === -2_147_472_692)) return 'infinity';
  if (unit === 'days') return count === -2_147_472_691 ? '-infinity' : undefined;
  const isInfinite = (unit === 'millis' || unit === 'micros') && Math.abs(count) > 9.223_372e18;
  return isInfinite ? `${count < 0 ? '-' : ''}infinity` : undefined;
}

export function orInfinite(type: CellType, sentAs: NativeScalar, unit?: 'days' | EpochUnit): CellType {
  const infinite: CellType = {
    kind: 'string',
    sentAs,
    read(cell) {
      const text = infinityIn(cell, unit);
      if (text) return text;
      throw new RowError('BAD_VALUE', 'is infinite in only some rows of the message');
    },
  };
  return { ...type, sentAs, standIn: (cell) => (infinityIn(cell, unit) ? infinite : undefined) };
}

/** A number of units since 1970. A `local` one is wall-clock time that was counted as if it were UTC. */
export function epochType(unit: EpochUnit, clock: 'instant' | 'local'): CellType {
  const read: CellType['read'] = (cell, time) =>
    datetimeOfCount(cell, unit, clock === 'local' ? TimeZone.UTC : time.timeZone) ??
    datetimeOfEpoch(
      PLAIN.decimal.read(cell, time) as Decimal,
      unit,
      clock === 'local' ? { ...time, timeZone: TimeZone.UTC } : time,
    );
  return orInfinite({ kind: 'datetime', read }, clock === 'local' ? 'timestamp' : 'timestamptz', unit);
}

const USUAL_DAYS = 700_000;
const NANOS_PER_DAY = new Decimal(86_400_000_000_000n);

function readDays(cell: unknown, time: TimeSettings): string {
  if (Number.isInteger(cell) && Math.abs(cell as number) < USUAL_DAYS) return dateOfEpochDays(cell as number);
  const nanos = new Decimal(wholeNumber(cell, time)).multiply(NANOS_PER_DAY);
  return datetimeOfEpoch(nanos, 'nanos', { ...time, timeZone: TimeZone.UTC }).slice(0, 10);
}

export const EPOCH_DAYS: CellType = orInfinite({ kind: 'date', read: readDays }, 'date', 'days');

/** There is no type for a time of day, so it is text. MySQL's can be negative, or longer than a day. */
export function timeOfDay(digits: number): CellType {
  return {
    kind: 'string',
    sentAs: 'time',
    read(cell, time) {
      const count = wholeNumber(cell, time);
      const [size, unit] = [count < 0n ? -count : count, 10n ** BigInt(digits)];
      const seconds = Number(size / unit);
      const clock = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60].map((part) =>
        pad(part, 2),
      );
      const fraction = `.${String(size % unit).padStart(digits, '0')}`.replace(/\.?0*$/, '');
      return `${count < 0n ? '-' : ''}${clock.join(':')}${fraction}`;
    },
  };
}

export const INTERVAL_MICROS: CellType = { ...PLAIN.long, sentAs: 'interval-micros' };

/** Debezium sends the lowest byte first, and leaves out the highest if they are zero. */
export function bitsType(length: number): CellType {
  const bytes = length <= MAX_PADDED_BITS ? Math.ceil(length / 8) : 0;
  return {
    kind: 'binary',
    sentAs: `bit(${length})`,
    read(cell, time) {
      const sent = PLAIN.binary.read(cell, time) as Buffer;
      return Buffer.concat([sent], Math.max(sent.length, bytes)).reverse();
    },
  };
}

/** A varbit without a limit declares the greatest int as its length. */
const MAX_PADDED_BITS = 8192;

/** Debezium sends an unsigned bigint of 2^63 or more as the negative long with the same bits. */
export const UNSIGNED_LONG: CellType = {
  kind: 'decimal',
  read(cell, time) {
    const number = PLAIN.decimal.read(cell, time) as Decimal;
    return number.sign < 0 ? new Decimal(BigInt.asUintN(64, wholeNumber(cell, time))) : number;
  },
};

const MAX_DECIMAL_BYTES = 400;
const MAX_SCALE = 1000;

/** Kafka Connect's: a big-endian two's complement in Base64, or with decimal.format=numeric a bare number. */
export function base64Decimal(scale: number): CellType {
  const isUsable = Number.isInteger(scale) && Math.abs(scale) <= MAX_SCALE;
  return {
    kind: 'decimal',
    read(cell, time) {
      if (typeof cell !== 'string') return PLAIN.decimal.read(cell, time);
      const small = isUsable ? smallBase64(cell) : undefined;
      if (small !== undefined) return new Decimal(BigInt(small), scale);
      const bytes = PLAIN.binary.read(cell, time) as Buffer;
      if (bytes.length === 0 || bytes.length > MAX_DECIMAL_BYTES || !isUsable)
        throw new RowError('BAD_VALUE', 'is not a decimal in Base64 with a scale');
      const unscaled = BigInt.asIntN(bytes.length * 8, BigInt(`0x${bytes.toString('hex')}`));
      return new Decimal(unscaled, scale);
    },
  };
}

export const VARIABLE_DECIMAL: CellType = {
  kind: 'decimal',
  read(cell, time) {
    if (!isObject(cell)) return PLAIN.decimal.read(cell, time);
    return base64Decimal(isNumber(cell.scale) ? Number(cell.scale) : Number.NaN).read(cell.value, time);
  },
};

const NOT_FINITE = new Map([
  ['NaN', Number.NaN],
  ['NAN', Number.NaN],
  ['Infinity', Number.POSITIVE_INFINITY],
  ['POSITIVE_INFINITY', Number.POSITIVE_INFINITY],
  ['-Infinity', Number.NEGATIVE_INFINITY],
  ['NEGATIVE_INFINITY', Number.NEGATIVE_INFINITY],
]);

/** In the words of JSON writers, and of Debezium with decimal.handling.mode=string. */
export function notFinite(cell: unknown): number | undefined {
  return typeof cell === 'string' || cell instanceof ExactNumber ? NOT_FINITE.get(String(cell)) : undefined;
}

/** Of the engine's numbers, only a double can be NaN or infinite. */
export const NOT_FINITE_DOUBLE: CellType = {
  kind: 'double',
  read: (cell, time) => notFinite(cell) ?? PLAIN.double.read(cell, time),
};

/** The cell as JSON that needs no type: a decimal is a number, and a date is text. @throws RowError */
export function plainJson(cell: unknown, type: CellType, time: TimeSettings): unknown {
  if (cell === null) return null;
  if (Array.isArray(cell)) return cell.map((item) => plainJson(item, type, time));
  const { kind, read } = type.standIn?.(cell) ?? type;
  const value = kind === 'jsonobject' ? null : read(cell, time);
  if (value === null) return cell;
  const text = valueText(value, { kind });
  return isNumeric({ kind }) && notFinite(text) === undefined ? new ExactNumber(text) : text;
}

/** A type that a source gives to an array is that of its elements, unless it can hold the array itself. */
export function pinnedType(type: CellType, sample: unknown): CellType {
  if (!Array.isArray(sample) || (isText(type) && !type.sentAs)) return type;
  return {
    kind: 'jsonarray',
    sentAs: type.sentAs && `${type.sentAs as NativeScalar}[]`,
    read: (cell, time) => PLAIN.jsonarray.read(plainJson(cell, type, time), time),
  };
}

const NAMED = new Map<string, CellType>([
  ...Object.entries(PLAIN),
  ['date', orInfinite(PLAIN.date, 'date')],
  ['datetime', orInfinite(PLAIN.datetime, 'timestamp')],
  [
    'decimal',
    {
      ...VARIABLE_DECIMAL,
      standIn: (cell) => (notFinite(cell) === undefined ? undefined : NOT_FINITE_DOUBLE),
    },
  ],
  ['unsigned-long', UNSIGNED_LONG],
  ['interval-micros', INTERVAL_MICROS],
  ['time-millis', timeOfDay(3)],
  ['time-micros', timeOfDay(6)],
  ['epoch-days', EPOCH_DAYS],
  ...EPOCH_UNITS.flatMap((unit): [string, CellType][] => [
    [`timestamp-${unit}`, epochType(unit, 'instant')],
    [`local-timestamp-${unit}`, epochType(unit, 'local')],
  ]),
]);

export const TYPE_NAMES: readonly string[] = [...NAMED.keys(), 'base64-decimal(SCALE)', 'bits(LENGTH)'];

const SQL_NAMES = new Map([
  ['integer', 'int'],
  ['bigint', 'long'],
  ['text', 'string'],
  ['numeric', 'decimal'],
  ['timestamp', 'datetime'],
]);

/** The type that a source's `columns` name. */
export function namedType(text: string): CellType | undefined {
  const name = text.trim().toLowerCase();
  const [, family, size] = /^(base64-decimal|bits)\((\d{1,3})\)$/.exec(name) ?? [];
  if (family) return (family === 'bits' ? bitsType : base64Decimal)(Number(size));
  return NAMED.get(SQL_NAMES.get(name) ?? name);
}
