import { RowError } from '../../core/errors.ts';
import { Decimal } from '../../core/values/decimal.ts';
import {
  type DataType,
  type IntervalType,
  isInteger,
  isText,
  type Present,
  typeName,
  type Value,
} from '../../core/values/types.ts';
import {
  type CountedInterval,
  checkedInterval,
  countsMonths,
  FIELD_SIZES,
  fitInterval,
  isCounted,
} from './intervals.ts';
import { readCountedInterval, readUnits } from './read-interval.ts';

/** Casts to and from intervals. A number counts the last field of the interval's type. */

type Conversion = (value: Present) => Value;

export function toInterval(from: DataType, to: IntervalType, isTry: boolean): Conversion | undefined {
  if (!isCounted(to)) return isText(from) ? (text) => readUnits(text as string)?.interval ?? null : undefined;
  if (isText(from)) return (text) => readCountedInterval(text as string, to) ?? unreadable(to, isTry);
  const size = FIELD_SIZES[to.fields[1]];
  // The type of seconds has their fraction too.
  const step = to.fields[1] === 'second' ? 1n : size;
  if (isCounted(from) && countsMonths(from) === countsMonths(to))
    return (count) => ((count as bigint) / step) * step;
  if (!isInteger(from) && from.kind !== 'decimal') return undefined;
  return (value) => {
    const amount = value instanceof Decimal ? value : new Decimal(BigInt(value as number | bigint));
    const count = amount.multiply(new Decimal(size)).toScale(0).unscaled;
    return isTry ? fitInterval(count, to) : checkedInterval(count, to, 'a cast');
  };
}

export function intervalAmount(count: bigint, { fields: [, last] }: CountedInterval): Decimal {
  return last === 'second' ? new Decimal(count, 6) : new Decimal(count / FIELD_SIZES[last]);
}

/** Unlike its other casts, Spark's cast of bad text to such an interval fails. */
function unreadable(to: CountedInterval, isTry: boolean): null {
  if (isTry) return null;
  throw new RowError('BAD_ARGUMENT', `The text is not an ${typeName(to)}. Use try_cast to get null instead.`);
}
