import { constants, gunzipSync } from 'node:zlib';
import { messageOf, Outage } from '../../core/errors.ts';
import {
  matchesNamespace,
  namesOneTable,
  namespaceOf,
  parseNamespace,
  tableAddress,
} from '../../core/namespace.ts';
import { isPattern } from '../../core/pattern.ts';
import { type KafkaRecord, UNKNOWN_TOPIC } from '../../core/record.ts';
import { formatOf } from '../../formats/registry.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import { choosesItsRecords, readsTopic, type Source, topicOf } from '../../spec/source.ts';
import { firstKey, foldersUnder, type ObjectStore } from '../../storage/object-store.ts';
import { requireFormat } from '../../storage/stored-format.ts';
import { restoreRecord } from '../../storage/stored-record.ts';
import { TableClaim } from '../claims.ts';
import {
  AREAS,
  addressOfFolder,
  BACKUP_FORMAT,
  BACKUP_ROOT,
  type BackupObject,
  changeFolder,
  isChangeFolder,
  isScanFolder,
  isTopicFolder,
  parseKey,
  projectPrefix,
  scanFolder,
  type TimeRange,
  tableFolder,
  topicFolder,
} from './layout.ts';

export type BackupSource = Pick<FlowDefinition, 'project' | 'source' | 'covers'>;

/** An object to replay, and the earlier ones that may hold some of its records from another delivery. */
export interface Replayable {
  readonly key: string;
  readonly overlapping: readonly string[];
}

/** A source's objects that are filed under the range's days or reach into them, each folder's in order of key. */
export async function* listBackup(
  objects: ObjectStore,
  source: BackupSource,
  range: TimeRange,
): AsyncIterable<BackupObject> {
  yield* listFolders(objects, source.project, await backupFolders(objects, source), range);
}

export async function* listFolders(
  objects: ObjectStore,
  project: string,
  folders: readonly string[],
  range: TimeRange,
  after = '',
): AsyncIterable<BackupObject> {
  for (const folder of folders) {
    for (const area of AREAS) {
      const prefix = `${projectPrefix(project)}${folder}/${area}/`;
      const start = prefix + range.from.slice(0, 10);
      for await (const { key } of objects.list(prefix, after > start ? after : start)) {
        // A span is filed under its last day, so any later one may still reach back into the range.
        if (area === 'days' && key.slice(prefix.length, prefix.length + 10) > range.to.slice(0, 10)) break;
        const object = parseKey(key);
        if (object) yield object;
      }
    }
  }
}

/** A replay that passed over such objects would leave out rows and still succeed. */
async function requireNoLaterFormat(objects: ObjectStore): Promise<void> {
  // "0" follows "/", so this is past the whole of this format's folder.
  const key = await firstKey(objects, BACKUP_ROOT, `${BACKUP_ROOT}v${BACKUP_FORMAT}0`);
  const format = /^v(\d+)\//.exec(key?.slice(BACKUP_ROOT.length) ?? '')?.[1];
  if (format) requireFormat(Number(format), BACKUP_FORMAT, `The backup under ${BACKUP_ROOT}v${format}/`);
}

/** Those that may hold the records of a source, or of one that it covers. */
export async function backupFolders(
  objects: ObjectStore,
  { project, source, covers = [] }: BackupSource,
): Promise<string[]> {
  await requireNoLaterFormat(objects);
  const folders = new Set([source, ...covers].flatMap((own) => knownFolders(own) ?? []));
  const wide = [source, ...covers].filter((own) => !knownFolders(own)).map(mayHoldRecordsOf);
  if (wide.length > 0)
    for await (const folder of foldersUnder(objects, projectPrefix(project)))
      if (wide.some((mayHold) => mayHold(folder))) folders.add(folder);
  // An update that leaves out a column needs the row that a load has brought.
  return [...folders].sort((left, right) => Number(isScanFolder(right)) - Number(isScanFolder(left)));
}

/** Undefined if they have to be looked for. */
function knownFolders(source: Source): string[] | undefined {
  const [namespace, topic] = [namespaceOf(source.namespace), topicOf(source)];
  if (!namesOneTable(namespace) || topic === undefined || isPattern(topic) || choosesItsRecords(source))
    return undefined;
  const changes =
    formatOf(source).tableFrom === 'origin' ? [changeFolder(namespace.table.toLowerCase())] : [];
  return [
    scanFolder(namespace),
    tableFolder(namespace),
    topicFolder(topic),
    topicFolder(UNKNOWN_TOPIC),
    ...changes,
  ];
}

/** Routing sorts out the records of a folder whose name does not tell. */
function mayHoldRecordsOf(source: Source): (folder: string) => boolean {
  const anyVersion = namespaceOf(tableAddress(namespaceOf(source.namespace)));
  const hasChanges = formatOf(source).tableFrom === 'origin';
  const { table } = new TableClaim(source);
  return (folder) => {
    const name = addressOfFolder(folder);
    if (isChangeFolder(folder))
      return hasChanges && (!table || !name || [name, name.replaceAll('.', '_')].includes(table));
    if (isTopicFolder(folder))
      return !isPattern(source.topic) || !name || name === UNKNOWN_TOPIC || readsTopic(source, name);
    const namespace = parseNamespace(name ?? '');
    return (
      !namespace || (!hasChanges && choosesItsRecords(source)) || matchesNamespace(anyVersion, namespace)
    );
  };
}

/** Finds overlaps among objects that come in order of key, remembering only those whose offsets are still open. */
export class OverlapFinder {
  #open: BackupObject[] = [];

  next(object: BackupObject): Replayable {
    this.#open = this.#open.filter(
      ({ lane, lastOffset }) => lane === object.lane && lastOffset >= object.firstOffset,
    );
    const overlapping = this.#open.map(({ key }) => key);
    this.#open.push(object);
    return { key: object.key, overlapping };
  }
}

/** A record belongs to the first object that holds it, so a batch that was delivered twice replays once. */
export async function readOnce(
  objects: ObjectStore,
  { key, overlapping }: Replayable,
): Promise<KafkaRecord[]> {
  // With the timestamp, because a topic that is made again repeats its offsets.
  const identity = ({ offset, timestamp }: KafkaRecord): string => `${offset} ${timestamp}`;
  const seen = new Set<string>();
  for (const earlier of overlapping)
    for (const record of await readObject(objects, earlier)) seen.add(identity(record));
  const records = await readObject(objects, key);
  if (seen.size === 0 && records.every(({ offset }, index) => offset > (records[index - 1]?.offset ?? -1)))
    return records;
  return records.filter((record) => {
    const id = identity(record);
    const isNew = !seen.has(id);
    seen.add(id);
    return isNew;
  });
}

export async function readObject(objects: ObjectStore, key: string): Promise<KafkaRecord[]> {
  const body = await objects.get(key);
  if (body) return recordsIn(key, body);
  throw new Outage(
    'BACKUP_GONE',
    `The backup object ${key} has gone since the Job was planned. Start the Job again.`,
  );
}

/** @throws Outage */
export function recordsIn(key: string, body: Buffer): KafkaRecord[] {
  try {
    return gunzipSync(body, {
      chunkSize: Math.max((parseKey(key)?.bytes ?? 0) + 1, constants.Z_DEFAULT_CHUNK),
    })
      .toString()
      .trimEnd()
      .split('\n')
      .map((line) => restoreRecord(JSON.parse(line)));
  } catch (error) {
    throw new Outage('BACKUP_DAMAGED', `The backup object ${key} cannot be read. Restore it, or remove it.`, {
      detail: messageOf(error),
    });
  }
}
