import { at } from '../../core/collections.ts';
import { InvalidExpression, RowError } from '../../core/errors.ts';
import { addDays, addMonths, epochDays } from '../../core/values/calendar.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import {
  type DataType,
  isFloating,
  isTemporal,
  isText,
  type Present,
  typeName,
} from '../../core/values/types.ts';
import { overflow } from '../errors.ts';
import { constant, type Expression, nullStrict } from '../expression.ts';
import { DATE, DOUBLE, INT, isZoneless, LONG, STRING, TIMESTAMP } from '../types/coercion.ts';
import { UNBOUNDED } from '../types/decimal-types.ts';
import {
  asCalendarInterval,
  type CalendarInterval,
  type CountedInterval,
  checkedInterval,
  countsMonths,
  DAY_TO_SECOND,
  FIELD_SIZES,
  fitCalendarInterval,
  isCounted,
  MICROS_PER_DAY,
  withAllFields,
} from '../types/intervals.ts';
import { checkedLong } from './arithmetic.ts';
import type { Bind, CallContext } from './definition.ts';
import { coerce, numeric, onlyArgument, requireCount, unify, wrongType } from './signature.ts';

/** What the arithmetic operators do with dates, timestamps and intervals. */

const isDayCount = ({ type }: Expression): boolean => ['byte', 'short', 'int'].includes(type.kind);

/** Whole days move the calendar and the rest moves the clock, which differ when the clocks change. */
export function moveDatetime(
  datetime: string,
  [months, days, micros]: CalendarInterval,
  timeZone: TimeZone,
): string {
  const moved = addDays(addMonths(datetime, Number(months)), Number(days));
  return timeZone.datetimeAtMicros(timeZone.epochMicros(moved) + micros);
}

/** The zone in which a value of this type is moved and measured. */
export function zoneOf(type: DataType, { timeZone }: CallContext): TimeZone {
  return isZoneless(type) ? TimeZone.UTC : timeZone;
}

export const addTimes: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  // Beside a date or a timestamp, Spark takes an untyped null for an interval.
  if (args.some(({ type }) => type.kind === 'null') && args.some(({ type }) => isTemporal(type)))
    return constant(args.find(({ type }) => type.kind === 'datetime')?.type ?? TIMESTAMP, null);
  const isSwapped =
    at(args, 0).type.kind === 'interval' || (isDayCount(at(args, 0)) && at(args, 1).type.kind === 'date');
  return isSwapped ? move(at(args, 1), at(args, 0), context) : move(at(args, 0), at(args, 1), context);
};

export const subtractTimes: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const [left, right] = [at(args, 0), at(args, 1)];
  if (right.type.kind === 'interval')
    return move(left, negateIntervalIf(() => true)([right], context), context);
  if (left.type.kind === 'date' && isDayCount(right))
    return move(
      left,
      nullStrict(INT, [right], (days: number) => -days),
      context,
    );
  return difference(left, right, context);
};

function move(operand: Expression, amount: Expression, context: CallContext): Expression {
  const { type } = amount;
  if (operand.type.kind === 'date' && isDayCount(amount)) return nullStrict(DATE, [operand, amount], addDays);
  if (type.kind !== 'interval')
    throw new InvalidExpression(
      'A date is moved by an int or an interval, and a timestamp by an interval, such as: interval 1 day.',
    );
  if (operand.type.kind === 'interval' || operand.type.kind === 'null')
    return addIntervals([operand, amount], context);
  if (isText(operand.type) && countsMonths(type))
    throw wrongType(operand, 'a date or timestamp beside months', context);

  const hasTime = isCounted(type) && !countsMonths(type) && type.fields[1] !== 'day';
  if (operand.type.kind === 'date' && isCounted(type) && !hasTime) {
    const moveDate = countsMonths(type) ? addMonths : addDays;
    const unit = FIELD_SIZES[countsMonths(type) ? 'month' : 'day'];
    return nullStrict(DATE, [operand, amount], (date: string, count: bigint) =>
      moveDate(date, Number(count / unit)),
    );
  }
  const start = operand.type.kind === 'datetime' ? operand : coerce(operand, 'datetime', context);
  const zone = zoneOf(start.type, context);
  const moved = nullStrict(start.type, [start, amount], (datetime: string, interval: Present) =>
    moveDatetime(datetime, asCalendarInterval(interval, type), zone),
  );
  return operand.type.kind === 'date' && hasTime
    ? moved
    : context.cast(moved, isText(operand.type) ? STRING : operand.type);
}

/** As in Spark, it is the difference on the wall clock, whether or not the clocks changed in between. */
function difference(left: Expression, right: Expression, context: CallContext): Expression {
  const pair = [left, right];
  // Spark reads text here only when a date is taken from it.
  const readsText = isText(left.type) && right.type.kind === 'date';
  const wrong = !readsText && pair.find(({ type }) => !isTemporal(type) && type.kind !== 'null');
  if (wrong) throw wrongType(wrong, 'a date, a timestamp or an interval', context);
  const timestamp = pair.find(({ type }) => type.kind === 'datetime')?.type;
  if (!timestamp) {
    const dates = pair.map((operand) => context.cast(operand, DATE));
    return nullStrict(
      { kind: 'interval', fields: ['day', 'day'] },
      dates,
      (end: string, start: string) => BigInt(epochDays(end) - epochDays(start)) * MICROS_PER_DAY,
    );
  }
  const datetimes = pair.map((operand) => context.cast(operand, timestamp));
  return nullStrict(
    DAY_TO_SECOND,
    datetimes,
    (end: string, start: string) => TimeZone.UTC.epochMicros(end) - TimeZone.UTC.epochMicros(start),
  );
}

const addIntervals: Bind<Expression> = (args, context) => {
  const { type, args: pair } = unify(args, context);
  if (isCounted(type))
    return nullStrict(type, pair, (left: bigint, right: bigint) =>
      checkedInterval(left + right, type, `"${context.name}"`),
    );
  return nullStrict(type, pair, (left: CalendarInterval, right: CalendarInterval) =>
    checkedCalendar([left[0] + right[0], left[1] + right[1], left[2] + right[2]], context),
  );
};

function checkedCalendar(interval: CalendarInterval, { name }: CallContext): CalendarInterval {
  if (!fitCalendarInterval(interval)) throw overflow(`"${name}"`, 'interval');
  return interval;
}

export function negateIntervalIf(test: (sign: number) => boolean): Bind<Expression> {
  return (args, context) => {
    const operand = onlyArgument(args, context);
    const { type } = operand;
    if (isCounted(type))
      return nullStrict(type, args, (count: bigint) =>
        test(Number(count)) ? checkedInterval(-count, type, `"${context.name}"`) : count,
      );
    // A calendar interval has no one sign, so only a test that does not look at the sign applies.
    if (type.kind !== 'interval' || test(1) !== test(-1))
      throw wrongType(operand, 'a number or an interval', context);
    return nullStrict(type, args, ([months, days, micros]: CalendarInterval) =>
      test(1) ? checkedCalendar([-months, -days, -micros], context) : [months, days, micros],
    );
  };
}

export function countedType(argument: Expression, context: CallContext): CountedInterval {
  if (isCounted(argument.type)) return argument.type;
  throw wrongType(argument, 'a number, or an interval of either months or days to seconds', context);
}

/** The months or microseconds of an interval. */
export function countAsDouble(interval: Expression): Expression {
  return nullStrict(DOUBLE, [interval], (count: bigint) => Number(count));
}

/** Both operations round to a whole month or microsecond, with halves away from zero. */
function scaling(
  onDouble: (count: number, factor: number) => number,
  onDecimal: (count: Decimal, factor: Decimal) => Decimal,
): Bind<Expression> {
  return (args, context) => {
    requireCount(args, context, 2);
    const type = withAllFields(countedType(at(args, 0), context));
    const factor = numeric(at(args, 1), context);
    const operands = [at(args, 0), context.cast(factor, isFloating(factor.type) ? DOUBLE : UNBOUNDED)];
    return nullStrict(type, operands, (count: bigint, by: number | Decimal) => {
      const exact =
        by instanceof Decimal
          ? onDecimal(new Decimal(count), by)
          : Decimal.parse(onDouble(Number(count), by).toFixed(20));
      if (!exact) throw overflow(`"${context.name}"`, typeName(type));
      return checkedInterval(exact.toScale(0).unscaled, type, `"${context.name}"`);
    });
  };
}

const multiplied = scaling(
  (count, factor) => count * factor,
  (count, factor) => count.multiply(factor),
);

export const multiplyInterval: Bind<Expression> = (args, context) =>
  multiplied(args[1]?.type.kind === 'interval' ? args.toReversed() : args, context);

export const divideInterval: Bind<Expression> = scaling(
  (count, divisor) => (divisor === 0 ? dividedByZero() : count / divisor),
  (count, divisor) => (divisor.sign === 0 ? dividedByZero() : count.divide(divisor, 0)),
);

/** Unlike a number's, Spark's division of an interval by zero fails. */
function dividedByZero(): never {
  throw new RowError(
    'DIVISION_BY_ZERO',
    'An interval is divided by zero. Use try_divide to get null instead.',
  );
}

export const intervalRatio: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const pair = unify(args, context).args;
  countedType(at(pair, 0), context);
  return nullStrict(LONG, pair, (left: bigint, right: bigint) =>
    right === 0n ? null : checkedLong(left / right, '"div"'),
  );
};
