import { groupBy } from '../../core/collections.ts';
import type { KafkaRecord } from '../../core/record.ts';

/** What Lambda sends for MSK (`aws:kafka`) and for a self-managed cluster (`SelfManagedKafka`). */
export interface KafkaEvent {
  readonly eventSource?: string;
  /** MSK only. A self-managed cluster's brokers can change, so they are no name for it. */
  readonly eventSourceArn?: string;
  readonly records: Readonly<Record<string, readonly KafkaEventRecord[]>>;
}

export interface KafkaEventRecord {
  /** Not Lambda's: the local runtime mixes files and clusters in one event. */
  readonly cluster?: string;
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  readonly timestamp?: number;
  /** Base64. A tombstone has no value. */
  readonly key?: string | null;
  readonly value?: string | null;
  /** Each header's value is a list of signed bytes. */
  readonly headers?: readonly Readonly<Record<string, readonly number[] | null>>[] | null;
}

/** Lambda's limit on one invocation. */
export const MAX_EVENT_RECORDS = 10_000;

export function isKafkaEvent(event: unknown): event is KafkaEvent {
  const records = (event as Partial<KafkaEvent> | null)?.records;
  if (typeof records !== 'object' || records === null) return false;
  return Object.values(records).every(
    (partition) => Array.isArray(partition) && partition.every(hasPosition),
  );
}

function hasPosition(record: Partial<KafkaEventRecord> | null): boolean {
  return (
    typeof record?.topic === 'string' && Number.isInteger(record.partition) && Number.isInteger(record.offset)
  );
}

export function recordsOf(event: KafkaEvent): KafkaRecord[] {
  const bytes = (base64: string | null | undefined): Buffer | null =>
    typeof base64 === 'string' ? Buffer.from(base64, 'base64') : null;
  return Object.values(event.records)
    .flat()
    .map(({ cluster, topic, partition, offset, timestamp, key, value, headers }) => ({
      cluster: cluster ?? event.eventSourceArn ?? '',
      topic,
      partition,
      offset,
      timestamp: timestamp ?? 0,
      key: bytes(key),
      value: bytes(value),
      headers: (headers ?? [])
        .flatMap((header) => Object.entries(header))
        .map(([name, signedBytes]) => ({ name, value: Buffer.from(signedBytes ?? []) })),
    }));
}

/** The event that Lambda would send for these records. */
export function eventOf(records: readonly KafkaRecord[]): KafkaEvent {
  const eventRecords = records.map(({ key, value, headers, ...position }) => ({
    ...position,
    key: key?.toString('base64'),
    value: value?.toString('base64'),
    headers: headers.map((header) => ({ [header.name]: [...new Int8Array(header.value)] })),
  }));
  const partitions = groupBy(eventRecords, ({ topic, partition }) => `${topic}-${partition}`);
  return { eventSource: 'SelfManagedKafka', records: Object.fromEntries(partitions) };
}
