import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { floorScript } from './floor.ts';
import { expectedRows, messagesOf, PARTITIONS, umsRecord } from './workload.ts';

/** Lambda's limit, less room for what surrounds the records. */
const EVENT_BYTES = 6 * 2 ** 20 - 200;
const EVENT_RECORDS = 10_000;
/** Spark takes one file of each partition at a time, so its batches have 40,000 rows. */
const SPARK_FILE_ROWS = 20_000;

/**
 * Writes a workload to files before any clock starts. For each partition it gives `events`, as Lambda would
 * send them, and `floor`, the same batches ready for Postgres.
 */
export function writeEvents(folder, workload) {
  mkdirSync(folder, { recursive: true });
  const [events, floor] = [PARTITIONS.map(() => []), PARTITIONS.map(() => [])];
  for (const partition of PARTITIONS) {
    for (const batch of batchesOf(partition, workload)) {
      const path = join(folder, `${partition}-${events[partition].length}`);
      const records = `{"shop-${partition}":[${batch.map(({ text }) => text)}]}`;
      writeFileSync(`${path}.json`, `{"eventSource":"SelfManagedKafka","records":${records}}`);
      writeFileSync(`${path}.sql`, floorScript(expectedRows(batch.flatMap(({ message }) => message))));
      events[partition].push(`${path}.json`);
      floor[partition].push(`${path}.sql`);
    }
  }
  return { events, floor };
}

function* batchesOf(partition, { encode = umsRecord, batchSize = EVENT_RECORDS, ...workload }) {
  const base64 = (text) => Buffer.from(text).toString('base64');
  let [batch, bytes, offset] = [[], 0, 0];
  for (const message of messagesOf(partition, workload)) {
    const { key, value } = encode(message);
    const place = { topic: 'shop', partition, offset: offset++, timestamp: 1_772_323_200_000 };
    const text = JSON.stringify({ ...place, key: base64(key), value: base64(value), headers: [] });
    if (batch.length === batchSize || bytes + text.length + 1 > EVENT_BYTES) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push({ message, text });
    bytes += text.length + 1;
  }
  yield batch;
}

/** One message a line. Spark is spared the Base64, since its own Kafka source hands it bytes. */
export function writeLines(folder, workload) {
  mkdirSync(folder, { recursive: true });
  const partitions = PARTITIONS.map((partition) => messagesOf(partition, workload));
  const paths = [];
  for (let round = 0; round * SPARK_FILE_ROWS * PARTITIONS.length < workload.changes; round++) {
    for (const messages of partitions) {
      const lines = Array.from({ length: SPARK_FILE_ROWS / workload.tuples }, () => messages.next().value)
        .filter(Boolean)
        .map((message) => `${umsRecord(message).value}\n`);
      paths.push(join(folder, `${String(paths.length).padStart(5, '0')}.jsonl`));
      writeFileSync(paths.at(-1), lines.join(''));
    }
  }
  return paths;
}
