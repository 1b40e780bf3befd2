import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { MIDNIGHT } from '../../core/values/calendar.ts';
import { Decimal } from '../../core/values/decimal.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import {
  type Column,
  type DataType,
  type DecimalType,
  INTEGER_BITS,
  type IntegerKind,
  isFloating,
  isInteger,
  isNumeric,
  isText,
  type Present,
  typeName,
  type Value,
} from '../../core/values/types.ts';
import { requireReadable } from '../../formats/untyped.ts';
import { overflow } from '../errors.ts';
import { type Expression, folded, nullStrict } from '../expression.ts';
import { intervalAmount, toInterval } from './cast-interval.ts';
import { sameType } from './coercion.ts';
import { fitDecimal, UNBOUNDED } from './decimal-types.ts';
import { readBoolean, readDate, readDatetime, readDecimal, readDouble, readInteger } from './from-text.ts';
import { isCounted } from './intervals.ts';
import { type Clock, specialDate } from './special-dates.ts';
import { sparkText } from './to-text.ts';

export interface CastOptions {
  readonly timeZone: TimeZone;
  /** `try_cast`, which reads text more strictly and gives null where a number does not fit. */
  readonly isTry?: boolean;
  /** With it, a constant such as 'today' is a date. */
  readonly clock?: Clock;
}

type Conversion = (value: Present) => Value;

export function cast(operand: Expression, to: DataType, options: CastOptions): Expression {
  if (sameType(operand.type, to)) return operand;
  const special = options.clock && specialDate(operand, to, options.timeZone, options.clock);
  if (special) return special;
  const [{ column }, convert] = [operand, conversion(operand.type, to, options)];
  const mayMisread = column?.sentAs && !options.isTry && operand.type.kind === 'string';
  const checked: Conversion = (value) =>
    convert(value) ?? requireReadable(column as Column, value as string, to);
  const expression = nullStrict(to, [operand], mayMisread ? checked : convert);
  return operand.isConstant ? folded(expression) : expression;
}

/** @throws InvalidExpression if Spark has no such cast. */
export function conversion(from: DataType, to: DataType, options: CastOptions): Conversion {
  if (from.kind === 'null' || sameType(from, to)) return (value) => value;
  if (isText(to)) return (value) => sparkText(value, from);
  const convert =
    to.kind === 'interval'
      ? toInterval(from, to, options.isTry ?? false)
      : isText(from)
        ? fromText(to, options)
        : fromOther(from, to, options);
  if (!convert) throw new InvalidExpression(`Cannot cast ${typeName(from)} to ${typeName(to)}.`);
  return convert as Conversion;
}

/** An integer in the form that its type is held in. Null if it does not fit. */
export function fitInteger(value: bigint, kind: IntegerKind): number | bigint | null {
  if (BigInt.asIntN(INTEGER_BITS[kind], value) !== value) return null;
  return kind === 'long' ? value : Number(value);
}

/** As Java converts a double: towards zero, stopping at the type's ends, and NaN as zero. */
export function saturate(value: number, kind: 'int' | 'long'): bigint {
  const limit = 2n ** BigInt(INTEGER_BITS[kind] - 1);
  if (value >= Number(limit)) return limit - 1n;
  return value <= -Number(limit) ? -limit : BigInt(Math.trunc(value) || 0);
}

function fromText(to: DataType, { timeZone, isTry }: CastOptions): ((text: string) => Value) | undefined {
  const then = <Read>(read: Read | null, finish: (read: Read) => Value): Value =>
    read === null ? null : finish(read);
  if (isInteger(to)) return (text) => then(readInteger(text, !isTry), (value) => fitInteger(value, to.kind));
  switch (to.kind) {
    case 'double':
      return readDouble;
    case 'float':
      return (text) => then(readDouble(text), Math.fround);
    case 'decimal':
      return (text) => then(readDecimal(text), (value) => fitDecimal(value, to));
    case 'boolean':
      return readBoolean;
    case 'date':
      return readDate;
    case 'datetime':
      return (text) => readDatetime(text, to.isZoneless ? undefined : timeZone);
    case 'binary':
      return (text) => Buffer.from(text);
    default:
      return undefined;
  }
}

function fromOther(from: DataType, to: DataType, options: CastOptions): Conversion | undefined {
  if (isNumeric(from)) return fromNumber(from, to, options);
  if (from.kind === 'boolean' && isNumeric(to)) {
    const convert = conversion({ kind: 'int' }, to, options);
    return (value) => convert(Number(value));
  }
  if (from.kind === 'date' && to.kind === 'datetime') return (value) => `${value}${MIDNIGHT}`;
  if (from.kind === 'datetime' && to.kind === 'date') return (value) => (value as string).slice(0, 10);
  if (from.kind === 'datetime' && to.kind === 'datetime') return (value) => value;
  if (isCounted(from) && (isInteger(to) || to.kind === 'decimal')) {
    const convert = conversion(UNBOUNDED, to, options);
    return (count) => convert(intervalAmount(count as bigint, from));
  }
  if (from.kind === 'datetime' && isNumeric(to)) return secondsOfDatetime(to, options);
  return fromNested(from, to, options);
}

function fromNumber(from: DataType, to: DataType, options: CastOptions): Conversion | undefined {
  if (isInteger(to)) return toInteger(from, to.kind, options.isTry ?? false);
  switch (to.kind) {
    case 'double':
      return toDouble;
    case 'float':
      return (value) => Math.fround(toDouble(value));
    case 'decimal':
      return toDecimal(from, to);
    case 'binary':
      return isInteger(from) ? (value) => bigEndianBytes(BigInt(value as number), from.kind) : undefined;
    case 'boolean':
      return (value) => (value instanceof Decimal ? value.sign : Number(value)) !== 0;
    case 'datetime':
      return (value) => {
        if (typeof value === 'number' && !Number.isFinite(value)) return null;
        const micros = isFloating(from)
          ? saturate((value as number) * 1e6, 'long')
          : (toDecimal(from, UNBOUNDED)(value) as Decimal).toScale(6, 'down').unscaled;
        return options.timeZone.datetimeAtMicros(micros);
      };
    default:
      return undefined;
  }
}

function bigEndianBytes(value: bigint, kind: IntegerKind): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(value);
  return bytes.subarray(8 - INTEGER_BITS[kind] / 8);
}

function toDouble(value: Present): number {
  return Number(value instanceof Decimal ? value.toString() : value);
}

function widened(integer: number | bigint): bigint {
  // V8 converts a number without a call if it knows that 32 bits hold it.
  return typeof integer === 'number' && (integer | 0) === integer ? BigInt(integer | 0) : BigInt(integer);
}

function toDecimal(from: DataType, to: DecimalType): Conversion {
  if (isInteger(from) && !to.bounds) return (value) => new Decimal(widened(value as number | bigint));
  if (isInteger(from)) return (value) => fitDecimal(new Decimal(widened(value as number | bigint)), to);
  return (value) => {
    const decimal = value instanceof Decimal ? value : Decimal.parse(String(value));
    return decimal ? fitDecimal(decimal, to) : null;
  };
}

function toInteger(from: DataType, kind: IntegerKind, isTry: boolean): Conversion {
  const whole = (value: Present): bigint | null => {
    if (value instanceof Decimal) return value.toScale(0, 'down').unscaled;
    if (!isFloating(from)) return BigInt(value as number | bigint);
    if (!isTry) return saturate(value as number, kind === 'long' ? 'long' : 'int');
    return Number.isFinite(value) ? BigInt(Math.trunc(value as number)) : null;
  };
  return (value) => {
    const integer = whole(value);
    const fitted = integer === null ? null : fitInteger(integer, kind);
    if (fitted === null && !isTry) throw overflow('a cast', kind);
    return fitted;
  };
}

function secondsOfDatetime(to: DataType, options: CastOptions): Conversion {
  const { timeZone } = options;
  if (isInteger(to)) return (value) => fitInteger(BigInt(timeZone.epochSeconds(value as string)), to.kind);
  const convert = conversion({ kind: 'double' }, to, options);
  return (value) => convert(Number(timeZone.epochMicros(value as string)) / 1e6);
}

function fromNested(from: DataType, to: DataType, options: CastOptions): Conversion | undefined {
  const each = (froms: readonly DataType[], tos: readonly DataType[]): Conversion => {
    const conversions = froms.map((type, index) => conversion(type, at(tos, index), options));
    return (list) =>
      (list as readonly Value[]).map((item, index) =>
        item === null ? null : at(conversions, index % froms.length)(item),
      );
  };
  if (from.kind === 'array' && to.kind === 'array') return each([from.element], [to.element]);
  if (from.kind === 'map' && to.kind === 'map') {
    const convertEntry = each([from.key, from.value], [to.key, to.value]);
    return (entries) => (entries as readonly Present[]).map(convertEntry);
  }
  if (from.kind !== 'struct' || to.kind !== 'struct' || from.fields.length !== to.fields.length)
    return undefined;
  return each(
    from.fields.map(({ type }) => type),
    to.fields.map(({ type }) => type),
  );
}
