/**
 * Signs that a table may be wrong although every row was delivered. Only the producer's settings, or a look at
 * the source, can settle them, so the Flow's status shows each until its owner dismisses it.
 */
export const CAUTIONS = {
  SHARED_POSITION:
    'Several changes to one row share a binlog position, so their order is not certain. Set binlog_legacy_event_pos=ON in MariaDB 11.4 and later, or binlog_transaction_compression=OFF in MySQL, and take a new snapshot.',
  KEY_CHANGED_PARTITION:
    "One key's changes seem to have come on different Kafka partitions, as when an update changes the key, so their offsets say nothing of order. Keep each table on one partition, with Canal's canal.mq.partitionHash, Maxwell's producer_partition_by=table or DMS's partition-key-type of schema-table, and compare the table with its source.",
  REPEATED_SNAPSHOT:
    'A new snapshot has overwritten earlier rows. It sends no deletes, so a row that the source deleted while Debezium was not streaming is still live in the sink. Set onSnapshot: replace on the Flow before the next snapshot, or compare the table with its source.',
  SNAPSHOT_NOT_APPLIED:
    "The rows that the last snapshot lacked could not be deleted from the sink. That is tried again each minute, and the recovery function's log has the reason.",
} as const;

export type Caution = keyof typeof CAUTIONS;
