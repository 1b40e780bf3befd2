import { identityOf, type KafkaRecord } from '../../core/record.ts';
import { projectPrefix } from '../../engine/backup/layout.ts';
import { backupFolders } from '../../engine/backup/read.ts';
import { rewriteObject } from '../../engine/backup/write.ts';
import { emptied } from '../../engine/privacy/censor.ts';
import { WHOLE } from '../../engine/privacy/find-rows.ts';
import { PARKED_ROOT, type SetAsideRecord, writeSetAside } from '../../storage/set-aside.ts';
import { RUNS_ROOT, WORK_ROOT } from '../jobs/run-store.ts';
import { DESTINATION_PREFIX, readDiscarded } from '../stream/failure-destination.ts';
import { recordsOf } from '../stream/kafka-event.ts';
import { addRows, type Erasing } from './erasure-state.ts';
import {
  type Hit,
  holdsRecords,
  recordsOfObject,
  type Searched,
  type StoredRecords,
  search,
  setAsidePrefixes,
} from './search.ts';

/** Erasing from the records that S3 holds. */

export async function eraseFromObject(
  erasing: Erasing,
  { key, records, batch }: StoredRecords,
  searched: Searched,
): Promise<void> {
  const { progress, ports, isPlan, takesUnreadable } = erasing;
  const hits = hitsToErase(erasing, searched);
  const rows = hits.reduce((total, { found }) => total + found.rows.length + found.earlier.length, 0);
  if (!takesUnreadable) progress.unreadable += searched.unreadable.length;
  if (hits.length === 0) return;
  const byRecord = new Map(hits.map((hit) => [identityOf(hit.record), hit]));
  const hitOn = (record: KafkaRecord): Hit | undefined => byRecord.get(identityOf(record));
  const entries = batch?.entries.flatMap((entry) => withoutErased(entry, hitOn(entry.record))) ?? [];
  if (!isPlan && !batch)
    await rewriteObject(
      ports.objects,
      key,
      records.map((record) => hitOn(record)?.censored ?? record),
    );
  if (!isPlan && batch)
    await (entries.length > 0
      ? writeSetAside(ports.objects, key, { ...batch, entries })
      : ports.objects.delete(key));
  addRows(
    progress,
    batch ? (key.startsWith(PARKED_ROOT) ? 'parked batches' : 'dead letters') : 'backup',
    rows,
  );
}

function hitsToErase({ takesUnreadable }: Erasing, { hits, unreadable }: Searched): Hit[] {
  return [
    ...hits,
    ...(takesUnreadable
      ? unreadable.map((record) => ({ record, found: WHOLE, censored: emptied(record) }))
      : []),
  ];
}

/** A store's own words on one row's failure may quote another of the batch. */
function withoutErased({ record, failures }: SetAsideRecord, hit: Hit | undefined): SetAsideRecord[] {
  const left = failures.flatMap((failure) => {
    const rows = failure.rows?.filter((row) => !hit?.found.rows.includes(row));
    return hit?.found.isWhole || rows?.length === 0 ? [] : { ...failure, rows, detail: undefined };
  });
  return left.length > 0 ? [{ record: hit?.censored ?? record, failures: left }] : [];
}

/** An old version cannot be rewritten, so one that has a key is deleted. Those of Jobs' files all are. */
export async function* deleteOldVersions(erasing: Erasing): AsyncIterable<string> {
  const { sought, progress, ports, isPlan } = erasing;
  const { definition } = sought.reader;
  if (!ports.objects.oldVersions) return;
  const backups = (await backupFolders(ports.objects, definition)).map(
    (folder) => `${projectPrefix(definition.project)}${folder}/`,
  );
  const ofJobs = [RUNS_ROOT, WORK_ROOT].map((root) => `${root}${definition.project}/`);
  for (const prefix of [
    DESTINATION_PREFIX,
    ...backups,
    ...setAsidePrefixes(definition.project),
    ...ofJobs,
  ].sort()) {
    let last = '';
    for await (const version of ports.objects.oldVersions(prefix, progress.after)) {
      // Only between objects, since the next call begins after all the versions of one.
      if (last && version.key !== last) yield last;
      last = version.key;
      const isOfJobs = ofJobs.includes(prefix) || !holdsRecords(last);
      const hits = isOfJobs
        ? []
        : hitsToErase(erasing, await search(sought, recordsOfVersion(last, await version.get()), ports));
      if (!isPlan && (isOfJobs || hits.length > 0)) await version.delete();
      if (hits.length > 0) addRows(progress, "S3's old versions", hits.length);
    }
  }
}

function recordsOfVersion(key: string, body: Buffer): readonly KafkaRecord[] {
  if (!key.startsWith(DESTINATION_PREFIX)) return recordsOfObject(key, body).records;
  const discarded = readDiscarded(body);
  return discarded ? recordsOf(discarded.event) : [];
}
