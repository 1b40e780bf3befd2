import type { KafkaRecord } from '../../shared/core/record.ts';
import { MAX_EVENT_RECORDS } from '../../shared/runners/stream/kafka-event.ts';

/** Well within Lambda's 6 MB once it is Base64, and large enough that a batch's fixed costs vanish. */
const BATCH_BYTES = 2_000_000;

/** Gathers what comes in groups of any size into batches that Lambda could have delivered. */
export async function* batches<Item>(
  groups: AsyncIterable<readonly Item[]> | Iterable<readonly Item[]>,
  recordOf: (item: Item) => KafkaRecord,
): AsyncIterable<Item[]> {
  let batch: Item[] = [];
  let bytes = 0;
  for await (const group of groups) {
    for (const item of group) {
      const { key, value } = recordOf(item);
      const size = (key?.length ?? 0) + (value?.length ?? 0);
      if (batch.length > 0 && (bytes + size > BATCH_BYTES || batch.length === MAX_EVENT_RECORDS)) {
        yield batch;
        [batch, bytes] = [[], 0];
      }
      batch.push(item);
      bytes += size;
    }
  }
  if (batch.length > 0) yield batch;
}
