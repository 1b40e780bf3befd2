import type { ColumnCaution } from '../core/changes/cautions.ts';
import { RowError } from '../core/errors.ts';
import { Decimal } from '../core/values/decimal.ts';
import { isNumber, isObject } from '../core/values/json.ts';
import {
  type Column,
  type DataType,
  isInfinite,
  isNumeric,
  isTemporal,
  isUntyped,
  type Untyped,
} from '../core/values/types.ts';
import {
  base64Decimal,
  bitsType,
  type CellType,
  EPOCH_DAYS,
  epochType,
  INTERVAL_MICROS,
  inferredType,
  notFinite,
  PLAIN,
  timeOfDay,
  VARIABLE_DECIMAL,
} from './cell-types.ts';

/** Reading a value whose message gives no type, by the type of the column that it is written to. */

/** A sink's column, as far as it bears on that. */
export interface Wanted {
  readonly kind:
    | 'date'
    | 'timestamp'
    | 'time'
    | 'interval'
    | 'decimal'
    | 'unsigned'
    | 'bytes'
    | 'bits'
    | 'text'
    | 'other';
  /** The scale of a decimal, the places of a second, or the number of bits, if the column declares that. */
  readonly digits?: number;
}

/** With a caution if the column's type did not settle it. */
export interface Guess {
  readonly type?: CellType;
  readonly caution?: ColumnCaution;
}

/** So short that going through it is quicker than a Map. */
const marked: { readonly type: CellType; readonly sentAs: Untyped; readonly marked: CellType }[] = [];

const MYSQL_LONG: CellType = { ...PLAIN.long, sentAs: 'untyped-connect-mysql' };

/** A schema of Debezium's does not say whether a bigint of MySQL's is unsigned, so that much is left to the sink. */
export function withDoubt(type: CellType | undefined, sentAs: Untyped | undefined): CellType | undefined {
  return type === PLAIN.long && sentAs === 'untyped-connect-mysql' ? MYSQL_LONG : type;
}

/** The type that a value's JSON gives it, marked so that a sink may read it again. */
export function untypedType(cell: unknown, sentAs: Untyped): CellType {
  const type = inferredType(cell);
  // Connect sends a JSON column as text, so this can only be a decimal without a fixed scale.
  if (type === PLAIN.jsonobject && sentAs !== 'untyped-base64' && isVariableDecimal(cell))
    return VARIABLE_DECIMAL;
  if (type.kind === 'null' || type.kind === 'boolean') return type;
  for (const own of marked) if (own.type === type && own.sentAs === sentAs) return own.marked;
  const own = { ...type, sentAs };
  marked.push({ type, sentAs, marked: own });
  return own;
}

function isVariableDecimal(cell: unknown): boolean {
  return (
    isObject(cell) && isNumber(cell.scale) && typeof cell.value === 'string' && Object.keys(cell).length === 2
  );
}

const BASE64 = /^(?:[A-Za-z\d+/]{4})*(?:[A-Za-z\d+/][AQgw]==|[A-Za-z\d+/]{2}[AEIMQUYcgkosw048]=)?$/;
/** Longer than a decimal of 38 digits, so that long texts cost nothing to look at. */
const MAX_DECIMAL_TEXT = 24;

function isBase64(text: string): boolean {
  return Buffer.from(text, 'base64').toString('base64') === text;
}

/** "Oslo" and "AB12" are Base64 too, so it goes by what words and codes seldom have. */
export function looksEncoded(text: string, sentAs: Untyped): boolean {
  if (text.length % 4 !== 0) return false;
  if (text.endsWith('=')) return isBase64(text);
  if (sentAs === 'untyped-base64' || text.length > MAX_DECIMAL_TEXT || !BASE64.test(text)) return false;
  const isWordOrCode = /^(?:[A-Z]?[a-z\d/]*|[A-Z\d/+]*|[a-z][A-Z][a-z]+|(?:[A-Z][a-z]+)+\d*)$/.test(text);
  return !isWordOrCode && (text.length === 4 || /^[A/]/.test(text));
}

/** For a cast that has given null. @throws RowError if that is because the text stands for a value of that type. */
export function requireReadable(column: Column, text: string, to: DataType): null {
  const { name, sentAs } = column;
  if (isInfinite(column) && isTemporal(to))
    throw new RowError(
      'BAD_VALUE',
      `Column "${name}" is infinite, and SQL has no such date. Use try_cast(${name} as timestamp), which makes it null.`,
    );
  const isConnect = isUntyped(sentAs) && sentAs !== 'untyped-base64';
  if (isConnect && isNumeric(to) && notFinite(text) !== undefined)
    throw new RowError(
      'BAD_VALUE',
      `Column "${name}" is NaN or infinite. Give it the type decimal in the source's "columns".`,
    );
  if (!isConnect || !isNumeric(to) || text === '' || !isBase64(text)) return null;
  throw new RowError(
    'BAD_VALUE',
    `Column "${name}" is used as a number, but may be a decimal in Base64. In the source's "columns", give it base64-decimal(SCALE), or string if it is text.`,
  );
}

/** For the text of a string or a number. @throws RowError whose message continues a sentence about the column. */
export function guess(text: string, isText: boolean, sentAs: Untyped, wanted: Wanted): Guess {
  if (isText && wanted.kind === 'bytes') return guessBytes(text, sentAs);
  if (sentAs === 'untyped-base64') return {};
  return isText ? guessText(text, wanted) : guessNumber(Number(text), sentAs, wanted);
}

function guessBytes(text: string, sentAs: Untyped): Guess {
  if (!isBase64(text))
    throw new RowError('BAD_VALUE', 'is given text that is not Base64, in which the producer sends bytes');
  // Kafka Connect sends Base64 unless it is told not to, and short Base64 often looks like hexadecimal.
  const mayBeHex = /^[\da-f]+$|^[\dA-F]+$/.test(text) && (text.length >= 8 || sentAs === 'untyped-base64');
  return { type: PLAIN.binary, caution: mayBeHex ? 'MAYBE_HEX' : undefined };
}

function guessText(text: string, { kind, digits }: Wanted): Guess {
  if (kind === 'bits') return isBase64(text) && !/^[01]+$/.test(text) ? { type: bitsType(digits ?? 0) } : {};
  const isEncoded =
    (kind === 'decimal' || kind === 'unsigned') &&
    text !== '' &&
    notFinite(text) === undefined &&
    isBase64(text);
  if (!isEncoded) return {};
  const scale = kind === 'unsigned' ? 0 : digits;
  if (!Decimal.parse(text))
    return scale === undefined ? {} : { type: base64Decimal(scale), caution: 'GUESSED_DECIMAL' };
  // A decimal that is sent as text has a point if it has a scale.
  if (!scale) return { caution: 'GUESSED_DECIMAL' };
  throw new RowError('BAD_VALUE', 'is given text that is both a number and a decimal in Base64');
}

const [MILLIS, MICROS] = [epochType('millis', 'local'), epochType('micros', 'local')];
const NANOS = epochType('nanos', 'local');
const [TIME_MILLIS, TIME_MICROS] = [timeOfDay(3), timeOfDay(6)];
const DAY_MS = 86_400_000;
/** The end of the year 9999. */
const LAST_MS = 253_402_300_800_000;
/** From 1980 to 2100, or the first weeks of 1970 if they were microseconds. */
const isUsualMs = (count: number): boolean => count > 315_532_800_000 && count < 4_102_444_800_000;

/** Debezium counts milliseconds for a source column with up to three places, and otherwise microseconds. */
function guessNumber(count: number, sentAs: Untyped, { kind, digits = 6 }: Wanted): Guess {
  const size = Math.abs(count);
  const doubt = count === 0 ? undefined : 'GUESSED_UNIT';
  switch (kind) {
    case 'date':
      return size < 4_000_000 || EPOCH_DAYS.standIn?.(count) ? { type: EPOCH_DAYS } : {};
    case 'timestamp':
      if (MICROS.standIn?.(count)) return { type: MICROS };
      if (size >= LAST_MS) return { type: size < LAST_MS * 1000 ? MICROS : NANOS };
      // As milliseconds, a usual number of seconds falls in the first weeks of 1970.
      if (digits <= 3) return { type: MILLIS, caution: isUsualMs(count * 1000) ? doubt : undefined };
      return { type: isUsualMs(count) ? MILLIS : MICROS, caution: doubt };
    case 'time':
      if (sentAs === 'untyped-connect-mysql' || size > DAY_MS) return { type: TIME_MICROS };
      return digits <= 3 ? { type: TIME_MILLIS } : { type: TIME_MICROS, caution: doubt };
    case 'interval':
      return { type: INTERVAL_MICROS };
    default:
      return {};
  }
}
