import { at, chunks } from '../../core/collections.ts';
import { Decimal } from '../../core/values/decimal.ts';
import type { IntervalField } from '../../core/values/types.ts';
import {
  type CalendarInterval,
  type CountedInterval,
  FIELD_SIZES,
  fieldsOf,
  fitCalendarInterval,
  fitInterval,
  MICROS_PER_DAY,
  separatorBefore,
  spanning,
} from './intervals.ts';

/** Intervals from text, in literals and casts alike. Each reader gives null for text that it cannot read. */

/** The field that each unit counts towards, and the months or microseconds in one of it. */
const UNITS = new Map<string, readonly [IntervalField, bigint]>([
  ...Object.entries(FIELD_SIZES).map(([field, size]) => [field, [field as IntervalField, size]] as const),
  ['week', ['day', 7n * MICROS_PER_DAY]],
  ['millisecond', ['second', 1000n]],
  ['microsecond', ['second', 1n]],
]);

/** How many of each field make one of the field before it. */
const FIELD_LIMITS: Partial<Record<IntervalField, number>> = { month: 12, hour: 24, minute: 60, second: 60 };

const MAX_TEXT_LENGTH = 1000;

/** The field of a unit such as `weeks`, and the months or microseconds in one of it. */
export function intervalUnit(word: string): readonly [IntervalField, bigint] | undefined {
  return UNITS.get(word.toLowerCase().replace(/s$/, ''));
}

/** Reads `day` or `year to month`. */
export function readIntervalType(text: string): CountedInterval | undefined {
  const names = text.toLowerCase().split(/\s+to\s+/);
  if (names.length > 2 || !names.every((name) => Object.hasOwn(FIELD_SIZES, name))) return undefined;
  const type = spanning(names as IntervalField[]);
  return type && [...new Set(type.fields)].join() === names.join() ? type : undefined;
}

/** Reads amounts and units, such as `1 day 2 hours`, and says which fields they named. */
export function readUnits(text: string): { interval: CalendarInterval; fields: IntervalField[] } | null {
  if (text.length > MAX_TEXT_LENGTH) return null;
  const words = text
    .trim()
    .replace(/^interval\s+/i, '')
    .replace(/([+-])\s+/g, '$1')
    .split(/\s+/);
  let [months, days, micros] = [0n, 0n, 0n];
  const fields: IntervalField[] = [];
  for (const [amountText = '', unitName = ''] of chunks(words, 2)) {
    const [field, size] = intervalUnit(unitName) ?? [];
    const shape = size === FIELD_SIZES.second ? /^[+-]?\d*(\.\d{0,9})?$/ : /^[+-]?\d+$/;
    const amount = shape.test(amountText) ? Decimal.parse(amountText) : undefined;
    if (!field || !size || !amount) return null;
    const count = amount.multiply(new Decimal(size)).toScale(0, 'down').unscaled;
    if (field === 'year' || field === 'month') months += count;
    else if (field === 'day') days += count / MICROS_PER_DAY;
    else micros += count;
    fields.push(field);
  }
  const interval = fitCalendarInterval([months, days, micros]);
  return interval && { interval, fields };
}

/** Reads the fields of a type in their short form, such as `-1-6` or `3 04:05:06.7`. */
export function readFields(text: string, type: CountedInterval): bigint | null {
  const fields = fieldsOf(type);
  const sources = fields.map((field, index) => {
    const fraction = field === 'second' ? String.raw`(?:\.\d{1,9})?` : '';
    return index === 0
      ? String.raw`(\d{1,19}${fraction})`
      : String.raw`${separatorBefore(field)}(\d\d?${fraction})`;
  });
  const [, sign, ...amounts] = new RegExp(`^([+-]?)${sources.join('')}$`).exec(text.trim()) ?? [];
  if (sign === undefined) return null;
  let count = 0n;
  for (const [index, field] of fields.entries()) {
    const amount = at(amounts, index);
    if (index > 0 && Number(amount) >= (FIELD_LIMITS[field] ?? 0)) return null;
    count += (Decimal.parse(amount) as Decimal)
      .multiply(new Decimal(FIELD_SIZES[field]))
      .toScale(0, 'down').unscaled;
  }
  return fitInterval(sign === '-' ? -count : count, type);
}

/** As a cast reads it: the short form, or a whole literal of the same type. */
export function readCountedInterval(text: string, type: CountedInterval): bigint | null {
  if (text.length > MAX_TEXT_LENGTH) return null;
  const [, sign, quoted, fields = ''] = /^interval\s+([+-]?)'([^']*)'\s+(\w.*)$/is.exec(text.trim()) ?? [];
  if (quoted === undefined) return readFields(text, type);
  const count =
    readIntervalType(fields)?.fields.join() === type.fields.join() ? readFields(quoted, type) : null;
  return count !== null && sign === '-' ? fitInterval(-count, type) : count;
}
