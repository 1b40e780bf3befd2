/**
 * Signs that a table may be wrong although every row was delivered. Only the producer's settings, or a look at
 * the source, can settle them, so the Flow's status shows each until its owner dismisses it.
 */
const CAUTIONS = {
  SHARED_POSITION:
    'Several changes to one row share a binlog position, so their order is not certain. Set binlog_legacy_event_pos=ON in MariaDB 11.4 and later, or binlog_transaction_compression=OFF in MySQL, and take a new snapshot.',
  KEY_CHANGED_PARTITION:
    "One key's changes seem to have come on different Kafka partitions, as when an update changes the key, so their offsets say nothing of order. Keep each table on one partition, with Canal's canal.mq.partitionHash, Maxwell's producer_partition_by=table or DMS's partition-key-type of schema-table, and compare the table with its source.",
  REPEATED_SNAPSHOT:
    'A new snapshot has overwritten earlier rows. It sends no deletes, so a row that the source deleted while Debezium was not streaming is still live in the sink. Set onSnapshot: replace on the Flow before the next snapshot, or compare the table with its source.',
  SNAPSHOT_NOT_APPLIED:
    "The rows that the last snapshot lacked could not be deleted from the sink. That is tried again each minute, and the recovery function's log has the reason.",
  LACKS_EARLIER_ROWS:
    'Earlier rows were read before the Flow began, before its table was created anew, or while the mirror left their table out. They may be missing. Fill them in with a Job, or with a new snapshot.',
  DIFFERS_FROM_ORIGIN:
    'An audit has found rows that differ from the origin. Its run lists them, wormhole trace says why, and a Job with read: origin and repair: true mends them.',
  DIFFERS_FROM_BACKUP:
    'A verify has found rows that differ from the backup. Its run lists them, wormhole trace says why, and a Job with repair: true writes them again.',
  SHARED_KEY:
    "One message gives several different rows with the same keys, as when an array is exploded or a lookup finds several rows. The sink keeps only one of them. Add a column that tells them apart to the sink's keys, and fill a new table with a Job.",
  SKIPPED_OFFSETS:
    "Lambda has skipped offsets of its topic, as it does for a record over about 4.5 MB, so rows may be missing. The Stream's log names them. If the topic is compacted or transactional, set the Stream's topicsHaveGaps.",
  FLATTENED_AS_JSON:
    'A message has the field "__deleted", as those of Debezium\'s ExtractNewRecordState do, but format: json takes a delete for a live row. Give the source format: connect, and mend the table with a repair Job.',
} as const;

const SEND_SCHEMAS =
  'or have the connector send its schemas. A repair Job then mends the rows that were written.';

/** Each continues a sentence that starts with the column. */
const OF_A_COLUMN = {
  MAYBE_RENAMED:
    'has appeared in the source as another has vanished. If it was renamed, the rows that have not changed since lack its value. Add old: new to the source\'s "renames", run a repair Job, and drop the old column.',
  COLUMN_CAME_BACK:
    'has vanished from the source and appeared again. Rows that have not changed since may still have the values of the column that was dropped. Take a new snapshot, which overwrites them.',
  NOT_STREAMED:
    "was in the snapshot, but later changes lack it, as they do a generated column of Postgres. If the source still has it, the sink's values go stale. Compute it in a SQL step, and run a repair Job.",
  MISSING_FROM_INPUT:
    'is read by the view\'s query, but newer changes lack it, so their rows now have null there. If the source has dropped it, edit the query. If it was renamed, add old: new to the source\'s "renames". Then run a Job of the view.',
  KEY_MAY_CHANGE:
    "is in the keys of the sink or of a view's input, but not in the source's, and updates come without their earlier row. If one changes it, the row under the old key stays live. Use the source's key, or give the source table REPLICA IDENTITY FULL.",
  MAYBE_UNSENT_ARRAY:
    'is null in an update. Debezium also sends null for a large array of this type that the update left alone, and the sink then loses it. Give the source table REPLICA IDENTITY FULL, and take a new snapshot.',
  NOT_MASKED:
    'is in the source\'s "mask", but a new row lacks it. If the name is misspelt, the real column is being stored as it comes. Correct the name, and erase what must not be kept.',
  GUESSED_DECIMAL: `has no type in its messages, and may be a decimal in Base64. It was read by the type and scale of the sink's column, which is wrong if the source's differ. In the source's "columns", give it base64-decimal(SCALE) or decimal, ${SEND_SCHEMAS}`,
  GUESSED_UNIT: `has no type in its messages, and its number may count seconds, milliseconds or microseconds. In the source's "columns", give it timestamp-seconds, local-timestamp-millis, local-timestamp-micros, time-millis or time-micros, ${SEND_SCHEMAS}`,
  GUESSED_UNSIGNED:
    'has a negative number for an unsigned bigint. It was read as one of 2^63 or more, which Debezium sends that way. Set the connector\'s bigint.unsigned.handling.mode to precise, or give it the type unsigned-long in the source\'s "columns".',
  MAYBE_BASE64: `has no type in its messages, and was written as text although it looks like Base64. In the source's "columns", give it base64-decimal(SCALE), binary or string, ${SEND_SCHEMAS}`,
  MAYBE_HEX:
    'has no type in its messages, and was read as Base64 although it looks like hexadecimal. Have the producer send Base64, and give it the type binary in the source\'s "columns". Or give it the type string, and use unhex in a SQL step.',
  BYTES_AS_BASE64:
    'has bytes, which were written to a column of text as Base64. In a SQL step, cast it to string if the bytes are text, and otherwise use base64().',
  REPEATED_HOUR:
    "has a time in the hour that the source's timeZone repeats when daylight saving ends. It was written as the earlier of two instants. Leave timeZone at UTC if the messages have instants, and run a repair Job.",
  NUMBER_AS_SECONDS:
    "is a number that was written to an interval, where it counts seconds. Debezium's count microseconds. Name the unit in a SQL step, as in concat(n, ' microseconds').",
} as const;

export type ColumnCaution = keyof typeof OF_A_COLUMN;
export type Caution = keyof typeof CAUTIONS | `${ColumnCaution}:${string}`;

export interface Explained {
  readonly code: string;
  readonly reason: string;
}

export function explainCautions(cautions: readonly Caution[] = []): Explained[] {
  return cautions.flatMap((caution) => explainCaution(caution) ?? []);
}

/** Undefined if the text is no caution. */
export function explainCaution(text: string): Explained | undefined {
  const [code = '', column] = text.split(/:(.*)/s);
  if (Object.hasOwn(CAUTIONS, code)) return { code, reason: CAUTIONS[code as keyof typeof CAUTIONS] };
  if (!Object.hasOwn(OF_A_COLUMN, code)) return undefined;
  return { code, reason: `Column "${column}" ${OF_A_COLUMN[code as ColumnCaution]}` };
}
