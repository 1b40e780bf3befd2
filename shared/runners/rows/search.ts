import { Truncation } from '../../core/changes/truncation.ts';
import { Postponed, RowError } from '../../core/errors.ts';
import { identityOf, type KafkaRecord } from '../../core/record.ts';
import type { TimeRange } from '../../engine/backup/layout.ts';
import { BACKUP_ROOT } from '../../engine/backup/layout.ts';
import { backupFolders, listFolders, recordsIn } from '../../engine/backup/read.ts';
import type { Found } from '../../engine/privacy/find-rows.ts';
import type { KeySet } from '../../engine/privacy/key-set.ts';
import { SourceWatch } from '../../engine/privacy/sighting.ts';
import { dispatchBatch } from '../../engine/route/dispatch.ts';
import { FlowIndex } from '../../engine/route/flow-index.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { DEAD_LETTERS_ROOT, PARKED_ROOT, type SetAsideBatch, setAsideIn } from '../../storage/set-aside.ts';
import { RUNS_ROOT } from '../jobs/run-store.ts';
import type { Sought } from './sought.ts';

/** Looking for some keys in all the records that a project has stored. */

export interface Hit {
  /** As it is stored. */
  readonly record: KafkaRecord;
  readonly found: Found;
  /** The same without those rows. */
  readonly censored: KafkaRecord;
}

export interface Searched {
  readonly hits: readonly Hit[];
  /** The keys that were found, as they are stored. */
  readonly matched: readonly (readonly string[])[];
  /** Those that cannot be read, and whose bytes have the text of a key. */
  readonly unreadable: readonly KafkaRecord[];
  /** They name no key, and are a change to every one. */
  readonly truncates: readonly KafkaRecord[];
}

/** A backup object, or a batch that was set aside. */
export interface StoredRecords {
  readonly key: string;
  readonly records: readonly KafkaRecord[];
  readonly batch?: SetAsideBatch;
}

/** @throws Outage if a record's schema cannot be had now, since it may have a key. */
export async function search(
  sought: Sought,
  records: readonly KafkaRecord[],
  ports: PipelinePorts,
): Promise<Searched> {
  const { reader, given } = sought;
  const matched: (readonly string[])[] = [];
  const keys: KeySet = {
    columns: sought.columns,
    has(texts) {
      const isSought = sought.keys.has(texts);
      if (isSought) matched.push(texts);
      return isSought;
    },
  };
  const founds = new Map<string, Pick<Hit, 'record' | 'found'>>();
  const onFound = (record: KafkaRecord, found: Found): unknown =>
    founds.set(identityOf(record), { record, found });
  const watch = new SourceWatch(reader.definition.source);
  const routing = await dispatchBatch(
    records,
    new FlowIndex([reader]),
    { ...ports, isReadOnly: true },
    { sought: { watch, keys, onFound } },
  );
  const [hits, unreadable, truncates]: [Hit[], KafkaRecord[], KafkaRecord[]] = [[], [], []];
  for (const { record, content } of routing.deliveries.get(reader) ?? []) {
    const own = founds.size > 0 ? founds.get(identityOf(record)) : undefined;
    if (own) hits.push({ ...own, censored: record });
    else if (content instanceof Postponed && !content.isUnknown) throw content.outage;
    else if (content instanceof Truncation) truncates.push(record);
    else if (content instanceof RowError) {
      if (given.some((texts) => texts.every((text) => hasText(record, text)))) unreadable.push(record);
    }
  }
  return { hits, matched, unreadable, truncates };
}

/** A short number is part of many longer ones, in other people's messages. */
function hasText({ value }: KafkaRecord, text: string): boolean {
  if (!value?.includes(text)) return false;
  return (
    !/^\d+$/.test(text) || new RegExp(`(?<![1-9]\\d{0,40})${text}(?!\\d)`).test(value.toString('latin1'))
  );
}

/** The keys of the source's backup objects, and then of the project's dead letters and parked batches. They ascend. */
export async function* storedKeys(
  { reader: { definition } }: Sought,
  objects: ObjectStore,
  range: TimeRange,
  after: string,
): AsyncIterable<string> {
  const folders = (await backupFolders(objects, definition)).sort((left, right) =>
    `${left}/` < `${right}/` ? -1 : 1,
  );
  for await (const { key, from, to } of listFolders(objects, definition.project, folders, range, after))
    if (to >= range.from && from <= range.to) yield key;
  for (const prefix of setAsidePrefixes(definition.project))
    for await (const { key } of objects.list(prefix, after)) if (holdsRecords(key)) yield key;
}

export function setAsidePrefixes(project: string): string[] {
  return [DEAD_LETTERS_ROOT, PARKED_ROOT].map((root) => `${root}${project}/`);
}

/** A deleted project's runs are kept among its dead letters. */
export function holdsRecords(key: string): boolean {
  const [, , holder = '', inner] = key.split('/');
  return !holder.startsWith('.deleted-') || `${inner}/` !== RUNS_ROOT;
}

/** @throws Outage */
export function recordsOfObject(key: string, body: Buffer): StoredRecords {
  if (key.startsWith(BACKUP_ROOT)) return { key, records: recordsIn(key, body) };
  const batch = setAsideIn(key, body);
  return { key, records: batch.entries.map(({ record }) => record), batch };
}

/** Undefined if it has gone since it was listed, as a parked batch does when it is delivered. */
export async function readRecords(objects: ObjectStore, key: string): Promise<StoredRecords | undefined> {
  const body = await objects.get(key);
  return body && recordsOfObject(key, body);
}
