import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { floorScript } from './floor.ts';
import { expectedRows, messagesOf, PARTITIONS, umsRecord } from './workload.ts';

/** A workload as files, which are written before any clock starts. */

/** Lambda's limit, less room for what surrounds the records. */
const EVENT_BYTES = 6 * 2 ** 20 - 200;
const EVENT_RECORDS = 10_000;
/** Spark takes one file of each partition at a time, so its batches have 40,000 rows. */
const FILE_ROWS = 20_000;

export const UMS = { generate: messagesOf, encode: (message) => [umsRecord(message)], tuples: 100 };

function pathsFor(folder, extension, contentsOf) {
  mkdirSync(folder, { recursive: true });
  return PARTITIONS.map((partition) =>
    Array.from(contentsOf(partition), (content, number) => {
      const path = join(folder, `${partition}-${number}.${extension}`);
      writeFileSync(path, content);
      return path;
    }),
  );
}

/** For each partition, its events as Lambda would send them. */
export function writeEvents(folder, workload) {
  return pathsFor(folder, 'json', function* (partition) {
    for (const { texts } of eventsOf(partition, workload))
      yield `{"eventSource":"SelfManagedKafka","records":{"shop-${partition}":[${texts}]}}`;
  });
}

/** For each partition, its batches as a script for Postgres alone. */
export function writeFloor(folder, workload) {
  return pathsFor(folder, 'sql', function* (partition) {
    for (const rows of finishedBatches(partition, workload)) yield floorScript(rows);
  });
}

/** The rows of each event, or of each `floorChanges` changes, as the sink is to get them. */
export function* finishedBatches(partition, workload) {
  const batches = workload.floorChanges
    ? inGroups(workload.generate(partition, workload), workload.floorChanges)
    : eventsOf(partition, workload);
  for (const { messages } of batches) yield expectedRows(messages.flat());
}

function* inGroups(all, size) {
  let messages = [];
  for (const message of all) {
    if (messages.push(message) < size) continue;
    yield { messages };
    messages = [];
  }
  if (messages.length > 0) yield { messages };
}

function* eventsOf(partition, { generate, encode, batchSize = EVENT_RECORDS, ...workload }) {
  const base64 = (content) => (content === null ? undefined : Buffer.from(content).toString('base64'));
  let [event, bytes, offset] = [{ messages: [], texts: [] }, 0, 0];
  for (const message of generate(partition, workload)) {
    for (const { key, value } of encode(message)) {
      const place = { topic: 'shop', partition, offset: offset++, timestamp: 1_772_323_200_000 };
      const text = JSON.stringify({ ...place, key: base64(key), value: base64(value), headers: [] });
      if (event.texts.length === batchSize || bytes + text.length + 1 > EVENT_BYTES) {
        yield event;
        [event, bytes] = [{ messages: [], texts: [] }, 0];
      }
      event.texts.push(text);
      bytes += text.length + 1;
    }
    event.messages.push(message);
  }
  yield event;
}

/** One message a line. Spark is spared the Base64, since its own Kafka source hands it bytes. */
export function writeLines(folder, { generate, encode, ...workload }) {
  mkdirSync(folder, { recursive: true });
  const partitions = PARTITIONS.map((partition) => generate(partition, workload));
  const paths = [];
  for (let round = 0; round * FILE_ROWS * PARTITIONS.length < workload.changes; round++) {
    for (const messages of partitions) {
      const lines = Array.from({ length: FILE_ROWS / (workload.tuples ?? 1) }, () => messages.next().value)
        .filter(Boolean)
        .map((message) => `${encode(message)[0].value}\n`);
      paths.push(join(folder, `${String(paths.length).padStart(5, '0')}.jsonl`));
      writeFileSync(paths.at(-1), lines.join(''));
    }
  }
  return paths;
}
