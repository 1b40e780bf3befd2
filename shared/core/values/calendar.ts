import { RowError } from '../errors.ts';
import { digitsAt } from './digits.ts';

/**
 * Arithmetic on canonical date and datetime text, in the proleptic Gregorian calendar. `Date` serves
 * for whole UTC days only, where it is exact and ignores the process's time zone.
 */

export const SECONDS_PER_DAY = 86_400;
export const MICROS_PER_SECOND = 1_000_000n;
export const MIDNIGHT = ' 00:00:00.000000';

export interface DateFields {
  readonly year: number;
  readonly month: number;
  readonly day: number;
}

export interface DatetimeFields extends DateFields {
  readonly hour: number;
  readonly minute: number;
  readonly second: number;
  readonly micro: number;
}

const MONTH_LENGTHS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
/** From March 1 of the year 0. */
const DAYS_BEFORE_1970 = 719_468;

export function daysInMonth(year: number, month: number): number {
  const isLeap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  return month === 2 && isLeap ? 29 : (MONTH_LENGTHS[month - 1] ?? 0);
}

export function isRealDate({ year, month, day }: DateFields): boolean {
  return day >= 1 && day <= daysInMonth(year, month);
}

export function isRealDatetime(fields: DatetimeFields): boolean {
  const { hour, minute, second } = fields;
  return isRealDate(fields) && Math.min(hour, minute, second) >= 0 && hour < 24 && minute < 60 && second < 60;
}

export function pad(value: number, width: number): string {
  return String(value).padStart(width, '0');
}

export function formatDate({ year, month, day }: DateFields): string {
  if (!(year >= 1 && year <= 9999)) {
    throw new RowError('DATE_OUT_OF_RANGE', 'A date falls outside the years 0001 to 9999.');
  }
  return `${pad(year, 4)}-${pad(month, 2)}-${pad(day, 2)}`;
}

export function formatDatetime(fields: DatetimeFields): string {
  const { hour, minute, second, micro } = fields;
  return `${formatDate(fields)} ${pad(hour, 2)}:${pad(minute, 2)}:${pad(second, 2)}.${pad(micro, 6)}`;
}

/** The date fields of a date or a datetime. */
export function dateFields(text: string): DateFields {
  return { year: digitsAt(text, 0, 4), month: digitsAt(text, 5, 7), day: digitsAt(text, 8, 10) };
}

export function datetimeFields(text: string): DatetimeFields {
  return {
    year: digitsAt(text, 0, 4),
    month: digitsAt(text, 5, 7),
    day: digitsAt(text, 8, 10),
    hour: digitsAt(text, 11, 13),
    minute: digitsAt(text, 14, 16),
    second: digitsAt(text, 17, 19),
    micro: digitsAt(text, 20, 26),
  };
}

export function daysOf(year: number, month: number, day: number): number {
  // Counted from March, a year has its leap day last, and every five months have 153 days.
  const months = year * 12 + month - 3;
  const years = Math.floor(months / 12);
  const leapDays = Math.floor(years / 4) - Math.floor(years / 100) + Math.floor(years / 400);
  const daysInYear = Math.floor(((months - years * 12) * 153 + 2) / 5) + day - 1;
  return years * 365 + leapDays + daysInYear - DAYS_BEFORE_1970;
}

/** Days since 1970-01-01, for a date or a datetime. */
export function epochDays(text: string): number {
  return daysOf(digitsAt(text, 0, 4), digitsAt(text, 5, 7), digitsAt(text, 8, 10));
}

export function dateOfEpochDays(days: number): string {
  const date = new Date(days * SECONDS_PER_DAY * 1000);
  return formatDate({ year: date.getUTCFullYear(), month: date.getUTCMonth() + 1, day: date.getUTCDate() });
}

/** Whole seconds from 1970-01-01 00:00:00 on the same clock. */
export function wallSeconds(datetime: string): number {
  return epochDays(datetime) * SECONDS_PER_DAY + secondOfDay(datetime);
}

export function secondOfDay(datetime: string): number {
  return digitsAt(datetime, 11, 13) * 3600 + digitsAt(datetime, 14, 16) * 60 + digitsAt(datetime, 17, 19);
}

export function microOf(datetime: string): number {
  return digitsAt(datetime, 20, 26);
}

export function datetimeOfWallSeconds(seconds: number, micro = 0): string {
  const days = Math.floor(seconds / SECONDS_PER_DAY);
  const rest = seconds - days * SECONDS_PER_DAY;
  const time = [Math.floor(rest / 3600), Math.floor(rest / 60) % 60, rest % 60].map((part) => pad(part, 2));
  return `${dateOfEpochDays(days)} ${time.join(':')}.${pad(micro, 6)}`;
}

/** Moves a date or datetime by whole months; a day past the new month's end becomes its last day. */
export function addMonths(text: string, months: number): string {
  const from = dateFields(text);
  const total = from.year * 12 + from.month - 1 + months;
  const year = Math.floor(total / 12);
  const month = total - year * 12 + 1;
  return formatDate({ year, month, day: Math.min(from.day, daysInMonth(year, month)) }) + text.slice(10);
}

/** Moves a date or datetime by whole days. */
export function addDays(text: string, days: number): string {
  return dateOfEpochDays(epochDays(text) + days) + text.slice(10);
}

/** 0 for Monday to 6 for Sunday. */
export function weekday(text: string): number {
  return (((epochDays(text) + 3) % 7) + 7) % 7;
}
