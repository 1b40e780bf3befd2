import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { suggestion } from '../../core/suggest.ts';
import {
  addDays,
  addMonths,
  dateFields,
  daysInMonth,
  epochDays,
  formatDate,
  MIDNIGHT,
  SECONDS_PER_DAY,
  wallSeconds,
  weekday,
} from '../../core/values/calendar.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { type DataType, isInteger, isText } from '../../core/values/types.ts';
import { quarterOf, WEEKDAYS } from '../date-fields.ts';
import { constantValue, type Expression } from '../expression.ts';
import { DATE, isZoneless, TIMESTAMP, TIMESTAMP_NTZ } from '../types/coercion.ts';
import {
  asCalendarInterval,
  type CalendarInterval,
  DAY_TO_SECOND,
  FIELD_SIZES,
  MICROS_PER_DAY,
} from '../types/intervals.ts';
import { type Bind, type CallContext, type FunctionDefinition, scalar } from './definition.ts';
import { moveDatetime, zoneOf } from './interval-arithmetic.ts';
import { requireCount, strict, strictIn, wrongType } from './signature.ts';

/** The months, the days and the microseconds in one of each unit. */
const UNITS = new Map<string, CalendarInterval>([
  ['year', [12n, 0n, 0n]],
  ['quarter', [3n, 0n, 0n]],
  ['month', [1n, 0n, 0n]],
  ['week', [0n, 7n, 0n]],
  ['day', [0n, 1n, 0n]],
  ['dayofyear', [0n, 1n, 0n]],
  ['hour', [0n, 0n, FIELD_SIZES.hour]],
  ['minute', [0n, 0n, FIELD_SIZES.minute]],
  ['second', [0n, 0n, FIELD_SIZES.second]],
  ['millisecond', [0n, 0n, 1000n]],
  ['microsecond', [0n, 0n, 1n]],
]);

function moveDays(sign: 1 | -1): Bind<Expression> {
  return (args, context) => {
    const days = args[1];
    if (
      days &&
      !(isInteger(days.type) && days.type.kind !== 'long') &&
      days.type.kind !== 'null' &&
      !isText(days.type)
    ) {
      throw wrongType(days, 'an int for the days', context);
    }
    return strict(['date', 'int'], 'date', (date, count) => addDays(date, sign * count))(args, context);
  };
}

/** The months in the unit, or else its microseconds. */
function unitOf(args: readonly Expression[], context: CallContext): { months: bigint; micros: bigint } {
  requireCount(args, context, 3);
  const name = String(constantValue(at(args, 0), 'The unit')).toLowerCase();
  const unit = UNITS.get(name);
  if (!unit) throw new InvalidExpression(`Unknown unit "${name}".${suggestion(name, UNITS.keys())}`);
  return { months: unit[0], micros: unit[1] * MICROS_PER_DAY + unit[2] };
}

const timestampAdd: Bind<Expression> = (args, context) => {
  const { months, micros } = unitOf(args, context);
  const type = isZoneless(at(args, 2).type) ? TIMESTAMP_NTZ : TIMESTAMP;
  return strict(['long', 'datetime'], type, (count, datetime) => {
    const [, days, rest] = asCalendarInterval(micros * count, DAY_TO_SECOND);
    return moveDatetime(datetime, [months * count, days, rest], zoneOf(type, context));
  })(args.slice(1), context);
};

const timestampDiff: Bind<Expression> = (args, context) => {
  const { months, micros } = unitOf(args, context);
  return strict(['datetime', 'datetime'], 'long', (start, end) =>
    micros
      ? (TimeZone.UTC.epochMicros(end) - TimeZone.UTC.epochMicros(start)) / micros
      : BigInt(wholeMonths(start, end)) / months,
  )(args.slice(1), context);
};

/** As Java counts them: a last month that is not complete does not count. */
function wholeMonths(start: string, end: string): number {
  const [startDate, endDate] = [start.slice(0, 10), end.slice(0, 10)];
  const [startTime, endTime] = [start.slice(10), end.slice(10)];
  const shortfall =
    Number(endDate < startDate && endTime > startTime) - Number(endDate > startDate && endTime < startTime);
  const packed = (date: string): number => {
    const { year, month, day } = dateFields(date);
    return (year * 12 + month) * 32 + day;
  };
  return Math.trunc((packed(addDays(endDate, shortfall)) - packed(startDate)) / 32);
}

function lastDay(date: string): string {
  const { year, month } = dateFields(date);
  return formatDate({ year, month, day: daysInMonth(year, month) });
}

function monthsBetween(end: string, start: string, roundOff = true): number {
  const [to, from] = [dateFields(end), dateFields(start)];
  const months = (to.year - from.year) * 12 + to.month - from.month;
  if (to.day === from.day || [end, start].every((datetime) => datetime.startsWith(lastDay(datetime))))
    return months;
  const secondOfDay = (datetime: string): number =>
    wallSeconds(datetime) - epochDays(datetime) * SECONDS_PER_DAY;
  const seconds = (to.day - from.day) * SECONDS_PER_DAY + secondOfDay(end) - secondOfDay(start);
  const exact = months + seconds / (31 * SECONDS_PER_DAY);
  return roundOff ? Math.round(exact * 1e8) / 1e8 + 0 : exact;
}

function nextDay(date: string, dayName: string): string | null {
  const wanted = WEEKDAYS.findIndex((name) =>
    [name.slice(0, 2), name.slice(0, 3), name].some((form) => form.toLowerCase() === dayName.toLowerCase()),
  );
  return wanted < 0 ? null : addDays(date, ((wanted - weekday(date) + 6) % 7) + 1);
}

function truncateDate(date: string, unit: string): string | null {
  if (/^(year|yyyy|yy)$/i.test(unit)) return `${date.slice(0, 4)}-01-01`;
  if (/^quarter$/i.test(unit))
    return formatDate({ year: dateFields(date).year, month: quarterOf(date) * 3 - 2, day: 1 });
  if (/^(month|mon|mm)$/i.test(unit)) return `${date.slice(0, 7)}-01`;
  return /^week$/i.test(unit) ? addDays(date, -weekday(date)) : null;
}

/** How much of a datetime's text each unit keeps. */
const KEPT_LENGTHS = new Map([
  ['day', 10],
  ['dd', 10],
  ['hour', 13],
  ['minute', 16],
  ['second', 19],
  ['millisecond', 23],
  ['microsecond', 26],
]);

function truncateDatetime(unit: string, datetime: string): string | null {
  const kept = KEPT_LENGTHS.get(unit.toLowerCase());
  if (kept) return datetime.slice(0, kept) + MIDNIGHT.slice(kept - 10);
  const date = truncateDate(datetime.slice(0, 10), unit);
  return date && date + MIDNIGHT;
}

function current(type: DataType): Bind<Expression> {
  return strictIn([], type, ({ clock, timeZone }) => {
    const now = clock.reader(timeZone);
    return type.kind === 'date' ? () => now().slice(0, 10) : now;
  });
}

/** With three arguments, the first a unit, these names mean the timestamp functions. */
function orWithUnit(plain: Bind<Expression>, withUnit: Bind<Expression>): Bind<Expression> {
  return (args, context) => (args.length === 3 ? withUnit : plain)(args, context);
}

export const DATE_ARITHMETIC: readonly FunctionDefinition[] = [
  scalar('current_date()', "Today, in the source's time zone.", current(DATE), {
    names: ['curdate'],
    isVolatile: () => true,
  }),
  scalar('current_timestamp()', 'When the batch began.', current(TIMESTAMP), {
    names: ['now'],
    isVolatile: () => true,
  }),
  scalar('localtimestamp()', 'The same, without a time zone.', current(TIMESTAMP_NTZ), {
    isVolatile: () => true,
  }),
  scalar('date_add(date, days)', 'A later date.', orWithUnit(moveDays(1), timestampAdd), {
    names: ['dateadd'],
    takesUnit: true,
  }),
  scalar('date_sub(date, days)', 'An earlier date.', moveDays(-1)),
  scalar(
    'add_months(date, months)',
    "Moves by months, stopping at a month's last day.",
    strict(['date', 'int'], 'date', addMonths),
  ),
  scalar(
    'datediff(end, start)',
    'The days from start to end.',
    orWithUnit(
      strict(['date', 'date'], 'int', (end, start) => epochDays(end) - epochDays(start)),
      timestampDiff,
    ),
    { names: ['date_diff'], takesUnit: true },
  ),
  scalar(
    'months_between(end, start[, round])',
    'Months from start to end, with a fraction in 31sts.',
    strict(['datetime', 'datetime', 'boolean?'], 'double', monthsBetween),
  ),
  scalar('timestampadd(unit, count, timestamp)', 'Moves by a unit from microsecond to year.', timestampAdd, {
    takesUnit: true,
  }),
  scalar('timestampdiff(unit, start, end)', 'The whole units from start to end.', timestampDiff, {
    names: ['timediff'],
    takesUnit: true,
  }),
  scalar('last_day(date)', "The month's last day.", strict(['date'], 'date', lastDay)),
  scalar(
    'next_day(date, day)',
    'The next date that falls on a day such as "Mon".',
    strict(['date', 'string'], 'date', nextDay),
  ),
  scalar(
    'trunc(date, unit)',
    'The start of the year, quarter, month or week.',
    strict(['date', 'string'], 'date', truncateDate),
  ),
  scalar(
    'date_trunc(unit, timestamp)',
    'The start of a unit from microsecond to year.',
    strict(['string', 'datetime'], 'datetime', truncateDatetime),
  ),
];
