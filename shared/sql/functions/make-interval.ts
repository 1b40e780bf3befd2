import { at } from '../../core/collections.ts';
import type { Decimal } from '../../core/values/decimal.ts';
import { type IntervalType, typeName } from '../../core/values/types.ts';
import { overflow } from '../errors.ts';
import { type Expression, nullStrict } from '../expression.ts';
import { LONG } from '../types/coercion.ts';
import { decimalType } from '../types/decimal-types.ts';
import {
  CALENDAR_INTERVAL,
  type CalendarInterval,
  DAY_TO_SECOND,
  FIELD_SIZES,
  fitCalendarInterval,
  fitInterval,
  isCounted,
  MICROS_PER_DAY,
  YEAR_TO_MONTH,
} from '../types/intervals.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import { coerce, numeric, requireCount } from './signature.ts';

/** Spark's functions that build an interval take each part or leave it at zero, from the largest down. */
function building(
  type: IntervalType,
  sizes: readonly CalendarInterval[],
  onOverflow: 'null' | 'fail',
): Bind<Expression> {
  return (args, context) => {
    requireCount(args, context, 0, sizes.length);
    const amounts = args.map((argument, index) =>
      at(sizes, index) === SECONDS
        ? nullStrict(
            LONG,
            [context.cast(numeric(argument, context), decimalType(18, 6))],
            (seconds: Decimal) => seconds.unscaled,
          )
        : context.cast(coerce(argument, 'int', context), LONG),
    );
    return nullStrict(type, amounts, (...values: bigint[]) => {
      const total = (part: 0 | 1 | 2): bigint =>
        values.reduce((sum, value, index) => sum + value * at(sizes, index)[part], 0n);
      const interval = isCounted(type)
        ? fitInterval(total(0) + total(1) * MICROS_PER_DAY + total(2), type)
        : fitCalendarInterval([total(0), total(1), total(2)]);
      if (interval === null && onOverflow === 'fail') throw overflow(`"${context.name}"`, typeName(type));
      return interval;
    });
  };
}

/** Seconds are given with six places, so they are counted in microseconds. */
const SECONDS: CalendarInterval = [0n, 0n, 1n];
const MONTH_PARTS: readonly CalendarInterval[] = [
  [12n, 0n, 0n],
  [1n, 0n, 0n],
];
const DAY_PARTS: readonly CalendarInterval[] = [
  [0n, 1n, 0n],
  [0n, 0n, FIELD_SIZES.hour],
  [0n, 0n, FIELD_SIZES.minute],
  SECONDS,
];

export const INTERVALS: readonly FunctionDefinition[] = [
  scalar(
    'make_ym_interval([years[, months]])',
    'An interval of years and months.',
    building(YEAR_TO_MONTH, MONTH_PARTS, 'fail'),
  ),
  scalar(
    'make_dt_interval([days[, hours[, minutes[, seconds]]]])',
    'An interval of days to seconds.',
    building(DAY_TO_SECOND, DAY_PARTS, 'fail'),
  ),
  scalar(
    'make_interval([years[, months[, weeks[, days[, hours[, minutes[, seconds]]]]]]])',
    'An interval that may mix months with days; null on overflow.',
    building(CALENDAR_INTERVAL, [...MONTH_PARTS, [0n, 7n, 0n], ...DAY_PARTS], 'null'),
    { names: ['try_make_interval'] },
  ),
];
