import { RowError } from '../../core/errors.ts';
import { formatDate, formatDatetime, isRealDate, isRealDatetime } from '../../core/values/calendar.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { TimeZone } from '../../core/values/time-zone.ts';

/** How Spark's casts read text. Each gives null for text that it cannot read. */

const INTEGER = /^([+-]?)(\d*)(\.\d*)?$/;
const FLOATING = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)[df]?$/i;
const DATE = /^([+-]?\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?$/s;
const TIME = String.raw`(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?(\D.*)?)?)?`;
const DATETIME = new RegExp(String.raw`^([+-]?\d{4,6})(?:-(\d\d?)(?:-(\d\d?)(?:[ T]${TIME})?)?)?$`, 's');
const TIME_ALONE = /^(?:T\d\d?|\d\d?:\d\d?)(?::\d|$)/;

const NOT_FINITE = new Map([
  ['inf', Number.POSITIVE_INFINITY],
  ['+inf', Number.POSITIVE_INFINITY],
  ['infinity', Number.POSITIVE_INFINITY],
  ['+infinity', Number.POSITIVE_INFINITY],
  ['-inf', Number.NEGATIVE_INFINITY],
  ['-infinity', Number.NEGATIVE_INFINITY],
  ['nan', Number.NaN],
]);

/** Java trims control characters and spaces, but not the wider spaces that JavaScript does. */
function trimControls(text: string): string {
  let [start, end] = [0, text.length];
  while (start < end && text.charCodeAt(start) <= 32) start++;
  while (end > start && text.charCodeAt(end - 1) <= 32) end--;
  return text.slice(start, end);
}

/** A plain cast drops a fraction, so "3.7" is 3; `try_cast` does not accept one. */
export function readInteger(text: string, allowFraction: boolean): bigint | null {
  const [, sign, digits = '', fraction] = INTEGER.exec(trimControls(text)) ?? [];
  if (fraction === undefined ? digits === '' : !allowFraction) return null;
  const significant = digits.replace(/^0+/, '');
  return significant.length > 19 ? null : BigInt(`${sign}0${significant}`);
}

export function readDouble(text: string): number | null {
  const trimmed = trimControls(text);
  const number = FLOATING.exec(trimmed)?.[1];
  return number === undefined ? (NOT_FINITE.get(trimmed.toLowerCase()) ?? null) : Number(number);
}

export function readDecimal(text: string): Decimal | null {
  return Decimal.parse(trimControls(text)) ?? null;
}

export function readBoolean(text: string): boolean | null {
  const word = trimControls(text).toLowerCase();
  if (['t', 'true', 'y', 'yes', '1'].includes(word)) return true;
  return ['f', 'false', 'n', 'no', '0'].includes(word) ? false : null;
}

export function readDate(text: string): string | null {
  const [, year, month = 1, day = 1] = DATE.exec(trimControls(text)) ?? [];
  const fields = { year: Number(year), month: Number(month), day: Number(day) };
  return year !== undefined && isRealDate(fields) ? formatDate(fields) : null;
}

/** Without a `timeZone` to convert to, a zone in the text is checked and then dropped. */
export function readDatetime(text: string, timeZone: TimeZone | undefined): string | null {
  const trimmed = trimControls(text);
  const [, year, month = 1, day = 1, hour = 0, minute = 0, second = 0, fraction = '', zoneName] =
    DATETIME.exec(trimmed) ?? [];
  if (timeZone && TIME_ALONE.test(trimmed)) {
    throw new RowError(
      'TIME_WITHOUT_DATE',
      'A time without a date would take the day on which it is run. Add a date.',
    );
  }
  const fields = {
    year: Number(year),
    month: Number(month),
    day: Number(day),
    hour: Number(hour),
    minute: Number(minute),
    second: Number(second),
    micro: Number(fraction.slice(0, 6).padEnd(6, '0')),
  };
  if (year === undefined || !isRealDatetime(fields)) return null;
  if (zoneName === undefined) return formatDatetime(fields);
  const zone = TimeZone.named(zoneName.trim().replace(/:(\d)$/, ':0$1'));
  return zone ? (timeZone?.convertFrom(zone, formatDatetime(fields)) ?? formatDatetime(fields)) : null;
}
