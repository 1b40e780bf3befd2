/** A few records of each table, from a file or from a broker. */

import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { at, groupBy } from '../../shared/core/collections.ts';
import { Postponed, RowError } from '../../shared/core/errors.ts';
import { matchesPattern } from '../../shared/core/pattern.ts';
import type { KafkaRecord } from '../../shared/core/record.ts';
import { jsonTextOf } from '../../shared/core/values/json.ts';
import type { Parsed } from '../../shared/formats/json-message.ts';
import { orUnreadable } from '../../shared/formats/message.ts';
import { frameIn } from '../../shared/formats/schemas/frame.ts';
import { messagesThrough } from '../../shared/runners/preview/decoded.ts';
import { listTopics } from '../../shared/stores/kafka/client.ts';
import { classify } from '../../shared/stores/kafka/errors.ts';
import { UsageError } from '../errors.ts';
import { peekRecords } from '../input/peek-records.ts';
import { KafkaConsumer } from '../local/kafka-consumer.ts';
import { clusterOf } from '../local/kafka-feed.ts';
import { withRegistries } from '../local/local-registries.ts';
import { LocalSecrets } from '../local/local-secrets.ts';

export interface Samples {
  readonly records: readonly KafkaRecord[];
  /** The pattern that they were found by, if they were. */
  readonly topics?: string;
}

const MAX_FILE_RECORDS = 10_000;
const RECORDS_OF_A_TOPIC = 3;
/** An empty topic never gives a record, so the wait ends when no other has had its first for this long. */
const QUIET_MS = 5000;

export async function samplesInFile(name: string): Promise<Samples> {
  const records: KafkaRecord[] = [];
  for await (const { record } of peekRecords(name)) if (records.push(record) === MAX_FILE_RECORDS) break;
  if (!records.some(({ value }) => value?.length)) throw new UsageError(`${name} holds no message.`);
  return { records };
}

/** It reads from the start, in a consumer group of its own. */
export async function samplesOnBroker(brokers: string, given: string | undefined): Promise<Samples> {
  const [address, secrets] = [clusterOf(brokers, []), new LocalSecrets()];
  const all = await listTopics(address, secrets).catch((error: unknown) => {
    throw new UsageError(
      `${classify(error, `Kafka at ${brokers}`, '').message} For a cluster that needs a sign-in, give --input the output of kcat -J.`,
    );
  });
  const pattern = given ?? commonestPattern(all.filter((topic) => !topic.startsWith('_')));
  const topics = all
    .filter((topic) => pattern && matchesPattern(pattern, topic) && !topic.startsWith('__'))
    .sort();
  if (topics.length === 0)
    throw new UsageError(
      `Give --topics a topic, or a pattern of them. Kafka has: ${all.sort().slice(0, 20).join(', ') || 'none'}`,
    );
  const byTopic = new Map<string, KafkaRecord[]>();
  let lastNewMs = Date.now();
  const handle = async (records: readonly KafkaRecord[]): Promise<void> => {
    const { topic } = at(records, 0);
    if (!byTopic.has(topic)) lastNewMs = Date.now();
    byTopic.set(topic, [...(byTopic.get(topic) ?? []), ...records].slice(0, RECORDS_OF_A_TOPIC));
  };
  const consumer = new KafkaConsumer({
    nameOf: async ({ id }) => id,
    address,
    secrets,
    topics,
    groupId: `wormhole-init-${randomUUID()}`,
    handle,
    warn: console.error,
  });
  await consumer.start();
  for (lastNewMs = Date.now(); byTopic.size < topics.length && Date.now() < lastNewMs + QUIET_MS; )
    await setTimeout(100);
  await consumer.stop();
  if (byTopic.size === 0)
    throw new UsageError(
      `The topics ${pattern} have no messages yet. Start their producer, or give --input a sample.`,
    );
  return { records: topics.flatMap((topic) => byTopic.get(topic) ?? []), topics: pattern };
}

/** For the largest group of topics whose names differ only after the last dot. */
export function commonestPattern(topics: readonly string[]): string | undefined {
  const groups = groupBy(
    topics.filter((topic) => topic.includes('.')),
    (topic) => topic.replace(/[^.]*$/, '*'),
  );
  return [...groups].sort(([, left], [, right]) => right.length - left.length)[0]?.[0];
}

/** A test reaches no registry, so a record that names a schema is given that schema in JSON. */
export async function withSchemasInline(
  records: readonly KafkaRecord[],
  url: string | undefined,
): Promise<KafkaRecord[]> {
  const needsRegistry = records.some((record) => frameIn(record, 'value'));
  if (needsRegistry && !url)
    throw new UsageError('The messages name schemas in a registry. Give --registry its URL.');
  if (!needsRegistry || !url) return [...records];
  const messages = await withRegistries({}, (ports) =>
    messagesThrough({ system: 'registry', name: 'schemas', url }, 'init', records, ports),
  );
  const inline = (bytes: Buffer | null, parse: () => Parsed): Buffer | null => {
    const parsed = bytes?.length ? orUnreadable(parse) : undefined;
    if (parsed instanceof Postponed) throw new UsageError(parsed.message);
    return !parsed || parsed instanceof RowError ? bytes : Buffer.from(jsonTextOf(parsed.body));
  };
  return messages.map((message) => ({
    ...message.record,
    key: inline(message.record.key, message.keyReader),
    value: inline(message.record.value, () => message.value),
  }));
}
