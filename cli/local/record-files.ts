import type { KafkaRecord } from '../../shared/core/record.ts';
import type { ObjectStore } from '../../shared/storage/object-store.ts';
import { parseStored, storedJson } from '../../shared/storage/stored-format.ts';
import { restoreRecord, type StoredRecord, storeRecord } from '../../shared/storage/stored-record.ts';

/** A batch of records as one file, for the local stand-ins for Kafka. */

const FORMAT = 1;

export function writeRecords(
  objects: ObjectStore,
  key: string,
  records: readonly KafkaRecord[],
): Promise<void> {
  return objects.put(key, storedJson(FORMAT, { records: records.map(storeRecord) }));
}

export async function readRecords(objects: ObjectStore, key: string): Promise<KafkaRecord[]> {
  return parseStored<{ records: StoredRecord[] }>(await objects.get(key), FORMAT, key).records.map(
    restoreRecord,
  );
}
