import { at } from '../../core/collections.ts';
import { Decimal } from '../../core/values/decimal.ts';
import {
  type DataType,
  type IntervalField,
  type IntervalType,
  type Present,
  typeName,
} from '../../core/values/types.ts';
import { overflow } from '../errors.ts';

/**
 * Spark has three kinds of interval. One of years and months is held as a bigint of months, and one of days
 * to seconds as a bigint of microseconds. A calendar interval has no fields in its type, and mixes the two.
 */
export type CalendarInterval = readonly [months: bigint, days: bigint, micros: bigint];

export type CountedInterval = Required<IntervalType>;

export const MICROS_PER_DAY = 86_400_000_000n;

/** The months or the microseconds in one of each field, from the largest field to the smallest. */
export const FIELD_SIZES: Readonly<Record<IntervalField, bigint>> = {
  year: 12n,
  month: 1n,
  day: MICROS_PER_DAY,
  hour: 3_600_000_000n,
  minute: 60_000_000n,
  second: 1_000_000n,
};

const FIELDS = Object.keys(FIELD_SIZES) as IntervalField[];

export const YEAR_TO_MONTH: CountedInterval = { kind: 'interval', fields: ['year', 'month'] };
export const DAY_TO_SECOND: CountedInterval = { kind: 'interval', fields: ['day', 'second'] };
export const CALENDAR_INTERVAL: IntervalType = { kind: 'interval' };

/** Whether it is an interval that is held as one number, so that it can be compared, summed and divided. */
export function isCounted(type: DataType): type is CountedInterval {
  return type.kind === 'interval' && type.fields !== undefined;
}

export function holdsInterval(type: DataType): boolean {
  if (type.kind === 'array') return holdsInterval(type.element);
  if (type.kind === 'map') return holdsInterval(type.key) || holdsInterval(type.value);
  return type.kind === 'struct'
    ? type.fields.some((field) => holdsInterval(field.type))
    : type.kind === 'interval';
}

export function countsMonths({ fields }: IntervalType): boolean {
  return fields?.[0] === 'year' || fields?.[0] === 'month';
}

/** The type of a product, a quotient or a mean, which may need every field of its kind. */
export function withAllFields(type: CountedInterval): CountedInterval {
  return countsMonths(type) ? YEAR_TO_MONTH : DAY_TO_SECOND;
}

export function fieldsOf({ fields: [first, last] }: CountedInterval): IntervalField[] {
  return FIELDS.slice(FIELDS.indexOf(first), FIELDS.indexOf(last) + 1);
}

/** The narrowest type that has all these fields. Undefined if they mix months with days or less. */
export function spanning(fields: readonly IntervalField[]): CountedInterval | undefined {
  const ordered = FIELDS.filter((field) => fields.includes(field));
  const type: CountedInterval = {
    kind: 'interval',
    fields: [at(ordered, 0), at(ordered, ordered.length - 1)],
  };
  return countsMonths(type) && fieldsOf(type).includes('day') ? undefined : type;
}

/** Null if the type cannot hold so many months or microseconds. */
export function fitInterval(count: bigint, type: CountedInterval): bigint | null {
  return BigInt.asIntN(countsMonths(type) ? 32 : 64, count) === count ? count : null;
}

export function checkedInterval(count: bigint, type: CountedInterval, operation: string): bigint {
  if (fitInterval(count, type) === null) throw overflow(operation, typeName(type));
  return count;
}

export function fitCalendarInterval(interval: CalendarInterval): CalendarInterval | null {
  return interval.every((part, index) => BigInt.asIntN(index < 2 ? 32 : 64, part) === part) ? interval : null;
}

export function asCalendarInterval(value: Present, type: IntervalType): CalendarInterval {
  if (typeof value !== 'bigint') return value as CalendarInterval;
  return countsMonths(type) ? [value, 0n, 0n] : [0n, value / MICROS_PER_DAY, value % MICROS_PER_DAY];
}

export function intervalText(value: Present, type: IntervalType): string {
  return isCounted(type) ? countedText(value as bigint, type) : calendarText(value as CalendarInterval);
}

/** What stands before each field that is not the first, as in `1-2` and `3 04:05:06`. */
export function separatorBefore(field: IntervalField): string {
  return field === 'month' ? '-' : field === 'hour' ? ' ' : ':';
}

function countedText(count: bigint, type: CountedInterval): string {
  let rest = count < 0n ? -count : count;
  const parts = fieldsOf(type).map((field, index) => {
    const amount = field === 'second' ? secondsText(rest) : String(rest / FIELD_SIZES[field]);
    rest %= FIELD_SIZES[field];
    const padded = FIELDS.indexOf(field) > FIELDS.indexOf('day') ? amount.replace(/^\d\b/, '0$&') : amount;
    return index === 0 ? padded : separatorBefore(field) + padded;
  });
  return typeName(type)
    .toUpperCase()
    .replace(' ', ` '${count < 0n ? '-' : ''}${parts.join('')}' `);
}

function calendarText([months, days, micros]: CalendarInterval): string {
  const { hour, minute } = FIELD_SIZES;
  const parts = [
    `${months / 12n} years`,
    `${months % 12n} months`,
    `${days} days`,
    `${micros / hour} hours`,
    `${(micros % hour) / minute} minutes`,
    `${secondsText(micros % minute)} seconds`,
  ];
  return parts.filter((part) => !part.startsWith('0 ')).join(' ') || '0 seconds';
}

function secondsText(micros: bigint): string {
  return new Decimal(micros, 6).withoutTrailingZeros().toString();
}
