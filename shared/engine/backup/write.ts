import { gzipSync } from 'node:zlib';
import pLimit from 'p-limit';
import { at, groupBy } from '../../core/collections.ts';
import { messageOf, RowError } from '../../core/errors.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { isScanned } from '../../core/record.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { storeRecord } from '../../storage/stored-record.ts';
import { type Counts, zeroCounts } from '../counts.ts';
import { asStored } from '../flow-batch.ts';
import type { AddressedDelivery } from '../route/routing.ts';
import { eventTimes, spanOf } from './event-times.ts';
import { changeFolder, keyOf, laneOf, scanFolder, tableFolder, topicFolder } from './layout.ts';

const PARALLEL_WRITES = 16;
/** Lambda bills for CPU, and higher levels gain little on JSON. */
const COMPRESSION = { level: 3 };

/** Stores records as they came, readable or not. @throws if S3 fails, since there is nowhere else to put them. */
export async function backUp(
  project: string,
  deliveries: readonly AddressedDelivery[],
  objects: ObjectStore,
): Promise<Counts> {
  const entries = deliveries.map((delivery) => {
    const [record, { address, origin, content }] = [asStored(delivery), delivery];
    const span = spanOf(eventTimes(delivery));
    const originTable = origin?.at(-1);
    const folderFor = isScanned(record) ? scanFolder : tableFolder;
    const named =
      originTable === undefined ? address && folderFor(address.namespace) : changeFolder(originTable);
    const lane = laneOf(project, named ?? topicFolder(record.topic), span, record);
    return {
      record,
      span,
      lane,
      rows: content === 'tombstone' || content instanceof RowError ? 1 : content.rows.length,
    };
  });
  const rowsIn = (some: typeof entries): number => some.reduce((total, { rows }) => total + rows, 0);

  const write = async ([lane, unordered]: [string, typeof entries]): Promise<void> => {
    const own = unordered.toSorted((left, right) => left.record.offset - right.record.offset);
    const content = linesOf(own.map(({ record }) => record));
    const span = spanOf(own.flatMap(({ span: { from, to } }) => [from, to]));
    const offsets = {
      firstOffset: at(own, 0).record.offset,
      lastOffset: at(own, own.length - 1).record.offset,
    };
    await objects.put(
      keyOf({ lane, ...span, ...offsets, rows: rowsIn(own), bytes: content.length }, content),
      gzipSync(content, COMPRESSION),
    );
  };
  const limit = pLimit(PARALLEL_WRITES);
  const results = await Promise.allSettled(
    [...groupBy(entries, ({ lane }) => lane)].map((group) => limit(write, group)),
  );
  const failure = results.find((result) => result.status === 'rejected');
  if (failure)
    throw new Error(`The backup cannot be stored: ${messageOf(failure.reason)}`, { cause: failure.reason });
  return { ...zeroCounts(), read: rowsIn(entries), written: rowsIn(entries) };
}

/** For an erasure. The name stays, since the plans of Jobs have it. */
export function rewriteObject(
  objects: ObjectStore,
  key: string,
  records: readonly KafkaRecord[],
): Promise<void> {
  return objects.put(key, gzipSync(linesOf(records), COMPRESSION));
}

function linesOf(records: readonly KafkaRecord[]): Buffer {
  return Buffer.from(records.map((record) => `${JSON.stringify(storeRecord(record))}\n`).join(''));
}
