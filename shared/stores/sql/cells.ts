import { RowError } from '../../core/errors.ts';
import { datetimeOfWallSeconds, MIDNIGHT, microOf, wallSeconds } from '../../core/values/calendar.ts';
import { parseDatetime, type TimeSettings } from '../../core/values/datetime.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { hasLeadingZero, shortestFloat, valueText } from '../../core/values/text.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import {
  type DataType,
  type DecimalBounds,
  isFloating,
  isInteger,
  isTemporal,
  type Present,
} from '../../core/values/types.ts';
import { base64Hint } from '../../formats/cells.ts';
import type { Wanted } from '../../formats/untyped.ts';
import { isExactNumber, type TableColumn } from './table.ts';

/**
 * Turns a value into the text that the store reads for one column. Stores round and cut many values
 * without a word, so whatever they would alter is refused here, with the column's name.
 */
export type CellWriter = (value: Present) => string | null;

/** For a type of value that the column always holds. */
export const AS_IT_IS: CellWriter = (value) => String(value);

export interface CellOptions {
  readonly time: TimeSettings;
  readonly mayRound: boolean;
  /** Two keys that were rounded to one value would share a row. */
  readonly isKey?: boolean;
}

export interface Fit extends CellOptions {
  readonly type: DataType;
  readonly column: TableColumn;
}

/** As a number, the key "007" would overwrite the row of "7". */
export function keyWriter(type: DataType, column: TableColumn, write: CellWriter): CellWriter {
  if (type.kind !== 'string' || !isExactNumber(column)) return write;
  return (value) => {
    if (/^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d+)$/.test(value as string)) return write(value);
    throw misfit(
      column,
      'BAD_VALUE',
      'is a key, and its text is not a plain number. Make it text, or cast it in a SQL step.',
    );
  };
}

export function misfit(column: TableColumn, code: string, problem: string): RowError {
  return new RowError(code, `Column "${column.name}" (${column.declaredType}) ${problem}`);
}

export function outOfRange({ column }: Fit): RowError {
  return misfit(column, 'OUT_OF_RANGE', 'is too small for the value. Widen the column.');
}

export function wouldRound({ column, isKey }: Fit): RowError {
  const fix = isKey
    ? 'A key is never rounded. Widen the column, or round the value in a SQL step.'
    : 'Widen the column, round the value in a SQL step, or set the sink\'s onRounding to "round".';
  return misfit(column, 'WOULD_ROUND', `would round the value. ${fix}`);
}

function toDecimal(value: Present, fit: Fit): Decimal {
  if (value instanceof Decimal) return value;
  if (typeof value === 'bigint' || typeof value === 'boolean') return new Decimal(BigInt(value));
  if (Buffer.isBuffer(value))
    throw misfit(
      fit.column,
      'BAD_VALUE',
      'needs a number, and is given bytes. If they are a decimal, give it the type base64-decimal(SCALE) in the source\'s "columns".',
    );
  const text = valueText(value, fit.type).trim();
  const decimal = Decimal.parse(text);
  if (decimal && hasLeadingZero(text))
    throw misfit(
      fit.column,
      'BAD_VALUE',
      'would drop the zeros that the text starts with. Make it text, or cast the value to a number in a SQL step.',
    );
  if (decimal) return decimal;
  throw misfit(
    fit.column,
    'BAD_VALUE',
    `needs a number. Convert the value in a SQL step${base64Hint(text)}.`,
  );
}

const WRAPPED =
  ' If Debezium sent it for an unsigned bigint, give it the type unsigned-long in the source\'s "columns".';

export function integerWriter(fit: Fit, bits: number, isUnsigned = false): CellWriter {
  if (!isUnsigned && isInteger(fit.type) && bits >= (fit.type.kind === 'long' ? 64 : 32)) return AS_IT_IS;
  const greatest = 2n ** BigInt(isUnsigned ? bits : bits - 1) - 1n;
  const least = -greatest - 1n;
  return (value) => {
    const decimal = toDecimal(value, fit);
    if (!fit.mayRound && !decimal.fitsScale(0)) throw wouldRound(fit);
    const { unscaled } = decimal.scale === 0 ? decimal : decimal.toScale(0);
    if (isUnsigned && unscaled < 0n)
      throw misfit(
        fit.column,
        'OUT_OF_RANGE',
        `holds no negative number. Give it a signed type, or change the value in a SQL step.${bits === 64 ? WRAPPED : ''}`,
      );
    if (unscaled < least || unscaled > greatest) throw outOfRange(fit);
    return String(unscaled);
  };
}

export function numericWriter(fit: Fit, bounds: DecimalBounds | undefined): CellWriter {
  // A float or double is an approximation already, so its last digits are no loss.
  const mayRound = fit.mayRound || (isFloating(fit.type) && !fit.isKey);
  return (value) => {
    if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
    const decimal = toDecimal(value, fit);
    if (!bounds) return decimal.toString();
    if (!mayRound && !decimal.fitsScale(bounds.scale)) throw wouldRound(fit);
    const rounded = decimal.toScale(bounds.scale);
    if (!rounded.fitsDigits(bounds.precision - Math.min(bounds.scale, 0))) throw outOfRange(fit);
    return rounded.toString();
  };
}

export function floatingWriter(fit: Fit): CellWriter {
  const narrowsKey = fit.isKey && fit.type.kind === 'double' && fit.column.baseType === 'float4';
  if (isFloating(fit.type) && !narrowsKey) return (value) => valueText(value, fit.type);
  const stored =
    fit.column.baseType === 'float4' ? (value: number) => shortestFloat(Math.fround(value)) : Number;
  return (value) => {
    const decimal = toDecimal(value, fit);
    const text = decimal.toString();
    const readBack = Decimal.parse(String(stored(Number(text))));
    if (!readBack) throw outOfRange(fit);
    if (!fit.mayRound && readBack.compare(decimal) !== 0 && !isSpellingOf(stored(Number(text)), decimal))
      throw wouldRound(fit);
    return text;
  };
}

/** Java does not always write the shortest digits of a double: the least one is 4.9E-324 there. */
function isSpellingOf(double: number, decimal: Decimal): boolean {
  const digits = String(decimal.unscaled).replace(/^-|0+$/g, '').length;
  return digits <= 17 && Decimal.parse(double.toPrecision(digits))?.compare(decimal) === 0;
}

export function temporalWriter(fit: Fit): CellWriter {
  const { baseType, modifier } = fit.column;
  const fullPrecision = modifier < 0 || modifier >= 6;
  if (fit.type.kind === 'date' && baseType === 'date') return AS_IT_IS;
  if (fit.type.kind === 'datetime' && baseType === 'timestamp' && fullPrecision) return AS_IT_IS;
  return (value) => {
    const datetime = toDatetime(value, fit);
    if (datetime === null) return null;
    const isExact =
      baseType === 'date'
        ? datetime.endsWith(MIDNIGHT)
        : fullPrecision || microOf(datetime) % 10 ** (6 - modifier) === 0;
    if (!isExact && !fit.mayRound) throw wouldRound(fit);
    const isInstant = baseType === 'timestamptz';
    const stored = isInstant ? TimeZone.UTC.convertFrom(fit.time.timeZone, datetime) : datetime;
    const rounded = isExact || baseType === 'date' ? stored : roundDatetime(stored, fit.column);
    // An explicit offset keeps the server's own time zone out of it.
    return isInstant ? `${rounded}+00` : rounded;
  };
}

/** Left to the store, MariaDB would cut the fraction that MySQL and Postgres round. */
function roundDatetime(datetime: string, column: TableColumn): string {
  const unit = 10 ** (6 - column.modifier);
  const micro = Math.round(microOf(datetime) / unit) * unit;
  const carry = micro === 1_000_000 ? 1 : 0;
  if (carry && datetime.startsWith('9999-12-31 23:59:59'))
    throw misfit(column, 'OUT_OF_RANGE', 'would round the value past the year 9999. Give it six places.');
  return datetimeOfWallSeconds(wallSeconds(datetime) + carry, carry ? 0 : micro);
}

/** A store would read "now" and guess at 01/02/2024, so text goes through the stricter UMS rules. */
function toDatetime(value: Present, fit: Fit): string | null {
  if (isTemporal(fit.type)) return fit.type.kind === 'date' ? `${value}${MIDNIGHT}` : String(value);
  try {
    // A number such as 20240305 is far more often an epoch than a date, and 0 is not MySQL's zero date.
    if (fit.type.kind !== 'decimal') return parseDatetime(valueText(value, fit.type), fit.time);
  } catch (error) {
    if (!(error instanceof RowError)) throw error;
  }
  throw misfit(
    fit.column,
    'BAD_VALUE',
    'needs a date like 2024-03-05 10:20:30. Convert it in a SQL step, or give it a type in the source\'s "columns".',
  );
}

const WANTED_KINDS: Readonly<Record<string, Wanted['kind']>> = {
  date: 'date',
  timestamp: 'timestamp',
  timestamptz: 'timestamp',
  bytea: 'bytes',
  numeric: 'decimal',
  text: 'text',
  varchar: 'text',
  bpchar: 'text',
  citext: 'text',
  tsvector: 'text',
  ltree: 'text',
};

/** For the types that every dialect has. */
export function usuallyWanted({ baseType, modifier }: TableColumn, scale: number | undefined): Wanted {
  const kind = WANTED_KINDS[baseType] ?? 'other';
  return { kind, digits: kind === 'decimal' ? scale : modifier < 0 ? undefined : modifier };
}

export function requireWellFormed(text: string, column: TableColumn): void {
  if (text.isWellFormed()) return;
  throw misfit(column, 'BROKEN_UNICODE', 'is given half a surrogate pair, which UTF-8 cannot hold.');
}

export function tooLong(column: TableColumn): RowError {
  return misfit(column, 'TOO_LONG', 'is too short for the text. Widen it, or cut the text in a SQL step.');
}

export function nullNotAllowed(column: string): RowError {
  const fix = 'Give it a value in a SQL step, or let the column take nulls.';
  return new RowError('NULL_NOT_ALLOWED', `Column "${column}" is NOT NULL, but the row has null. ${fix}`);
}
