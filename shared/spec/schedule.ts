import * as z from 'zod';
import { TimeZone } from '../core/values/time-zone.ts';
import { settings } from './fields.ts';

const RATE = /^rate\((\d+) (minute|hour|day)s?\)$/;
const CRON = /^cron\((\S+ \S+ (?:\? \S+ [^?\s]+|[^?\s]+ \S+ \?) \S+)\)$/;
const WINDOW = /^(?:yesterday|last ([1-9]\d{0,4}) (minute|hour|day)s?)$/;
const SECONDS: Readonly<Record<string, number>> = { minute: 60, hour: 3600, day: 86_400 };

export const scheduleSchema = settings({
  expression: z
    .string()
    .trim()
    .refine(
      (text) => rateSeconds(text) || CRON.test(text),
      'Write rate(1 hour), or cron(0 3 * * ? *) with "?" for one of the two days.',
    )
    .describe('When it runs, as EventBridge Scheduler writes it.'),
  timeZone: z
    .string()
    .refine(isRegion, 'Use a region such as Europe/Oslo, or UTC.')
    .default('UTC')
    .describe('The zone of the cron expression and of "yesterday".'),
  window: z
    .string()
    .trim()
    .toLowerCase()
    .regex(WINDOW, 'Write "yesterday", or a length like "last 24 hours", with a number from 1 to 99999.')
    .optional()
    .describe(
      'The event times that each run replays, counted back from its scheduled time. A Job that reads the origin has none.',
    ),
});

export type Schedule = z.output<typeof scheduleSchema>;

export function rateSeconds(expression: string): number | undefined {
  return lengthIn(RATE.exec(expression));
}

/** The six fields inside `cron(...)`. */
export function cronFields(expression: string): string | undefined {
  return CRON.exec(expression)?.[1];
}

/** Undefined for "yesterday". */
export function windowSeconds({ window = '' }: Pick<Schedule, 'window'>): number | undefined {
  return lengthIn(WINDOW.exec(window));
}

function lengthIn(match: RegExpExecArray | null): number | undefined {
  return match?.[2] ? Number(match[1]) * (SECONDS[match[2]] ?? 0) : undefined;
}

function isRegion(name: string): boolean {
  return (
    /^[A-Z][\w/+-]*$/.test(name) && !/^(UTC?|GMT)[+-]|^Z$/.test(name) && TimeZone.named(name) !== undefined
  );
}
