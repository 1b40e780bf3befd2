import { Decimal } from '../../core/values/decimal.ts';
import { INTEGER_BITS, type IntegerKind } from '../../core/values/types.ts';
import { type Position, SqlError } from '../errors.ts';
import { MAX_PRECISION } from '../types/decimal-types.ts';
import { fitInterval, MICROS_PER_DAY, spanning } from '../types/intervals.ts';
import { readFields, readIntervalType, readUnits } from '../types/read-interval.ts';
import type { Literal } from './ast.ts';

const ESCAPES = new Map([
  ['0', '\0'],
  ['b', '\b'],
  ['n', '\n'],
  ['r', '\r'],
  ['t', '\t'],
  ['Z', '\x1a'],
  // These two keep their backslash, for "like".
  ['%', '\\%'],
  ['_', '\\_'],
]);

const INTEGER_SUFFIXES = new Map<string, IntegerKind[]>([
  ['', ['int', 'long']],
  ['l', ['long']],
  ['s', ['short']],
  ['y', ['byte']],
]);

/** The value of a quoted token, with Spark's escapes. */
export function stringValue(text: string): string {
  if (/^r/i.test(text)) return text.slice(2, -1);
  const escapes = new RegExp(
    String.raw`\\(?:u[\da-fA-F]{4}|U[\da-fA-F]{8}|[01][0-7]{2}|.)|${text[0]}{2}`,
    'gs',
  );
  return text.slice(1, -1).replace(escapes, (sequence) => {
    if (sequence[0] !== '\\') return sequence.slice(1);
    if (sequence.length === 2) return ESCAPES.get(sequence.slice(1)) ?? sequence.slice(1);
    const code =
      sequence.length === 4 ? Number.parseInt(sequence.slice(1), 8) : Number.parseInt(sequence.slice(2), 16);
    return code > 0x10ffff ? '\uFFFD' : String.fromCodePoint(code);
  });
}

export function stringLiteral(value: string, at: Position): Literal {
  return { kind: 'literal', type: { kind: 'string' }, value, at };
}

export function binaryLiteral(text: string, at: Position): Literal {
  const digits = text.slice(text.indexOf("'") + 1, -1);
  if (!/^[\da-f]*$/i.test(digits)) throw new SqlError('A binary literal holds hexadecimal digits only.', at);
  const value = Buffer.from(digits.length % 2 ? `0${digits}` : digits, 'hex');
  return { kind: 'literal', type: { kind: 'binary' }, value, at };
}

/** Types a number as Spark does: `1` is an int, `1.0` a decimal, `1e0` a double, `1L` a long. */
export function numberLiteral(text: string, at: Position): Literal {
  const [, digits = '', suffix = ''] = /^(.*?)(bd|[lsydf])?$/.exec(text.toLowerCase()) ?? [];
  const tooLarge = new SqlError(`The number ${text} does not fit its type.`, at);

  if (suffix === 'd' || suffix === 'f' || (suffix === '' && digits.includes('e'))) {
    const value = suffix === 'f' ? Math.fround(Number(digits)) : Number(digits);
    if (!Number.isFinite(value)) throw tooLarge;
    return { kind: 'literal', type: { kind: suffix === 'f' ? 'float' : 'double' }, value, at };
  }
  const decimal = Decimal.parse(digits);
  if (!decimal) throw tooLarge;
  const { unscaled, scale } = decimal;
  const kinds = /^-?\d+$/.test(digits) ? INTEGER_SUFFIXES.get(suffix) : undefined;
  const kind = kinds?.find((kind) => BigInt.asIntN(INTEGER_BITS[kind], unscaled) === unscaled);
  if (kind)
    return { kind: 'literal', type: { kind }, value: kind === 'long' ? unscaled : Number(unscaled), at };

  const precision = Math.max(String(unscaled).replace('-', '').length, scale);
  if (precision > MAX_PRECISION || (suffix !== '' && suffix !== 'bd')) throw tooLarge;
  return { kind: 'literal', type: { kind: 'decimal', bounds: { precision, scale } }, value: decimal, at };
}

/** Reads amounts and units, such as `1 day 2 hours`. */
export function unitsLiteral(text: string, at: Position): Literal {
  const read = readUnits(text);
  if (!read)
    throw new SqlError('Write an interval as whole amounts and units, such as: interval 1 day 2 hours.', at);
  const type = spanning(read.fields);
  if (!type)
    throw new SqlError('An interval cannot mix years or months with shorter units. Add two intervals.', at);
  const [months, days, micros] = read.interval;
  const value = fitInterval(months + days * MICROS_PER_DAY + micros, type);
  if (value === null) throw new SqlError('The interval is too long for its type.', at);
  return { kind: 'literal', type, value, at };
}

/** Reads the short form of several fields, such as `'1 02:30' day to minute`. */
export function fieldsLiteral(text: string, fields: string, isNegated: boolean, at: Position): Literal {
  const type = readIntervalType(fields);
  const value = type ? readFields(text, type) : null;
  if (type && value !== null) return { kind: 'literal', type, value: isNegated ? -value : value, at };
  throw new SqlError("Write such an interval like '1-6' year to month, or '3 04:05:06.7' day to second.", at);
}
