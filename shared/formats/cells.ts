import { RowError } from '../core/errors.ts';
import { parseDate, parseDatetime, type TimeSettings } from '../core/values/datetime.ts';
import { Decimal, MAX_DECIMAL_DIGITS } from '../core/values/decimal.ts';
import { bigintOf, digitsAt } from '../core/values/digits.ts';
import { ExactNumber, isObject, jsonTextOf } from '../core/values/json.ts';
import type { Value } from '../core/values/types.ts';

/** Reads a cell's text. Its error's message continues the sentence `Field "name" ...`. */
export type CellReader = (text: string, settings: TimeSettings) => Value;

const INTEGER = /^[+-]?\d{1,40}$/;
const FLOATING = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$/;
const NOT_FINITE = /^(?:NaN|[+-]?Infinity)$/;
const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;

const READERS = {
  string: (text) => text,
  int: readInt,
  long: readLong,
  float: (text) => readFloating(text, Math.fround),
  double: (text) => readFloating(text, Number),
  decimal: (text) =>
    Decimal.parse(text.trim()) ??
    refuse(text, `a decimal like 1234.50, of at most ${MAX_DECIMAL_DIGITS} digits${base64Hint(text)}`),
  boolean: readBoolean,
  binary: readBinary,
  date: parseDate,
  datetime: parseDatetime,
  jsonobject: (text) => (isObject(tryJson(text)) ? text : refuse(text, 'a JSON object')),
  jsonarray: (text) => (Array.isArray(tryJson(text)) ? text : refuse(text, 'a JSON array')),
} satisfies Record<string, CellReader>;

export type UmsType = keyof typeof READERS;

export const UMS_TYPES = Object.keys(READERS) as readonly UmsType[];

export function cellReader(type: UmsType): CellReader {
  return READERS[type];
}

/** The text of a cell that was sent as a bare number, a boolean, an object or an array. */
export function cellText(cell: unknown, type: UmsType): string {
  if (!(cell instanceof ExactNumber)) return typeof cell === 'object' ? jsonTextOf(cell) : String(cell);
  const text = cell.toString();
  if (!/[.eE]/.test(text)) return text;
  // To JSON, 3.0 and 3e0 are the number 3.
  const whole = type === 'int' || type === 'long' ? Decimal.parse(text) : undefined;
  return whole?.fitsScale(0) ? whole.toScale(0).toString() : text;
}

/** Continues the sentence about text that is no number, if it may be a decimal as Debezium sends them by default. */
export function base64Hint(text: string): string {
  if (text === '' || text.length % 4 !== 0 || !BASE64.test(text)) return '';
  return '. If Debezium sent it in Base64, set its decimal.handling.mode to string, or give the column the type base64-decimal(SCALE) in the source\'s "columns"';
}

function refuse(text: string, expected: string): never {
  const problem = text.trim() === '' ? 'is empty. Send null for a missing value' : `is not ${expected}`;
  throw new RowError('BAD_VALUE', problem);
}

function integerText(text: string): string {
  if (INTEGER.test(text) || INTEGER.test(text.trim())) return text;
  if (/[.eE]/.test(text) && Decimal.parse(text.trim())?.fitsScale(0))
    refuse(text, 'in plain digits. Send it without a point or an exponent, or declare it as decimal');
  return refuse(text, 'a whole number');
}

function readInt(text: string): number {
  const value = (text.length < 10 && digitsAt(text, 0, text.length)) || Number(integerText(text));
  if ((value | 0) !== value) throw new RowError('BAD_VALUE', 'does not fit an int. Declare it as long');
  return value | 0;
}

function readLong(text: string): bigint {
  const plain = bigintOf(text);
  if (plain !== undefined) return plain;
  const value = BigInt(integerText(text));
  if (BigInt.asIntN(64, value) !== value) {
    throw new RowError('BAD_VALUE', 'does not fit a signed 64-bit long. Declare it as decimal');
  }
  return value;
}

function readFloating(text: string, round: (value: number) => number): number {
  const trimmed = text.trim();
  if (!FLOATING.test(trimmed)) return NOT_FINITE.test(trimmed) ? Number(trimmed) : refuse(text, 'a number');
  const value = round(Number(trimmed));
  if (!Number.isFinite(value) || (value === 0 && /^[^eE]*[1-9]/.test(trimmed))) {
    throw new RowError('BAD_VALUE', 'is outside the range of its type. Declare it as decimal');
  }
  return value;
}

function readBoolean(text: string): boolean {
  const word = text.trim().toLowerCase();
  return word === 'true' || (word === 'false' ? false : refuse(text, 'true or false'));
}

function readBinary(text: string): Buffer {
  const unwrapped = text.replace(/\s+/g, '');
  // Buffer.from skips what it cannot read, so the text is checked first.
  const isBase64 = BASE64.test(unwrapped) && unwrapped.replace(/=+$/, '').length % 4 !== 1;
  return isBase64 ? Buffer.from(unwrapped, 'base64') : refuse(text, 'Base64');
}

function tryJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
