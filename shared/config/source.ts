import * as z from 'zod';
import type { TimeSettings } from '../formats/ums/datetime.ts';
import { namespaceOf, WILDCARD } from '../model/namespace.ts';
import { TimeZone } from '../values/time-zone.ts';
import { choice, namespaceSchema, settings, timeZoneSchema } from './fields.ts';

export const topicSchema = z
  .string()
  .regex(/^[\w.-]{1,249}$/, 'A Kafka topic has 1 to 249 letters, digits, ".", "-" or "_".');

export const sourceSchema = settings({
  namespace: namespaceSchema.describe('The tables that these settings apply to.'),
  format: choice(['ums']).default('ums').describe('How messages are written.'),
  topic: topicSchema.optional().describe('The Kafka topic. For a kafka.* namespace it defaults to part 3.'),
  timeZone: timeZoneSchema
    .default('UTC')
    .describe('The zone of its wall-clock datetimes. One that has an offset is converted to it.'),
  subMicroseconds: choice(['reject', 'truncate'])
    .default('reject')
    .describe('What to do with a datetime that is finer than a microsecond.'),
  heartbeatSeconds: z
    .int('Give a whole number of seconds.')
    .min(1, 'Give at least 1 second, or leave it out.')
    .optional()
    .describe('The longest time between its heartbeats. After that, its Flows report one as missing.'),
});

export type Source = z.output<typeof sourceSchema>;

/** Undefined when the namespace names an origin database and no topic was given. */
export function topicOf(source: Source): string | undefined {
  const { system, database } = namespaceOf(source.namespace);
  return source.topic ?? (system.toLowerCase() === 'kafka' && database !== WILDCARD ? database : undefined);
}

export function timeSettingsOf(source: Source): TimeSettings {
  const timeZone = TimeZone.named(source.timeZone);
  if (!timeZone) throw new TypeError(`"${source.timeZone}" is not a time zone.`);
  return { timeZone, subMicroseconds: source.subMicroseconds };
}
