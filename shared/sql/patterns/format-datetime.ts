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

const ORDINALS = ['1st', '2nd', '3rd', '4th'];

export function datetimeFormatter(pattern: string, timeZone: TimeZone): (datetime: string) => string {
  const parts = readPattern(pattern);
  return (datetime) => {
    const fields = datetimeFields(datetime);
    const write = (part: PatternPart): string => {
      if ('text' in part) return part.text;
      if ('optional' in part) return part.optional.map(write).join('');
      if (!'XxZ'.includes(part.letter)) return fieldText(part.letter, part.count, fields, datetime);
      return offsetText(part.letter, part.count, wallSeconds(datetime) - timeZone.epochSeconds(datetime));
    };
    return parts.map(write).join('');
  };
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
    case 'a':
      return fields.hour < 12 ? 'AM' : 'PM';
    case 'S':
      return pad(fields.micro, 6).padEnd(count, '0').slice(0, count);
    default: {
      const { day, hour, minute, second } = fields;
      const numbers: Record<string, number> = {
        d: day,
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

function offsetText(letter: string, count: number, seconds: number): string {
  if (letter === 'X' && seconds === 0) return 'Z';
  const minutes = Math.trunc(Math.abs(seconds) / 60);
  const hours = `${seconds < 0 ? '-' : '+'}${pad(Math.trunc(minutes / 60), 2)}`;
  if (letter !== 'Z' && count === 1 && minutes % 60 === 0) return hours;
  return `${hours}${letter !== 'Z' && count === 3 ? ':' : ''}${pad(minutes % 60, 2)}`;
}
