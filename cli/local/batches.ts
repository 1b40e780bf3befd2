import type { KafkaRecord } from '../../shared/core/record.ts';
import { MAX_EVENT_RECORDS } from '../../shared/runners/stream/kafka-event.ts';

/** Well within Lambda's 6 MB once it is Base64, and large enough that a batch's fixed costs vanish. */
const BATCH_BYTES = 2_000_000;

/** Gathers records into batches that Lambda could have delivered. */
export async function* batches(
  records: AsyncIterable<KafkaRecord> | Iterable<KafkaRecord>,
): AsyncIterable<KafkaRecord[]> {
  let batch: KafkaRecord[] = [];
  let bytes = 0;
  for await (const record of records) {
    const size = (record.key?.length ?? 0) + (record.value?.length ?? 0);
    if (batch.length > 0 && (bytes + size > BATCH_BYTES || batch.length === MAX_EVENT_RECORDS)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(record);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}
