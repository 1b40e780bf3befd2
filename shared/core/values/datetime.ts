import { RowError } from '../errors.ts';
import { type DatetimeFields, formatDate, formatDatetime, isRealDatetime, MIDNIGHT } from './calendar.ts';
import { TimeZone } from './time-zone.ts';

export interface TimeSettings {
  /** The zone to which a datetime with an offset is converted. */
  readonly timeZone: TimeZone;
  readonly subMicroseconds: 'reject' | 'truncate';
}

/** The days that every year has, so that the usual spelling is checked by one match. */
const COMMON_DAY = String.raw`(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31`;
const COMMON_DATE = String.raw`(?!0000)\d{4}-(?:${COMMON_DAY})`;
const CANONICAL_DATE = new RegExp(`^${COMMON_DATE}$`);
const WHOLE_SECONDS = String.raw`${COMMON_DATE} (?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d`;
const CANONICAL_DATETIME = new RegExp(String.raw`^${WHOLE_SECONDS}\.\d{6}$`);
const SHORT_DATETIME = new RegExp(String.raw`^${WHOLE_SECONDS}(?:\.\d{1,5})?$`);

const DATE = String.raw`(?:(\d{4})(?:-(\d\d?)-|/(\d\d?)/)(\d\d?)|(\d{4})(\d\d)(\d\d))`;
const TIME = String.raw`(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.:](\d+))?)?)?`;
const ZONE = String.raw`(Z|UTC|[+-]\d\d(?::?\d\d)?)`;
const SEPARATED = new RegExp(`^${DATE}(?:[ T]${TIME} ?${ZONE}?)?$`, 'i');
const COMPACT = /^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d{3}|\d{6})?$/;

interface Written {
  readonly fields: DatetimeFields;
  readonly fraction: string;
  readonly zone: string | undefined;
}

/** A date keeps the day that was written, whatever time or offset follows it. */
export function parseDate(text: string): string | null {
  if (CANONICAL_DATE.test(text)) return text;
  const written = readWritten(text.trim());
  return written && formatDate(written.fields);
}

export function parseDatetime(text: string, settings: TimeSettings): string | null {
  if (CANONICAL_DATETIME.test(text)) return text;
  if (SHORT_DATETIME.test(text)) return text + MIDNIGHT.slice(text.length - 'YYYY-MM-DD'.length);
  const written = readWritten(text.trim());
  if (!written) return null;
  if (settings.subMicroseconds === 'reject' && /[1-9]/.test(written.fraction.slice(6))) {
    throw new RowError(
      'BAD_VALUE',
      'has digits beyond microseconds. Set the source\'s subMicroseconds to "truncate" to drop them',
    );
  }
  const datetime = formatDatetime(written.fields);
  if (written.zone === undefined) return datetime;
  const zone = TimeZone.named(written.zone.toUpperCase());
  if (!zone) throw new RowError('BAD_VALUE', 'has an impossible offset from UTC');
  return settings.timeZone.convertFrom(zone, datetime);
}

/** Null for MySQL's all-zero date, which stands for "no date". */
function readWritten(text: string): Written | null {
  const [year, month, day, hour, minute, second, fraction = '', zone] = splitParts(text);
  const fields = {
    year: Number(year),
    month: Number(month),
    day: Number(day),
    hour: Number(hour ?? 0),
    minute: Number(minute ?? 0),
    second: Number(second ?? 0),
    micro: Number(fraction.slice(0, 6).padEnd(6, '0')),
  };
  if (Object.values(fields).every((field) => field === 0)) return null;
  if (fields.year === 0 || !isRealDatetime(fields)) {
    throw new RowError('BAD_VALUE', 'names a day or time that does not exist');
  }
  return { fields, fraction, zone };
}

function splitParts(text: string): (string | undefined)[] {
  const separated = SEPARATED.exec(text);
  if (separated)
    return [...separated.slice(1, 8).filter((part) => part !== undefined), ...separated.slice(8)];
  const compact = COMPACT.exec(text);
  if (compact) return compact.slice(1);
  const epochHint = /^-?\d+$/.test(text) ? '; UMS has no epoch numbers' : '';
  throw new RowError('BAD_VALUE', `is not a date. Write it like 2024-03-05 10:20:30.123456${epochHint}`);
}
