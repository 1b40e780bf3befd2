import { InvalidExpression } from '../../core/errors.ts';
import {
  addDays,
  dateFields,
  daysInMonth,
  formatDatetime,
  isRealDatetime,
} from '../../core/values/calendar.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { MONTHS } from '../date-fields.ts';
import { type PatternPart, readPattern } from './datetime-pattern.ts';
import { writtenZone } from './zone-names.ts';

type Field = Extract<PatternPart, { letter: string }>;

/** The text that was read for each letter. */
type Readings = ReadonlyMap<string, string>;

const ZONE_LETTERS = 'XxZOzV';

/**
 * Compiles a pattern into a strict parser, which gives null for text that does not fit it exactly.
 * Without a `timeZone` to convert to, a zone in the text is dropped.
 */
export function datetimeParser(
  pattern: string,
  timeZone: TimeZone | undefined,
): (text: string) => string | null {
  const fields: Field[] = [];
  const matcher = new RegExp(`^${sourceOf(readPattern(pattern), fields)}$`, 'i');
  requireOneOfEach(fields);
  const hasShortYear = fields.some(({ letter, count }) => letter === 'y' && count === 2);
  return (text) => {
    const groups = matcher.exec(text)?.slice(1);
    if (!groups) return null;
    const readings = new Map(
      fields.flatMap(({ letter }, index) => (groups[index] ? [[letter, groups[index]]] : [])),
    );
    const datetime = assemble(readings, hasShortYear);
    const letter = [...ZONE_LETTERS].find((own) => readings.has(own));
    if (!datetime || !letter) return datetime;
    const written = readings.get(letter) ?? '';
    const zone = 'zV'.includes(letter) ? writtenZone(written, letter) : TimeZone.named(written.toUpperCase());
    return zone ? (timeZone?.convertFrom(zone, datetime) ?? datetime) : null;
  };
}

function sourceOf(parts: readonly PatternPart[], fields: Field[]): string {
  let isInOpenRun = false;
  const sources = parts.map((part) => {
    const isNumber = 'letter' in part && fieldSource(part).startsWith('\\d');
    const isOpen = isNumber && fieldSource(part).includes(',');
    // Java gives the first of two such fields all the digits, so nothing could ever be read.
    if (isOpen && isInOpenRun)
      throw new InvalidExpression('Two fields of varying width need a separator. Write MMdd, not Md.');
    isInOpenRun = isNumber && part.letter !== 'S' && (isInOpenRun || isOpen);
    if ('text' in part) return part.text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    if ('optional' in part) return `(?:${sourceOf(part.optional, fields)})?`;
    fields.push(part);
    return `(${fieldSource(part)})`;
  });
  return sources.join('');
}

function fieldSource({ letter, count }: Field): string {
  if ('EFQq'.includes(letter))
    throw new InvalidExpression(`"${letter}" can be written but not read in a date pattern.`);
  if ('ML'.includes(letter) && count > 2)
    return MONTHS.map((name) => (count === 4 ? name : name.slice(0, 3))).join('|');
  if (letter === 'a') return 'AM|PM';
  if (letter === 'G') return count === 4 ? 'Anno Domini|Before Christ' : 'AD|BC';
  // Java never gives a fraction's digits back to the field after it.
  if (letter === 'S') return count === 1 ? '\\d' : `\\d{${count}}|\\d{1,${count}}(?!\\d)`;
  if (ZONE_LETTERS.includes(letter)) return zoneSource(letter, count);
  if (letter === 'D' && count === 2) return '\\d{2,3}';
  return count === 1 || (letter === 'y' && count === 3) ? `\\d{${count},9}` : `\\d{${count}}`;
}

function zoneSource(letter: string, count: number): string {
  if (letter === 'z' && count === 4)
    throw new InvalidExpression('"zzzz" can be written but not read here. Use z, VV or XXX.');
  if (letter === 'z' || letter === 'V') return String.raw`(?:UTC?|GMT)?[+-]\d\d:\d\d|[a-z][\w/+-]{0,40}`;
  if (letter === 'O')
    return String.raw`GMT(?:[+-]${count === 4 ? String.raw`\d\d:\d\d` : String.raw`\d\d?(?::\d\d)?`}(?::\d\d)?)?`;
  if (letter === 'Z')
    return count === 4 ? zoneSource('O', 4) : count === 5 ? zoneSource('X', 5) : zoneSource('x', 2);
  const afterHours = ['(?:\\d\\d)?', '\\d\\d', ':\\d\\d', '\\d\\d(?:\\d\\d)?', ':\\d\\d(?::\\d\\d)?'][
    count - 1
  ];
  return `${letter === 'X' ? 'Z|' : ''}[+-]\\d\\d${afterHours}`;
}

function requireOneOfEach(fields: readonly Field[]): void {
  for (const letters of ['y', 'ML', 'd', 'D', 'HhKk', 'm', 's', 'S', 'a', 'G', ZONE_LETTERS]) {
    if (fields.filter(({ letter }) => letters.includes(letter)).length > 1) {
      throw new InvalidExpression(
        'The date pattern gives one field twice. MM is the month, mm the minute and dd the day.',
      );
    }
  }
}

function assemble(readings: Readings, hasShortYear: boolean): string | null {
  const number = (letter: string, fallback: number): number => Number(readings.get(letter) ?? fallback);
  const monthText = (readings.get('M') ?? readings.get('L') ?? '1').toLowerCase();
  const year = number('y', 1970) + (hasShortYear && readings.has('y') ? 2000 : 0);
  const fields = {
    year: /^b/i.test(readings.get('G') ?? '') ? 1 - year : year,
    month: /^\d/.test(monthText)
      ? Number(monthText)
      : MONTHS.findIndex((name) => name.toLowerCase().startsWith(monthText)) + 1,
    day: number('d', 1),
    hour: hourOf(readings),
    minute: number('m', 0),
    second: number('s', 0),
    micro: Number((readings.get('S') ?? '').padEnd(6, '0').slice(0, 6)),
  };
  if (!readings.has('D')) return isRealDatetime(fields) ? formatDatetime(fields) : null;

  const [dayOfYear, newYear] = [number('D', 1), { ...fields, month: 1, day: 1 }];
  if (!isRealDatetime(newYear) || dayOfYear < 1 || dayOfYear > 337 + daysInMonth(year, 2)) return null;
  const datetime = addDays(formatDatetime(newYear), dayOfYear - 1);
  // A month or a day that is written as well has to agree.
  const { month, day } = dateFields(datetime);
  const hasMonth = readings.has('M') || readings.has('L');
  return (hasMonth && month !== fields.month) || number('d', day) !== day ? null : datetime;
}

/** -1 if the hour is out of range, or disagrees with AM or PM. */
function hourOf(readings: Readings): number {
  const half = readings.get('a')?.toUpperCase();
  const letter = [...'HkKh'].find((own) => readings.has(own)) ?? 'K';
  const written = Number(readings.get(letter) ?? 0);
  const [least, span] = [Number('kh'.includes(letter)), 'Hk'.includes(letter) ? 24 : 12];
  if (written < least || written >= least + span) return -1;
  const hour = written % span;
  if (span === 12) return half === 'PM' ? hour + 12 : hour;
  return half === undefined || (half === 'PM') === hour >= 12 ? hour : -1;
}
