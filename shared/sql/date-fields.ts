import { daysOf, epochDays } from '../core/values/calendar.ts';
import { digitsAt } from '../core/values/digits.ts';

/** What the date functions and the date patterns both read from a date. */

const MONTH_NAMES = 'January February March April May June July August September October November December';
export const MONTHS: readonly string[] = MONTH_NAMES.split(' ');
export const WEEKDAYS: readonly string[] = 'Monday Tuesday Wednesday Thursday Friday Saturday Sunday'.split(
  ' ',
);

export const yearOf = (date: string): number => digitsAt(date, 0, 4);
export const monthOf = (date: string): number => digitsAt(date, 5, 7);

export function quarterOf(date: string): number {
  return Math.ceil(monthOf(date) / 3);
}

export function dayOfYear(date: string): number {
  return epochDays(date) - daysOf(yearOf(date), 1, 1) + 1;
}
