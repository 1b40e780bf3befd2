import * as z from 'zod';
import { parseNamespace } from '../core/namespace.ts';
import { suggestion } from '../core/suggest.ts';
import { wallMs } from '../core/values/calendar.ts';
import { parseDatetime } from '../core/values/datetime.ts';
import { TimeZone } from '../core/values/time-zone.ts';

/** Safe as a part of an S3 key, a file name, a URL and a DynamoDB key. */
export const nameSchema = z
  .string()
  .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_-]{0,63}$/u, 'Use 1 to 64 letters, digits, "-" or "_".');

export const namespaceSchema = z
  .string()
  .trim()
  .refine(parseNamespace, 'Write a namespace as system.instance.database.table, or with all seven parts.');

/** An event time, in any of the forms that UMS accepts. */
export const momentSchema = z
  .string('Write a time in quotes, like "2026-03-01 00:00:00".')
  .trim()
  .refine(isMoment, 'Write a date and time that exist, like "2026-03-01 00:00:00".');

function isMoment(text: string): boolean {
  try {
    return parseDatetime(text, { timeZone: TimeZone.UTC, subMicroseconds: 'reject' }) !== null;
  } catch {
    return false;
  }
}

const UNITS_MS = new Map(
  Object.entries({ second: 1000, minute: 60_000, hour: 3_600_000, day: 86_400_000, week: 604_800_000 }),
);

/** NaN unless the text is like `90 days`. */
export function durationMs(text: string): number {
  const [, count, unit = ''] = /^(\d{1,6}) *([a-z]+?)s?$/.exec(text.toLowerCase()) ?? [];
  return Number(count) * (UNITS_MS.get(unit) ?? Number.NaN);
}

const AS_DURATION = 'Write a whole number of seconds, minutes, hours, days or weeks, like "5 minutes".';

export const durationSchema = z
  .string(AS_DURATION)
  .trim()
  .refine((text) => durationMs(text) >= 0, AS_DURATION);

/** In epoch milliseconds, for a text that `momentSchema` has passed. One without an offset is in UTC. */
export function momentMs(text: string): number {
  return wallMs(parseDatetime(text, { timeZone: TimeZone.UTC, subMicroseconds: 'reject' }) as string);
}

export const timeZoneSchema = z
  .string()
  .refine((name) => TimeZone.named(name), 'Use a region such as Europe/Oslo, or an offset such as +08:00.');

/** An object whose unknown keys are errors that suggest the key that was meant. */
export function settings<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys' ? unknownKeyMessage(issue.keys, Object.keys(shape)) : undefined,
  });
}

export function unknownKeyMessage(keys: readonly string[], validKeys: readonly string[]): string {
  return keys.map((key) => `Unknown setting "${key}".${suggestion(key, validKeys)}`).join(' ');
}

/** What `choice` and `list` take beyond what their parsed values show, for the schema that editors check against. */
export const LENIENCIES = new WeakMap<object, { readonly spellings: readonly string[] } | 'commas'>();

/** One of several words, in any letter case, or another name for one of them. */
export function choice<const Word extends string>(
  words: readonly [Word, ...Word[]],
  aliases: Readonly<Record<string, NoInfer<Word>>> = {},
): z.ZodType<Word, unknown> {
  const spellings = new Map<string, string>([
    ...words.map((word) => [word.toLowerCase(), word] as const),
    ...Object.entries(aliases),
  ]);
  const word = z.enum(words, `Use one of: ${words.join(', ')}.`);
  LENIENCIES.set(word, { spellings: [...spellings.keys()] });
  return z.preprocess(
    (value) => (typeof value === 'string' ? (spellings.get(value.trim().toLowerCase()) ?? value) : value),
    word,
  );
}

/** A list, or the original Wormhole's comma-separated text. */
export function list<Item>(item: z.ZodType<Item, unknown>): z.ZodType<Item[], unknown> {
  const split = (text: string): string[] => text.split(',').flatMap((part) => part.trim() || []);
  const items = z.array(item);
  LENIENCIES.set(items, 'commas');
  return z.preprocess((value) => (typeof value === 'string' ? split(value) : value), items);
}
