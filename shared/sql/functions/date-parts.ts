import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { suggestion } from '../../core/suggest.ts';
import { addDays, microOf, weekday } from '../../core/values/calendar.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { digitsAt } from '../../core/values/digits.ts';
import {
  type DataType,
  type IntervalField,
  type IntervalType,
  type Present,
  typeName,
  type Value,
} from '../../core/values/types.ts';
import { dayOfYear, MONTHS, monthOf, quarterOf, WEEKDAYS, yearOf } from '../date-fields.ts';
import { constant, constantValue, type Expression, nullStrict } from '../expression.ts';
import { DOUBLE, INT } from '../types/coercion.ts';
import { decimalType } from '../types/decimal-types.ts';
import {
  asCalendarInterval,
  type CalendarInterval,
  FIELD_SIZES,
  fieldsOf,
  isCounted,
  MICROS_PER_DAY,
} from '../types/intervals.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import { requireCount, strict } from './signature.ts';

/** An ISO week belongs to the year that its Thursday falls in. */
function thursdayOf(date: string): string {
  return addDays(date, 3 - weekday(date));
}

const datePart = (compute: (date: string) => number): Bind<Expression> => strict(['date'], 'int', compute);
const timePart = (start: number): Bind<Expression> =>
  strict(['datetime'], 'int', (datetime) => digitsAt(datetime, start, start + 2));

const year = datePart(yearOf);
const quarter = datePart(quarterOf);
const month = datePart(monthOf);
const week = datePart((date) => Math.ceil(dayOfYear(thursdayOf(date)) / 7));
const day = datePart((date) => digitsAt(date, 8, 10));
const dayFromSunday = datePart((date) => ((weekday(date) + 1) % 7) + 1);
const [hour, minute] = [timePart(11), timePart(14)];

const exactSecond = strict(
  ['datetime'],
  decimalType(8, 6),
  (datetime) => new Decimal(BigInt(digitsAt(datetime, 17, 19) * 1e6 + microOf(datetime)), 6),
);

const FIELD_SPELLINGS: readonly [string, Bind<Expression>][] = [
  ['year y years yr yrs', year],
  ['yearofweek', datePart((date) => yearOf(thursdayOf(date)))],
  ['quarter qtr', quarter],
  ['month mon mons months', month],
  ['week w weeks', week],
  ['day d days', day],
  ['dayofweek dow', dayFromSunday],
  ['dayofweek_iso dow_iso', datePart((date) => weekday(date) + 1)],
  ['doy', datePart(dayOfYear)],
  ['hour h hours hr hrs', hour],
  ['minute m min mins minutes', minute],
  ['second s sec seconds secs', exactSecond],
];

const FIELDS = new Map(
  FIELD_SPELLINGS.flatMap(([names, bind]) =>
    names.split(' ').map((name, _, all) => [name, [at(all, 0), bind]] as const),
  ),
);

/** Each field of an interval, less the whole larger fields in it. */
const INTERVAL_PARTS = new Map<string, readonly [DataType, (interval: CalendarInterval) => Value]>([
  ['year', [INT, ([months]) => Number(months / 12n)]],
  ['month', [{ kind: 'byte' }, ([months]) => Number(months % 12n)]],
  ['day', [INT, ([, days, micros]) => Number(days + micros / MICROS_PER_DAY)]],
  ['hour', [{ kind: 'byte' }, ([, , micros]) => Number((micros / FIELD_SIZES.hour) % 24n)]],
  ['minute', [{ kind: 'byte' }, ([, , micros]) => Number((micros / FIELD_SIZES.minute) % 60n)]],
  ['second', [decimalType(8, 6), ([, , micros]) => new Decimal(micros % FIELD_SIZES.minute, 6)]],
]);

function intervalPart(field: string, source: Expression, type: IntervalType): Expression {
  const [result, read] = INTERVAL_PARTS.get(field) ?? [];
  if (!result || !read || (isCounted(type) && !fieldsOf(type).includes(field as IntervalField)))
    throw new InvalidExpression(`An ${typeName(type)} has no field "${field}".`);
  return nullStrict(result, [source], (interval: Present) => read(asCalendarInterval(interval, type)));
}

const extract: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const written = constantValue(at(args, 0), 'The field');
  if (written === null) return constant(DOUBLE, null);
  const field = String(written).toLowerCase();
  const [name, bind] = FIELDS.get(field) ?? [];
  if (!name || !bind)
    throw new InvalidExpression(`Unknown field "${field}".${suggestion(field, FIELDS.keys())}`);
  const source = at(args, 1);
  return source.type.kind === 'interval' ? intervalPart(name, source, source.type) : bind([source], context);
};

export const DATE_PARTS: readonly FunctionDefinition[] = [
  scalar('year(date)', 'The year.', year),
  scalar('quarter(date)', 'The quarter, 1 to 4.', quarter),
  scalar('month(date)', 'The month, 1 to 12.', month),
  scalar('weekofyear(date)', 'The ISO week, 1 to 53.', week),
  scalar('day(date)', 'The day of the month.', day, { names: ['dayofmonth'] }),
  scalar('dayofyear(date)', 'The day of the year, from 1.', datePart(dayOfYear)),
  scalar('dayofweek(date)', '1 for Sunday to 7 for Saturday.', dayFromSunday),
  scalar('weekday(date)', '0 for Monday to 6 for Sunday.', datePart(weekday)),
  scalar(
    'dayname(date)',
    'The day in three letters.',
    strict(['date'], 'string', (date) => at(WEEKDAYS, weekday(date)).slice(0, 3)),
  ),
  scalar(
    'monthname(date)',
    'The month in three letters.',
    strict(['date'], 'string', (date) => at(MONTHS, monthOf(date) - 1).slice(0, 3)),
  ),
  scalar('hour(timestamp)', 'The hour.', hour),
  scalar('minute(timestamp)', 'The minute.', minute),
  scalar('second(timestamp)', 'The whole second.', timePart(17)),
  scalar('extract(field from source)', 'One field, such as year, week, dow, doy or second.', extract, {
    takesUnit: true,
  }),
  scalar('date_part(field, source)', 'The same as extract, with the field as a string.', extract, {
    names: ['datepart'],
  }),
];
