import { at } from '../core/collections.ts';
import type { KafkaRecord } from '../core/record.ts';
import type { ObjectStore } from './object-store.ts';
import { foldersUnder } from './object-store.ts';
import { contentId, parseStored, storedJson } from './stored-format.ts';
import { restoreRecord, type StoredRecord, storeRecord } from './stored-record.ts';

/** Dead letters and parked batches share one format: whole records, and which of their rows failed. */
export type SetAsideKind = 'dead-letters' | 'parked';

export interface Failure {
  /** Positions in the message's payload, from 0. Absent when the message as a whole is meant. */
  readonly rows?: readonly number[];
  readonly code: string;
  readonly reason: string;
  readonly detail?: string;
}

export interface SetAsideRecord {
  readonly record: KafkaRecord;
  readonly failures: readonly Failure[];
}

export interface SetAsideBatch {
  readonly project: string;
  readonly flow: string;
  /** The revision of the Flow that met the failures. */
  readonly revision: string;
  readonly storedAt: string;
  readonly entries: readonly SetAsideRecord[];
}

interface StoredBatch extends Omit<SetAsideBatch, 'entries'> {
  readonly entries: readonly { readonly record: StoredRecord; readonly failures: readonly Failure[] }[];
}

export const DEAD_LETTERS_ROOT: `${SetAsideKind}/` = 'dead-letters/';
export const PARKED_ROOT: `${SetAsideKind}/` = 'parked/';

const FORMAT = 1;

export function setAsidePrefix(kind: SetAsideKind, project: string, flow: string): string {
  return `${kind}/${project}/${flow}/`;
}

/** The stored names of a mirror's tables that have such rows, in order of key. */
export async function* tablesWithSetAside(
  objects: ObjectStore,
  kind: SetAsideKind,
  project: string,
  flow: string,
): AsyncIterable<string> {
  // Those would be the names of Jobs, which is why no mirror is called that.
  if (flow !== 'job') yield* foldersUnder(objects, `${kind}/${project}/`, `${flow}.`);
}

/** The stored name whose folder a key is in. */
export function holderOf(key: string): string {
  return at(key.split('/'), 2);
}

/**
 * The key depends only on the rows, so a batch that Kafka delivers again is stored once. Rows that come
 * from another stored batch name it in `from`. Their key is then new, and no one can be about to delete it.
 */
export async function storeSetAside(
  objects: ObjectStore,
  kind: SetAsideKind,
  batch: SetAsideBatch,
  from = '',
): Promise<string> {
  const identity = batch.entries.map(({ record, failures }) => [
    storeRecord(record),
    failures.map(({ rows }) => rows),
  ]);
  const { timestamp, offset } = at(batch.entries, 0).record;
  const arrival = `${String(Math.max(timestamp, 0)).padStart(13, '0')}-${Math.max(offset, 0).toString(16).padStart(12, '0')}`;
  const key = `${setAsidePrefix(kind, batch.project, batch.flow)}${arrival}${contentId(from + JSON.stringify(identity)).slice(0, 20)}.json`;
  await writeSetAside(objects, key, batch);
  return key;
}

export async function writeSetAside(objects: ObjectStore, key: string, batch: SetAsideBatch): Promise<void> {
  const entries = batch.entries.map(({ record, failures }) => ({ failures, record: storeRecord(record) }));
  await objects.put(key, storedJson(FORMAT, { ...batch, entries }));
}

export function rowCount(failures: readonly Failure[]): number {
  return failures.reduce((total, { rows }) => total + (rows?.length ?? 1), 0);
}

export async function readSetAside(objects: ObjectStore, key: string): Promise<SetAsideBatch | undefined> {
  const body = await objects.get(key);
  return body && setAsideIn(key, body);
}

export function setAsideIn(key: string, body: Buffer): SetAsideBatch {
  const batch = parseStored<StoredBatch>(body, FORMAT, key);
  const entries = batch.entries.map(({ record, failures }) => ({ record: restoreRecord(record), failures }));
  return { ...batch, entries };
}
