import * as z from 'zod';
import { parseKafkaKey } from '../core/address.ts';
import { MAX_EPOCH } from '../core/changes/versions.ts';
import { matchesNamespace, namespaceOf, parseNamespace, WILDCARD } from '../core/namespace.ts';
import type { TimeSettings } from '../core/values/datetime.ts';
import { TimeZone } from '../core/values/time-zone.ts';
import { namedType, TYPE_NAMES } from '../formats/cell-types.ts';
import { extensionSchema } from '../formats/json/schema.ts';
import { choice, momentSchema, namespaceSchema, settings, timeZoneSchema } from './fields.ts';

export const topicSchema = z
  .string()
  .regex(/^[\w.-]{1,249}$/, 'A Kafka topic has 1 to 249 letters, digits, ".", "-" or "_".');

const CHANGES = ['debezium', 'canal', 'maxwell', 'dms'] as const;

const renameSchema = settings({
  topicName: topicSchema.optional(),
  originKey: z.string().optional().describe('The key to replace. Every key of the topic, if absent.'),
  renameKey: z
    .string()
    .refine(parseKafkaKey, 'Write it like data_increment_data.kafka.local.shop.orders.*.*.*'),
});

const epochSchema = z.union(
  [z.int().min(0).max(MAX_EPOCH), z.array(momentSchema).max(MAX_EPOCH)],
  `Give a number from 0 to ${MAX_EPOCH}, or a list of the times at which each new epoch began.`,
);

const sourceSettings = settings({
  namespace: namespaceSchema.describe('The tables that these settings apply to.'),
  format: choice(['ums', 'json', ...CHANGES], { ums_extension: 'json', 'aws-dms': 'dms' })
    .default('ums')
    .describe('How messages are written.'),
  topic: topicSchema.optional().describe('The Kafka topic. For a kafka.* namespace it defaults to part 3.'),
  timeZone: timeZoneSchema
    .default('UTC')
    .describe('The zone of its wall-clock datetimes. One that has an offset is converted to it.'),
  subMicroseconds: choice(['reject', 'truncate'])
    .default('reject')
    .describe('What to do with a datetime that is finer than a microsecond.'),
  heartbeatSeconds: z
    .int()
    .positive()
    .optional()
    .describe('The longest that its heartbeat may be absent before that is reported.'),
  schema: extensionSchema.optional().describe('The fields of a JSON message, as in UMS_Extension.'),
  columns: z
    .record(z.string().min(1), z.string().refine(namedType, `Use one of: ${TYPE_NAMES.join(', ')}.`))
    .optional()
    .describe('Types for some columns, in place of those that are inferred or sent.'),
  table: z
    .string()
    .regex(
      /^[^.]+(\.[^.]+){0,2}$/,
      'Write table, database.table or database.schema.table. "*" matches any text.',
    )
    .optional()
    .describe("The database's name for the table, where part 4 of the namespace is not enough."),
  idFrom: choice(['position', 'offset'])
    .optional()
    .describe("What ums_id_ is made of. By default, the log position where it orders a row's changes."),
  epoch: epochSchema
    .optional()
    .describe('Ranks later rows above all earlier ones, after a failover or a new topic.'),
  placeholder: z
    .string()
    .min(1)
    .optional()
    .describe("Debezium's unavailable.value.placeholder, if it is not the usual one."),
  partialUpdates: z
    .boolean()
    .optional()
    .describe('Whether an update may leave out unchanged values. By default, only those of Debezium may.'),
  useDefaultKey: z
    .boolean()
    .optional()
    .describe('Every record on the topic is of this source, whatever its key.'),
  renameKeyConfig: z.array(renameSchema).optional().describe('Keys that stand for others.'),
});

type Settings = z.output<typeof sourceSettings>;

/** A setting that its format would ignore is a mistake, most often a missing `format`. */
const FORMATS_OF: Partial<Record<keyof Settings, readonly string[]>> = {
  schema: ['json'],
  columns: ['json', ...CHANGES],
  table: CHANGES,
  idFrom: ['json', ...CHANGES],
  epoch: ['json', ...CHANGES],
  placeholder: ['debezium'],
  partialUpdates: ['debezium', 'canal', 'maxwell'],
  useDefaultKey: ['ums', 'json'],
  renameKeyConfig: ['ums', 'json'],
};

export const sourceSchema = sourceSettings.superRefine((source, context) => {
  for (const [key, message] of conflictsIn(source))
    context.addIssue({ code: 'custom', path: [key], message });
});

export type Source = z.output<typeof sourceSchema>;

function* conflictsIn(source: Settings): Iterable<[key: string, message: string]> {
  for (const [key, formats] of Object.entries(FORMATS_OF)) {
    if (source[key as keyof Settings] !== undefined && !formats.includes(source.format))
      yield [key, `This is only for format: ${formats.join(', ')}. The source's is ${source.format}.`];
  }
  if (source.idFrom === 'position' && !['debezium', 'maxwell'].includes(source.format))
    yield ['idFrom', `A ${source.format} message has no position that orders a row's changes. Use offset.`];
  if (source.schema && source.columns) yield ['columns', 'Give the types in "schema", or leave that out.'];
  if (!parseNamespace(source.namespace)) return;
  const topic = topicOf(source);
  if (!topic && (source.useDefaultKey || CHANGES.some((format) => format === source.format)))
    yield ['topic', 'Its messages do not name their namespace, so name the topic that they come on.'];
  const isElsewhere = ({ topicName = topic, renameKey }: z.output<typeof renameSchema>): boolean => {
    const target = parseKafkaKey(renameKey)?.namespace;
    return (
      topicName !== topic && target !== undefined && matchesNamespace(namespaceOf(source.namespace), target)
    );
  };
  const stray = source.renameKeyConfig?.find(isElsewhere)?.topicName;
  if (stray) yield ['renameKeyConfig', `A source is read from one topic. Set its topic to "${stray}".`];
}

/** Undefined when the namespace names an origin database and no topic was given. */
export function topicOf(source: Pick<Settings, 'namespace' | 'topic'>): string | undefined {
  const { system, database } = namespaceOf(source.namespace);
  return source.topic ?? (system.toLowerCase() === 'kafka' && database !== WILDCARD ? database : undefined);
}

export function timeSettingsOf(source: Source): TimeSettings {
  const timeZone = TimeZone.named(source.timeZone);
  if (!timeZone) throw new TypeError(`"${source.timeZone}" is not a time zone.`);
  return { timeZone, subMicroseconds: source.subMicroseconds };
}

/** It takes records that do not say, or not in the usual way, that they are of its namespace. */
export function choosesItsRecords({ table, useDefaultKey, renameKeyConfig }: Source): boolean {
  return Boolean(table || useDefaultKey || renameKeyConfig?.length);
}

/** Its updates may leave out a value, and those have to be written in order. */
export function mayBePartial({ format, partialUpdates }: Source): boolean {
  return partialUpdates ?? format === 'debezium';
}
