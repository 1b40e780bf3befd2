import { at } from '../../core/collections.ts';
import {
  type DatetimeFields,
  datetimeFields,
  pad,
  wallSeconds,
  weekday,
} from '../../core/values/calendar.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import { dayOfYear, MONTHS, quarterOf, WEEKDAYS } from '../date-fields.ts';
import { type PatternPart, readPattern } from './datetime-pattern.ts';
import { zoneNameWriter } from './zone-names.ts';

const ORDINALS = ['1st', '2nd', '3rd', '4th'];

/** The long forms of `Z` are those of other letters. */
const ZONE_FORMS: Readonly<Record<number, readonly [letter: string, count: number]>> = {
  4: ['O', 4],
  5: ['X', 5],
};

export function datetimeFormatter(pattern: string, timeZone: TimeZone): (datetime: string) => string {
  const write = writerOf(readPattern(pattern), timeZone);
  return (datetime) => write(datetime, datetimeFields(datetime));
}

type Writer = (datetime: string, fields: DatetimeFields) => string;

function writerOf(parts: readonly PatternPart[], timeZone: TimeZone): Writer {
  const writers = parts.map((part): Writer => {
    if ('text' in part) return () => part.text;
    if ('optional' in part) return writerOf(part.optional, timeZone);
    const { letter, count } = part;
    if (letter === 'V') return () => timeZone.name;
    if (letter === 'z') return zoneNameWriter(timeZone, count === 4 ? 'long' : 'short');
    if (!'XxZO'.includes(letter)) return (datetime, fields) => fieldText(letter, count, fields, datetime);
    return (datetime) => offsetText(letter, count, wallSeconds(datetime) - timeZone.epochSeconds(datetime));
  });
  return (datetime, fields) => writers.map((write) => write(datetime, fields)).join('');
}

function fieldText(letter: string, count: number, fields: DatetimeFields, datetime: string): string {
  const name = (full: string): string => (count === 4 ? full : full.slice(0, 3));
  switch (letter) {
    case 'y':
      return pad(count === 2 ? fields.year % 100 : fields.year, count);
    case 'M':
    case 'L':
      return count > 2 ? name(at(MONTHS, fields.month - 1)) : pad(fields.month, count);
    case 'D':
      return pad(dayOfYear(datetime), count);
    case 'E':
      return name(at(WEEKDAYS, weekday(datetime)));
    case 'Q':
    case 'q':
      return quarterText(quarterOf(datetime), count);
    case 'G':
      return count === 4 ? 'Anno Domini' : 'AD';
    case 'a':
      return fields.hour < 12 ? 'AM' : 'PM';
    case 'S':
      return pad(fields.micro, 6).padEnd(count, '0').slice(0, count);
    default: {
      const { day, hour, minute, second } = fields;
      const numbers: Record<string, number> = {
        d: day,
        F: ((day - 1) % 7) + 1,
        H: hour,
        k: hour || 24,
        K: hour % 12,
        h: hour % 12 || 12,
        m: minute,
        s: second,
      };
      return pad(numbers[letter] ?? 0, count);
    }
  }
}

function quarterText(quarter: number, count: number): string {
  if (count <= 2) return pad(quarter, count);
  return count === 3 ? `Q${quarter}` : `${ORDINALS[quarter - 1]} quarter`;
}

function offsetText(letter: string, count: number, offset: number): string {
  if (letter === 'Z') return offsetText(...(ZONE_FORMS[count] ?? ['x', 2]), offset);
  if (offset === 0 && letter !== 'x') return letter === 'X' ? 'Z' : 'GMT';
  const [sign, size] = [offset < 0 ? '-' : '+', Math.abs(offset)];
  const [hours, minutes, seconds] = [Math.trunc(size / 3600), Math.trunc(size / 60) % 60, size % 60];
  const showsSeconds = seconds > 0 && (count > 3 || letter === 'O');
  const rest = showsSeconds ? [minutes, seconds] : count > 1 || minutes > 0 ? [minutes] : [];
  const first = letter === 'O' ? `GMT${sign}${pad(hours, count === 4 ? 2 : 1)}` : sign + pad(hours, 2);
  return [first, ...rest.map((part) => pad(part, 2))].join(
    letter === 'O' || count === 3 || count === 5 ? ':' : '',
  );
}
