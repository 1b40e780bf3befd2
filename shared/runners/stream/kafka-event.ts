import { concatenated, groupBy } from '../../core/collections.ts';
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

const NO_HEADERS: KafkaRecord['headers'] = [];

/** All keys and values are parts of one Buffer, since making one costs more than decoding a message. */
export function recordsOf(event: KafkaEvent): KafkaRecord[] {
  const sent = concatenated(Object.values(event.records));
  const size = sent.reduce((total, { key, value }) => total + (key?.length ?? 0) + (value?.length ?? 0), 0);
  const all = Buffer.allocUnsafeSlow(Math.ceil((size * 3) / 4));
  let end = 0;
  const bytes = (base64: string | null | undefined): Buffer | null => {
    if (typeof base64 !== 'string') return null;
    const start = end;
    end += all.write(base64, start, 'base64');
    return all.subarray(start, end);
  };
  return sent.map(({ cluster, topic, partition, offset, timestamp, key, value, headers }) => ({
    cluster: cluster ?? event.eventSourceArn ?? '',
    topic,
    partition,
    offset,
    timestamp: timestamp ?? 0,
    key: bytes(key),
    value: bytes(value),
    headers: headers?.length ? headersOf(headers) : NO_HEADERS,
  }));
}

function headersOf(headers: NonNullable<KafkaEventRecord['headers']>): KafkaRecord['headers'] {
  return headers
    .flatMap((header) => Object.entries(header))
    .map(([name, signedBytes]) => ({ name, value: Buffer.from(signedBytes ?? []) }));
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
