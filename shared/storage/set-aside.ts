import { at } from '../core/collections.ts';
import type { KafkaRecord } from '../core/record.ts';
import type { ObjectStore } from './object-store.ts';
import { contentId, parseStored, storedJson } from './stored-format.ts';
import { restoreRecord, type StoredRecord, storeRecord } from './stored-record.ts';

/** Dead letters and parked batches share one format: whole records, and which of their rows failed. */
export type Shelf = 'dead-letters' | 'parked';

export interface Failure {
  /** Positions in the message's payload, from 0. Absent when the message as a whole is meant. */
  readonly rows?: readonly number[];
  readonly code: string;
  readonly reason: string;
  readonly detail?: string;
}

export interface HeldRecord {
  readonly record: KafkaRecord;
  readonly failures: readonly Failure[];
}

export interface HeldBatch {
  readonly project: string;
  readonly flow: string;
  /** The revision of the Flow that met the failures. */
  readonly revision: string;
  readonly storedAt: string;
  readonly entries: readonly HeldRecord[];
}

interface StoredBatch extends Omit<HeldBatch, 'entries'> {
  readonly entries: readonly { readonly record: StoredRecord; readonly failures: readonly Failure[] }[];
}

export const DEAD_LETTERS_ROOT: `${Shelf}/` = 'dead-letters/';
export const PARKED_ROOT: `${Shelf}/` = 'parked/';

const FORMAT = 1;

export function shelfPrefix(shelf: Shelf, project: string, flow: string): string {
  return `${shelf}/${project}/${flow}/`;
}

/**
 * The key depends only on the rows, so a batch that Kafka delivers again is stored once. Rows that come
 * from another held batch name it in `from`. Their key is then new, and no one can be about to delete it.
 */
export async function storeHeldBatch(
  objects: ObjectStore,
  shelf: Shelf,
  batch: HeldBatch,
  from = '',
): Promise<string> {
  const identity = batch.entries.map(({ record, failures }) => [
    storeRecord(record),
    failures.map(({ rows }) => rows),
  ]);
  const { timestamp, offset } = at(batch.entries, 0).record;
  const arrival = `${String(Math.max(timestamp, 0)).padStart(13, '0')}-${Math.max(offset, 0).toString(16).padStart(12, '0')}`;
  const key = `${shelfPrefix(shelf, batch.project, batch.flow)}${arrival}${contentId(from + JSON.stringify(identity)).slice(0, 20)}.json`;
  await writeHeldBatch(objects, key, batch);
  return key;
}

export async function writeHeldBatch(objects: ObjectStore, key: string, batch: HeldBatch): Promise<void> {
  const entries = batch.entries.map(({ record, failures }) => ({ failures, record: storeRecord(record) }));
  await objects.put(key, storedJson(FORMAT, { ...batch, entries }));
}

export function rowCount(failures: readonly Failure[]): number {
  return failures.reduce((total, { rows }) => total + (rows?.length ?? 1), 0);
}

export async function readHeldBatch(objects: ObjectStore, key: string): Promise<HeldBatch | undefined> {
  const body = await objects.get(key);
  if (!body) return undefined;
  const batch = parseStored<StoredBatch>(body, FORMAT, key);
  const entries = batch.entries.map(({ record, failures }) => ({ record: restoreRecord(record), failures }));
  return { ...batch, entries };
}
