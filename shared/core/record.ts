export interface RecordHeader {
  readonly name: string;
  readonly value: Buffer;
}

/** One Kafka record, as it arrived. */
export interface KafkaRecord {
  /** Tells apart clusters, or input files, whose topics and offsets would otherwise look alike. */
  readonly cluster: string;
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  /** Epoch milliseconds. */
  readonly timestamp: number;
  readonly key: Buffer | null;
  /** Null or empty for a tombstone. */
  readonly value: Buffer | null;
  readonly headers: readonly RecordHeader[];
  /** For a stored record, its source's epoch when it came, so that a replay gives it the same id. */
  readonly epoch?: number;
  /** For a stored record, the fingerprints of the schemas that it was read with, since a registry may reuse their ids. */
  readonly schemas?: { readonly key?: string; readonly value?: string };
  /** A source's `mask` has been applied. It has hashed these columns, so a replay must not hash them again. */
  readonly hashed?: readonly string[];
  /** The fingerprints of the salts of those hashes, so that an erasure can tell when it lacks one. */
  readonly salts?: readonly string[];
  /** The columns that a mask has taken out, by which an erasure cannot find it. */
  readonly dropped?: readonly string[];
  /** It came with a registry's schema, and has been rewritten as JSON in Kafka Connect's form. */
  readonly wasRegistered?: boolean;
  /** The places of the rows that an erasure has blanked, or all of them without `rows`, and its size before that. */
  readonly erased?: { readonly rows?: readonly number[]; readonly bytes: number };
}

/** The cluster of the records that a Job makes of an origin's rows. */
export const ORIGIN_CLUSTER = '(origin)';

export function isScanned({ cluster }: Pick<KafkaRecord, 'cluster'>): boolean {
  return cluster === ORIGIN_CLUSTER;
}

/** An erasure does not change it, so a Job cuts the backup into the same batches before and after one. */
export function sizeOf({ key, value, erased }: KafkaRecord): number {
  return erased?.bytes ?? (value?.length ?? 0) + (key?.length ?? 0);
}

/** With the timestamp, because a topic that is made again repeats its offsets. */
export function identityOf({ cluster, topic, partition, offset, timestamp }: KafkaRecord): string {
  return JSON.stringify([cluster, topic, partition, offset, timestamp]);
}

/** For a message from a file that gives no hint of its topic. Kafka allows no such name. */
export const UNKNOWN_TOPIC = '(unknown)';
