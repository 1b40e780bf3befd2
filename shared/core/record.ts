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
}

/** For a message from a file that gives no hint of its topic. Kafka allows no such name. */
export const UNKNOWN_TOPIC = '(unknown)';
