import { distinctBy } from '../../core/collections.ts';
import { identityOf, type KafkaRecord } from '../../core/record.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { deliveriesFor } from '../route/dispatch.ts';
import { Reader } from '../route/reader.ts';
import type { SchemaPorts } from '../schemas/schema-finder.ts';
import { eventTimes, spanOf } from './event-times.ts';
import type { BackupObject } from './layout.ts';
import { isScanFolder } from './layout.ts';
import { backupFolders, listFolders, readOnce } from './read.ts';

interface Found {
  readonly record: KafkaRecord;
  /** Its latest event time. */
  readonly time: string;
}

const DAY_MS = 86_400_000;
/** Objects can only be listed oldest first, so the search starts near today and reaches back in steps. */
const DAYS_BACK = [0, 1, 7, 31, 366];
const MAX_OBJECTS = 200;
const MAX_BYTES = 32_000_000;

/** The backed-up records with the latest event times, of those that the Flow would be given. Newest first. */
export async function newestRecords(
  ports: SchemaPorts & { readonly objects: ObjectStore },
  definition: FlowDefinition,
  {
    nowMs,
    limit,
    skipsScans,
  }: { readonly nowMs: number; readonly limit: number; readonly skipsScans?: boolean },
): Promise<KafkaRecord[]> {
  // In UTC, like the times in the objects' names.
  const reader = new Reader({ ...definition, source: { ...definition.source, timeZone: 'UTC' } }, 'draft');
  const { objects } = ports;
  const folders = (await backupFolders(objects, definition)).filter(
    (folder) => !(skipsScans && isScanFolder(folder)),
  );
  let newest: Found[] = [];
  let [objectCount, bytes] = [0, 0];
  for (const days of periodsBack(nowMs)) {
    for (const object of await newestObjects(
      listFolders(objects, definition.project, folders, days),
      days.to,
    )) {
      const isOlder = newest.length >= limit && object.to < (newest.at(-1)?.time ?? '');
      if (isOlder || objectCount >= MAX_OBJECTS || bytes >= MAX_BYTES)
        return newest.map(({ record }) => record);
      const records = await readOnce(objects, { key: object.key, overlapping: [] });
      newest = keepNewest([...newest, ...(await foundFor(reader, records, ports))], limit);
      [objectCount, bytes] = [objectCount + 1, bytes + object.bytes];
    }
    if (newest.length >= limit) break;
  }
  return newest.map(({ record }) => record);
}

/** Adjoining ranges of days that cover all time, the latest first. */
function periodsBack(nowMs: number): { from: string; to: string }[] {
  const day = (daysBack: number): string => new Date(nowMs - daysBack * DAY_MS).toISOString().slice(0, 10);
  const ends = ['9999-12-31', ...DAYS_BACK.map((daysBack) => day(daysBack + 1))];
  const starts = DAYS_BACK.map(day);
  return ends.map((to, index) => ({ from: starts[index] ?? '0001-01-01', to }));
}

/** Holds a bounded number of names, however many objects the days have. */
async function newestObjects(listed: AsyncIterable<BackupObject>, lastDay: string): Promise<BackupObject[]> {
  const trimmed = (some: BackupObject[]): BackupObject[] =>
    some
      .sort((left, right) => laterFirst(left.to, right.to) || right.lastOffset - left.lastOffset)
      .slice(0, MAX_OBJECTS);
  let kept: BackupObject[] = [];
  for await (const object of listed) {
    if (object.to.slice(0, 10) <= lastDay) kept.push(object);
    if (kept.length === 2 * MAX_OBJECTS) kept = trimmed(kept);
  }
  return trimmed(kept);
}

/** A folder can hold other tables' records too, and routing leaves those out. */
async function foundFor(
  reader: Reader,
  records: readonly KafkaRecord[],
  ports: SchemaPorts,
): Promise<Found[]> {
  const deliveries = await deliveriesFor(reader, records, { ...ports, isReadOnly: true });
  return deliveries.map((delivery) => ({ record: delivery.record, time: spanOf(eventTimes(delivery)).to }));
}

/** A batch that was delivered twice is in the backup twice, and counts once. */
function keepNewest(found: readonly Found[], limit: number): Found[] {
  return distinctBy(found, (one) => identityOf(one.record))
    .sort((left, right) => laterFirst(left.time, right.time) || right.record.offset - left.record.offset)
    .slice(0, limit);
}

function laterFirst(left: string, right: string): number {
  return Number(left < right) - Number(left > right);
}
