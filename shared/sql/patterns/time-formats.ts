import { MIDNIGHT } from '../../core/values/calendar.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import type { DataType } from '../../core/values/types.ts';
import { isZoneless } from '../types/coercion.ts';
import { readDate, readDatetime } from '../types/from-text.ts';
import { datetimeFormatter } from './format-datetime.ts';
import { datetimeParser } from './parse-datetime.ts';

/** How the JSON and CSV functions read and write dates and timestamps. */
export interface TimeFormats {
  /** The zone of the values, and the zone that the text is in where it does not say. */
  readonly timeZone: TimeZone;
  readonly textZone: TimeZone;
  readonly datePattern: string | undefined;
  readonly timestampPattern: string | undefined;
  readonly zonelessPattern: string | undefined;
}

export type TimeReader = (text: string, type: DataType) => string | null;
export type TimeWriter = (value: string, type: DataType) => string;

/** Without a pattern, it reads whatever a cast does. */
export function timeReader({
  timeZone,
  textZone,
  datePattern,
  timestampPattern,
  zonelessPattern,
}: TimeFormats): TimeReader {
  const date = datePattern === undefined ? readDate : datetimeParser(datePattern, undefined);
  const timestamp =
    timestampPattern === undefined
      ? (text: string) => readDatetime(text, textZone)
      : datetimeParser(timestampPattern, textZone);
  const zoneless =
    zonelessPattern === undefined ? readWithoutZone : datetimeParser(zonelessPattern, undefined);
  return (text, type) => {
    if (type.kind === 'date') return date(text)?.slice(0, 10) ?? null;
    if (isZoneless(type)) return zoneless(text);
    const datetime = timestamp(text);
    return datetime && textZone !== timeZone ? timeZone.convertFrom(textZone, datetime) : datetime;
  };
}

function readWithoutZone(text: string): string | null {
  return /:\d+(\.\d*)?[^\d:.]/.test(text.trim()) ? null : readDatetime(text, undefined);
}

export function timeWriter({
  timeZone,
  textZone,
  datePattern,
  timestampPattern,
  zonelessPattern,
}: TimeFormats): TimeWriter {
  const date = datetimeFormatter(datePattern ?? 'yyyy-MM-dd', textZone);
  const timestamp = datetimeFormatter(timestampPattern ?? "yyyy-MM-dd'T'HH:mm:ss.SSSXXX", textZone);
  const zoneless = datetimeFormatter(zonelessPattern ?? "yyyy-MM-dd'T'HH:mm:ss.SSS", textZone);
  return (value, type) => {
    if (type.kind === 'date') return date(value + MIDNIGHT);
    if (isZoneless(type)) return zoneless(value);
    return timestamp(textZone === timeZone ? value : textZone.convertFrom(timeZone, value));
  };
}
