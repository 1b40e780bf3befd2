import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { groupBy } from '../../shared/core/collections.ts';
import { RowError } from '../../shared/core/errors.ts';
import { WILDCARD } from '../../shared/core/namespace.ts';
import { isPattern } from '../../shared/core/pattern.ts';
import { type KafkaRecord, UNKNOWN_TOPIC } from '../../shared/core/record.ts';
import { isObject, type JsonObject } from '../../shared/core/values/json.ts';
import { columnIndex } from '../../shared/core/values/types.ts';
import { hasRows } from '../../shared/engine/flow-batch.ts';
import { deliveriesFor } from '../../shared/engine/route/dispatch.ts';
import type { Reader } from '../../shared/engine/route/reader.ts';
import type { AddressedDelivery } from '../../shared/engine/route/routing.ts';
import type { DecodedMessage } from '../../shared/formats/decoded.ts';
import type { Format } from '../../shared/formats/format.ts';
import { inferSource } from '../../shared/formats/infer-source.ts';
import { Message } from '../../shared/formats/message.ts';
import { formatOf } from '../../shared/formats/registry.ts';
import { ownAddress, ums } from '../../shared/formats/ums/format.ts';
import type { Tables } from '../../shared/spec/mirror.ts';
import { type Source, tableOfTopic } from '../../shared/spec/source.ts';
import { UsageError } from '../errors.ts';
import { sourceReaders } from '../input/manifest-sources.ts';
import { withRegistries } from '../local/local-registries.ts';
import { commonestPattern, type Samples } from './samples.ts';

/** The source and the Flow that suit some samples. */

export interface Design {
  readonly source: Source | (JsonObject & { readonly namespace: string });
  readonly sinkTable: string;
  readonly mode?: 'append';
  readonly tables?: Pick<Tables, 'keys' | 'append'>;
  /** Those that are worth a test: a few of each of the first tables. */
  readonly records: readonly KafkaRecord[];
  /** What was guessed, for the user to check. */
  readonly guesses: readonly string[];
}

const [RECORDS_OF_A_TABLE, TESTED_TABLES] = [5, 10];

export async function designFor(project: string, { records, topics }: Samples): Promise<Design> {
  const messages = records.map((record) => new Message(record));
  // One broken message among the samples says nothing of their format.
  const readable = messages.filter((own) => own.isTombstone || !(own.head instanceof RowError));
  const inferred = inferSource(
    (readable.length > 0 ? readable : messages).map((message, index) => ({
      place: `Message ${index + 1}`,
      message,
    })),
  );
  const { tableFrom } = formatOf(inferred);
  const known = topics ?? topicsOf(records, tableFrom) ?? debeziumTopics(readable);
  const addressed =
    inferred.format === ums.name ? readable.map(ownAddress).find(Boolean)?.namespace : undefined;
  const topic = known ?? addressed?.database ?? 'events';
  const guesses =
    known || addressed?.system === 'kafka'
      ? []
      : [`The samples name no topic, so the source has "${topic}". Put yours there.`];
  const table =
    tableFrom !== 'topic' || isPattern(topic) ? WILDCARD : tableOfTopic(topic).replace(/\W/g, '_');
  const above = addressed
    ? [addressed.system, addressed.instance, addressed.database]
    : ['kafka', 'main', project];
  const source = { namespace: [...above, table].join('.'), topic, ...inferred };

  const byTable = await deliveriesByTable(project, source, records);
  const tested = [...byTable.values()]
    .slice(0, TESTED_TABLES)
    .flatMap((own) => own.slice(0, RECORDS_OF_A_TABLE));
  if (tested.length === 0)
    throw new UsageError(
      'None of the samples could be read as a row. Try them with: wormhole infer --input FILE',
    );
  const design = {
    source,
    sinkTable: table,
    records: tested.map(({ record }) => record).sort((left, right) => left.offset - right.offset),
  };
  if (inferred.format === 'json') return { ...design, mode: 'append', guesses };
  const keyless = [...byTable].filter(([, own]) => !own.some(({ content }) => content.keyNames?.()));
  const hasId = ([, own]: (typeof keyless)[number]): boolean =>
    own.every(({ content }) => columnIndex(content.columns, 'id') >= 0);
  const [withId, append] = [keyless.filter(hasId), keyless.filter((own) => !hasId(own))].map((some) =>
    some.map(([name]) => name),
  ) as [string[], string[]];
  if (withId.length > 0)
    guesses.push(
      `The samples name no key for ${withId.join(', ')}, so "tables.keys" has id. Check that it identifies a row.`,
    );
  if (append.length > 0)
    guesses.push(
      `The samples name no key for ${append.join(', ')}, so every change is appended. To keep rows up to date, give "tables.keys".`,
    );
  const tables = {
    ...(withId.length > 0 && { keys: Object.fromEntries(withId.map((name) => [name, ['id']])) }),
    ...(append.length > 0 && { append }),
  };
  return { ...design, sinkTable: WILDCARD, ...(keyless.length > 0 && { tables }), guesses };
}

/** Where messages name their tables, one table's topic stands for its neighbours too. */
function topicsOf(records: readonly KafkaRecord[], tableFrom: Format['tableFrom']): string | undefined {
  const topics = [...new Set(records.map(({ topic }) => topic).filter(Boolean))];
  return (topics.length > 1 || tableFrom === 'origin' ? commonestPattern(topics) : undefined) ?? topics[0];
}

/** Debezium names a topic after the connector, the schema and the table. */
function debeziumTopics(messages: readonly Message[]): string | undefined {
  const topics = messages.flatMap(({ head }) => {
    const body = head instanceof RowError ? {} : head.body;
    const { source } = isObject(body.payload) ? body.payload : body;
    return isObject(source) && source.name && source.table
      ? `${source.name}.${source.schema ?? source.db}.${source.table}`
      : [];
  });
  return commonestPattern([...new Set(topics)]);
}

async function deliveriesByTable(
  project: string,
  source: Design['source'],
  records: readonly KafkaRecord[],
): Promise<Map<string, (AddressedDelivery & { content: DecodedMessage })[]>> {
  const [reader] = sourceReaders(manifestSchema.parse({ project, sources: [source] }), undefined) as [Reader];
  const placed = records.map((record, offset) => ({
    ...record,
    offset,
    topic: record.topic || UNKNOWN_TOPIC,
  }));
  const deliveries = await withRegistries({}, (ports) => deliveriesFor(reader, placed, ports));
  return groupBy(deliveries.filter(hasRows), ({ address }) => address?.namespace.table ?? '');
}
