import { RowError } from '../errors.ts';
import { digitsAt } from './digits.ts';

/**
 * Arithmetic on canonical date and datetime text, in the proleptic Gregorian calendar.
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
const DAYS_IN_400_YEARS = 146_097;
const [DASH, SPACE, COLON, POINT, ZERO] = [45, 32, 58, 46, 48];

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

const tens = (number: number): number => ZERO + (((number / 10) | 0) % 10);
const ones = (number: number): number => ZERO + (number % 10);

function centuryOf(year: number): number {
  if (year >= 1 && year <= 9999) return (year / 100) | 0;
  throw new RowError('DATE_OUT_OF_RANGE', 'A date falls outside the years 0001 to 9999.');
}

/** From character codes, since joined pieces would each be a string, and would have to be copied before use. */
export function formatDate({ year, month, day }: DateFields): string {
  const century = centuryOf(year);
  // biome-ignore format: one line for each part
  return String.fromCharCode(
    tens(century), ones(century), tens(year), ones(year),
    DASH, tens(month), ones(month),
    DASH, tens(day), ones(day),
  );
}

export function formatDatetime({ year, month, day, hour, minute, second, micro }: DatetimeFields): string {
  const [century, first, middle] = [centuryOf(year), (micro / 10_000) | 0, (micro / 100) | 0];
  // biome-ignore format: one line for each part
  return String.fromCharCode(
    tens(century), ones(century), tens(year), ones(year),
    DASH, tens(month), ones(month),
    DASH, tens(day), ones(day),
    SPACE, tens(hour), ones(hour),
    COLON, tens(minute), ones(minute),
    COLON, tens(second), ones(second),
    POINT, tens(first), ones(first), tens(middle), ones(middle), tens(micro), ones(micro),
  );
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

/** The other way from `daysOf`. */
function fieldsOfDays(days: number): DateFields {
  const cycles = Math.floor((days + DAYS_BEFORE_1970) / DAYS_IN_400_YEARS);
  const inCycle = (days + DAYS_BEFORE_1970 - cycles * DAYS_IN_400_YEARS) | 0;
  const leapDays = ((inCycle / 1460) | 0) - ((inCycle / 36_524) | 0) + ((inCycle / 146_096) | 0);
  const years = ((inCycle - leapDays) / 365) | 0;
  const inYear = inCycle - (years * 365 + (years >> 2) - ((years / 100) | 0));
  const months = ((inYear * 5 + 2) / 153) | 0;
  return {
    year: cycles * 400 + years + (months < 10 ? 0 : 1),
    month: months < 10 ? months + 3 : months - 9,
    day: inYear - (((months * 153 + 2) / 5) | 0) + 1,
  };
}

export function dateOfEpochDays(days: number): string {
  return formatDate(fieldsOfDays(days));
}

/** Whole seconds from 1970-01-01 00:00:00 on the same clock. */
export function wallSeconds(datetime: string): number {
  return epochDays(datetime) * SECONDS_PER_DAY + secondOfDay(datetime);
}

/** The same in whole milliseconds, for a date or a datetime. */
export function wallMs(text: string): number {
  const datetime = text.length > 'YYYY-MM-DD'.length ? text : text + MIDNIGHT;
  return wallSeconds(datetime) * 1000 + digitsAt(datetime, 20, 23);
}

export function datetimeOfWallMs(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  return datetimeOfWallSeconds(seconds, (ms - seconds * 1000) * 1000);
}

export function secondOfDay(datetime: string): number {
  return digitsAt(datetime, 11, 13) * 3600 + digitsAt(datetime, 14, 16) * 60 + digitsAt(datetime, 17, 19);
}

export function microOf(datetime: string): number {
  return digitsAt(datetime, 20, 26);
}

export function datetimeOfWallSeconds(seconds: number, micro = 0): string {
  const days = Math.floor(seconds / SECONDS_PER_DAY);
  const rest = (seconds - days * SECONDS_PER_DAY) | 0;
  const { year, month, day } = fieldsOfDays(days);
  return formatDatetime({
    year,
    month,
    day,
    hour: (rest / 3600) | 0,
    minute: ((rest / 60) | 0) % 60,
    second: rest % 60,
    micro: micro | 0,
  });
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
