import { groupBy } from '../../shared/core/collections.ts';
import type { KafkaRecord } from '../../shared/core/record.ts';
import type { PastedMessage } from '../../shared/runners/preview/messages.ts';
import { storeBytes } from '../../shared/storage/stored-record.ts';
import { inPortions } from '../../shared/stores/portions.ts';
import { UsageError } from '../errors.ts';
import { peekRecords } from './peek-records.ts';

/** The API takes 1,000 messages and 4 MB. */
const MAX_MESSAGES = 1000;
const MAX_REQUEST_BYTES = 3_900_000;
const MAX_FILE_BYTES = 200_000_000;

/** A file's messages, a request's worth at a time. It is read whole first, so that a bad file sends nothing. */
export async function portionsOf(file: string, topic: string | undefined): Promise<PastedMessage[][]> {
  const records: KafkaRecord[] = [];
  let fileBytes = 0;
  for await (const { record, line } of peekRecords(file)) {
    const bytes = bytesOf(messageOf(record, topic));
    fileBytes += bytes;
    if (bytes > MAX_REQUEST_BYTES)
      throw new UsageError(`${file}:${line}: This message is too large to send. One can have about 3 MB.`);
    if (fileBytes > MAX_FILE_BYTES)
      throw new UsageError(`${file} is too large to send. Split it into files of up to 150 MB.`);
    records.push(record);
  }
  if (records.length === 0) throw new UsageError(`${file} holds no message.`);
  const messages = inKafkaOrder(records).map((record) => messageOf(record, topic));
  return inPortions(messages, { maxItems: MAX_MESSAGES, maxSize: MAX_REQUEST_BYTES, sizeOf: bytesOf });
}

/** They get new offsets, so the order in which they are sent has to be that of their old ones, with no repeat. */
function inKafkaOrder(records: readonly KafkaRecord[]): KafkaRecord[] {
  const partitions = groupBy(records, ({ topic, partition }) => topic && `${topic} ${partition}`);
  return [...partitions].flatMap(([partition, own]) =>
    partition
      ? [...new Map(own.map((record) => [`${record.offset} ${record.timestamp}`, record])).values()].sort(
          (left, right) => left.offset - right.offset,
        )
      : own,
  );
}

/** Only a record from kcat or Lambda has a topic and a time of its own. */
function messageOf({ topic, key, value, timestamp }: KafkaRecord, given: string | undefined): PastedMessage {
  return {
    topic: given ?? (topic || undefined),
    key: key ? storeBytes(key) : undefined,
    value: value && storeBytes(value),
    timestamp: timestamp > 0 ? timestamp : undefined,
  };
}

function bytesOf(message: PastedMessage): number {
  return Buffer.byteLength(JSON.stringify(message));
}
