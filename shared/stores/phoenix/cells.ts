import { RowError } from '../../core/errors.ts';
import { MIDNIGHT } from '../../core/values/calendar.ts';
import { parseDatetime, type TimeSettings } from '../../core/values/datetime.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { hasLeadingZero, shortestFloat, valueText } from '../../core/values/text.ts';
import {
  type DataType,
  INTEGER_BITS,
  type IntegerKind,
  isFloating,
  type Present,
  type Value,
} from '../../core/values/types.ts';
import { wellFormed } from '../row-errors.ts';
import { kindOf, type PhoenixColumn } from './types.ts';

/** Phoenix and Avatica cut, pad and round without a word, so whatever they would alter is refused here. */

export interface Fit {
  readonly type: DataType;
  readonly column: PhoenixColumn;
  readonly time: TimeSettings;
  readonly isKey: boolean;
  readonly mayRound: boolean;
  readonly mayBeEmpty: boolean;
}

export const MAX_DIGITS = 38;
const ROUNDS = 'Change the column, round the value in a SQL step, or set onRounding to "round".';

/** The value as its column will hold it. @throws RowError */
export function fitted(value: Value, fit: Fit): Value {
  if (value === null && fit.isKey) throw refusal(fit, 'NULL_KEY', 'is a key, but the row has null.');
  if (value === null) return storedNull(fit.column);
  const kind = kindOf(fit.column);
  if (kind === 'string') return text(valueText(value, fit.type), fit);
  if (kind === 'binary' && Buffer.isBuffer(value)) return bytes(value, fit);
  if (kind === 'boolean' && typeof value === 'boolean') return value;
  if (kind === 'date' || kind === 'datetime') return temporal(value, fit);
  if (kind === 'float' || kind === 'double') return floating(value, fit);
  if (kind === 'decimal') return decimal(value, fit);
  if (kind && kind in INTEGER_BITS) return integer(value, fit, kind as IntegerKind);
  throw badValue(fit);
}

/** @throws RowError */
export function storedNull(column: PhoenixColumn): null {
  if (!column.padsNull) return null;
  const problem = 'would store a null as padding, since it has a DEFAULT or its table has STORE_NULLS.';
  throw refusal(
    { column },
    'BAD_VALUE',
    `${problem} Use VARCHAR or VARBINARY, or give it a value in a SQL step.`,
  );
}

function refusal({ column }: Pick<Fit, 'column'>, code: string, problem: string): RowError {
  return new RowError(code, `Column "${column.name}" (${column.typeName}) ${problem}`);
}

function badValue(fit: Fit): RowError {
  return refusal(fit, 'BAD_VALUE', 'cannot hold the value as it is. Convert it in a SQL step.');
}

function outOfRange(fit: Fit): RowError {
  return refusal(fit, 'OUT_OF_RANGE', 'is too small for the value. Use a wider column.');
}

function isUnsigned({ column }: Fit): boolean {
  return column.typeName.startsWith('UNSIGNED_');
}

function requireRounding(fit: Fit): void {
  if (!fit.mayRound) throw refusal(fit, 'WOULD_ROUND', `would round the value. ${ROUNDS}`);
}

function empty(fit: Fit): null {
  if (fit.mayBeEmpty) return storedNull(fit.column);
  const fix = fit.isKey ? 'Give the key a value in a SQL step.' : 'Set onEmpty to "setNull" to allow that.';
  throw refusal(fit, 'EMPTY_VALUE', `would store an empty value as null. ${fix}`);
}

function text(value: string, fit: Fit): string | null {
  const { name, typeName, size } = fit.column;
  if (value === '') return empty(fit);
  // A zero byte ends a part of the row key, and a CHAR has single bytes and is padded with spaces.
  if (fit.isKey && value.includes('\0')) throw badValue(fit);
  if (typeName === 'CHAR' && /\P{ASCII}| $/u.test(value)) throw badValue(fit);
  if (size !== undefined && value.length > size) throw outOfRange(fit);
  return wellFormed(value, name);
}

function bytes(value: Buffer, fit: Fit): Buffer | null {
  const { typeName, size = value.length } = fit.column;
  if (value.length === 0) return empty(fit);
  if (value.length > size) throw outOfRange(fit);
  if (typeName === 'BINARY' && value.length < size) throw badValue(fit);
  // Phoenix takes that byte for the end mark of a descending key.
  if (fit.isKey && typeName === 'VARBINARY' && value.at(-1) === 0xff) {
    const fix = 'Use a BINARY column of fixed length, or make the key text in a SQL step.';
    throw refusal(fit, 'BAD_KEY', `is a key, and Phoenix would read it without its last byte, FF. ${fix}`);
  }
  return value;
}

function exactNumber(value: Present, fit: Fit): Decimal {
  if (typeof value === 'boolean') return new Decimal(BigInt(value));
  const number = Buffer.isBuffer(value) ? undefined : Decimal.parse(valueText(value, fit.type));
  // As a number, the key "7.0" would overwrite the row of "7".
  const isRespelt = fit.isKey && typeof value === 'string' && String(number) !== value;
  if (!number || isRespelt || hasLeadingZero(value)) throw badValue(fit);
  if (isUnsigned(fit) && number.sign < 0) throw outOfRange(fit);
  return number;
}

function integer(value: Present, fit: Fit, kind: IntegerKind): number | bigint {
  const number = exactNumber(value, fit);
  if (!number.fitsScale(0)) requireRounding(fit);
  const { unscaled } = number.toScale(0);
  if (BigInt.asIntN(INTEGER_BITS[kind], unscaled) !== unscaled) throw outOfRange(fit);
  return kind === 'long' ? unscaled : Number(unscaled);
}

function decimal(value: Present, fit: Fit): Decimal {
  const number = exactNumber(value, fit);
  const { size, scale: declared = 0 } = fit.column;
  const whole = number.toScale(0, 'down');
  const wholeDigits = whole.sign === 0 ? 0 : String(whole).replace('-', '').length;
  const scale = size === undefined ? Math.max(MAX_DIGITS - wholeDigits, 0) : declared;
  if (!number.fitsScale(scale)) requireRounding(fit);
  const rounded = number.toScale(scale);
  if (!rounded.fitsDigits(size ?? MAX_DIGITS)) throw outOfRange(fit);
  return rounded.withoutTrailingZeros();
}

function floating(value: Present, fit: Fit): number {
  const isSingle = kindOf(fit.column) === 'float';
  const exact = exactNumber(value, fit);
  const near = isFloating(fit.type) ? (value as number) : Number(String(exact));
  const stored = isSingle ? Math.fround(near) : near;
  if (!Number.isFinite(stored)) throw outOfRange(fit);
  if (stored === value) return stored;
  const readBack = Decimal.parse(String(isSingle ? shortestFloat(stored) : stored));
  if (readBack?.compare(exact) !== 0) requireRounding(fit);
  return stored;
}

/** Avatica carries a date as days and a timestamp as milliseconds. */
function temporal(value: Present, fit: Fit): string {
  const datetime = datetimeOf(value, fit);
  if (isUnsigned(fit) && datetime < '1970') throw outOfRange(fit);
  const isDate = kindOf(fit.column) === 'date';
  if (!datetime.endsWith(isDate ? MIDNIGHT : '000') && !fit.mayRound) {
    const unit = isDate ? 'days' : 'milliseconds';
    throw refusal(
      fit,
      'WOULD_CUT_TIME',
      `can only be given whole ${unit}. A VARCHAR keeps them all. ${ROUNDS}`,
    );
  }
  return isDate ? datetime.slice(0, 10) : `${datetime.slice(0, -3)}000`;
}

function datetimeOf(value: Present, fit: Fit): string {
  if (fit.type.kind === 'date') return `${value}${MIDNIGHT}`;
  if (fit.type.kind === 'datetime') return String(value);
  const parsed = typeof value === 'string' ? parseDatetime(value, fit.time) : null;
  if (parsed === null) throw badValue(fit);
  return parsed;
}
