import * as z from 'zod';
import { parseKafkaKey } from '../core/address.ts';
import { MAX_EPOCH } from '../core/changes/versions.ts';
import { lastName, namespaceOf, WILDCARD } from '../core/namespace.ts';
import { isPattern, matchesPattern } from '../core/pattern.ts';
import type { TimeSettings } from '../core/values/datetime.ts';
import { TimeZone } from '../core/values/time-zone.ts';
import { choice, momentSchema, nameSchema, namespaceSchema, settings, timeZoneSchema } from './fields.ts';
import { maskSchema } from './mask.ts';
import { renamesSchema } from './renames.ts';

export const topicSchema = z
  .string()
  .regex(/^[\w.-]{1,249}$/, 'A Kafka topic has 1 to 249 letters, digits, ".", "-" or "_".');

export const topicPatternSchema = z
  .string()
  .regex(
    /^[\w.*-]{1,249}$/,
    'A Kafka topic has 1 to 249 letters, digits, ".", "-" or "_". A "*" matches any text.',
  );

const renameSchema = settings({
  topicName: topicSchema.optional(),
  originKey: z.string().optional().describe('The key to replace. Every key of the topic, if absent.'),
  renameKey: z
    .string()
    .refine(parseKafkaKey, 'Write it like data_increment_data.kafka.local.shop.orders.*.*.*'),
});

const ORIGIN = /^(postgresql|mysql|mariadb)\.[^.*]+\.[^.*]+\.([^.*]+|\*)$/i;

const originSchema = z
  .string()
  .trim()
  .regex(
    ORIGIN,
    'Write postgresql.instance.database.table or mysql.instance.database.table. Only the table may be "*".',
  );

const epochSchema = z.union(
  [z.int().min(0).max(MAX_EPOCH), z.array(momentSchema).max(MAX_EPOCH)],
  `Give a number from 0 to ${MAX_EPOCH}, or a list of the times at which each new epoch began.`,
);

/** The settings that every source has. Its format adds its own. */
export const commonSourceSettings = z.object({
  namespace: namespaceSchema.describe('The tables that these settings apply to.'),
  format: z.string(),
  topic: topicPatternSchema
    .optional()
    .describe('The Kafka topic, or a pattern of them. For a kafka.* namespace it defaults to part 3.'),
  timeZone: timeZoneSchema
    .default('UTC')
    .describe('The zone of its wall-clock datetimes. One that has an offset is converted to it.'),
  subMicroseconds: choice(['reject', 'truncate'])
    .default('reject')
    .describe('What to do with a datetime that is finer than a microsecond.'),
  renames: renamesSchema
    .optional()
    .describe('Columns that the origin has renamed, as old: new, or as table.old: new.'),
  mask: maskSchema.optional().describe('Columns to drop or hash before anything is stored.'),
  origin: originSchema
    .optional()
    .describe('Its table in the source database, for Jobs that read that. Part 4 may be "*".'),
  originSchema: z
    .string()
    .min(1)
    .optional()
    .describe(
      "The origin's schema in Postgres. The default is the one that the topic or the table setting names.",
    ),
  heartbeatSeconds: z
    .int()
    .positive()
    .optional()
    .describe('The longest that its heartbeat may be absent before that is reported.'),
});

/** The settings that the engine itself acts on. A source has those of them that its format lists. */
export const engineSettings = z.object({
  table: z
    .string()
    .regex(
      /^[^.]+(\.[^.]+){0,2}$/,
      'Write table, database.table or database.schema.table. "*" matches any text.',
    )
    .optional()
    .describe(
      'The table to read, as table, database.table or database.schema.table. The default is part 4 of the namespace.',
    ),
  registry: nameSchema
    .optional()
    .describe('The instance, of system registry or glue, that has the schemas of its keys and values.'),
  idFrom: choice(['position', 'offset'])
    .optional()
    .describe(
      "Whether ums_id_ is made of the change's position in the database's log, or of its Kafka offset. The default is the position, if it orders a row's changes. A format without positions allows only offset.",
    ),
  epoch: epochSchema
    .optional()
    .describe(
      'A number, or a list of start times, that ranks newer changes above all earlier ones after a failover or a move to a new topic.',
    ),
  partialUpdates: z
    .boolean()
    .optional()
    .describe(
      'Whether an update may leave out values that it did not change. The default is true for Debezium, and false otherwise.',
    ),
  useDefaultKey: z
    .boolean()
    .optional()
    .describe('Every record on the topic is of this source, whatever its key.'),
  renameKeyConfig: z
    .array(renameSchema)
    .optional()
    .describe('Rules that read a record as if it had another Kafka key.'),
});

export type Source = z.output<typeof commonSourceSettings> &
  z.output<typeof engineSettings> & {
    /** No setting: of a pattern's topics, a Flow of one table reads only the one that ends in this. */
    readonly tableOfTopic?: string;
  };

/** Undefined when the namespace names an origin database and no topic was given. */
export function topicOf(source: Pick<Source, 'namespace' | 'topic'>): string | undefined {
  const { system, database } = namespaceOf(source.namespace);
  return source.topic ?? (system.toLowerCase() === 'kafka' && database !== WILDCARD ? database : undefined);
}

/** A source that names no topic hears them all. Kafka's own topics start with two underscores. */
export function readsTopic(
  source: Pick<Source, 'namespace' | 'topic' | 'tableOfTopic'>,
  topic: string,
): boolean {
  const own = topicOf(source);
  if (own === undefined) return true;
  if (!matchesPattern(own, topic) || (own.startsWith(WILDCARD) && topic.startsWith('__'))) return false;
  return !source.tableOfTopic || source.tableOfTopic.toLowerCase() === tableOfTopic(topic);
}

/** Kafka Connect ends a topic's name with its table's. */
export function tableOfTopic(topic: string): string {
  return lastName(topic);
}

/** The origin's name for the table of a source that has only one. */
export function originTableOf({ table, namespace }: Source): string {
  const named = table?.split('.').at(-1);
  return named === undefined || isPattern(named) ? namespaceOf(namespace).table : named;
}

export function timeSettingsOf(source: Source): TimeSettings {
  const timeZone = TimeZone.named(source.timeZone);
  if (!timeZone) throw new TypeError(`"${source.timeZone}" is not a time zone.`);
  return { timeZone, subMicroseconds: source.subMicroseconds };
}

/** It takes records by their Kafka keys, or whatever those are. */
export function hasKeyRules({ useDefaultKey, renameKeyConfig }: Source): boolean {
  return Boolean(useDefaultKey || renameKeyConfig?.length);
}

/** It takes records that do not say, or not in the usual way, that they are of its namespace. */
export function choosesItsRecords(source: Source): boolean {
  return source.table !== undefined || hasKeyRules(source);
}
