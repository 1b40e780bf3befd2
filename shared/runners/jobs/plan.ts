import { at, getOrCreate, groupBy } from '../../core/collections.ts';
import { lastName } from '../../core/namespace.ts';
import { Coverage } from '../../engine/backup/coverage.ts';
import type { BackupObject, TimeRange } from '../../engine/backup/layout.ts';
import { addressOfFolder, folderOf, isScanFolder, partitionOf } from '../../engine/backup/layout.ts';
import { backupFolders, listFolders, OverlapFinder, type Replayable } from '../../engine/backup/read.ts';
import { narrowedMirror } from '../../engine/mirror/tables.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import { hasParts, sourcesRead } from '../../spec/flow.ts';
import { daysMergedByTime, surveyPartitions } from './partitions.ts';
import { ALL_TIME, closed, widened } from './range.ts';
import { groupsByKey, isOrdered, type Plan, type Run } from './run.ts';
import type { RunStore } from './run-store.ts';

export interface Sizes {
  /** Uncompressed bytes of the backup for one worker. */
  readonly unitBytes: number;
  /** Uncompressed bytes of the rows whose keys one worker holds in memory. */
  readonly sliceBytes: number;
  /** Rows of an origin for one worker, and of a sink for one worker to hold the hashes of. */
  readonly unitRows?: number;
}

export const SIZES: Required<Sizes> = { unitBytes: 32_000_000, sliceBytes: 16_000_000, unitRows: 250_000 };

const MAX_UNIT_OBJECTS = 1000;
/** Each batch writes to every bucket, so their number is limited. A large bucket is read in slices instead. */
const MAX_BUCKETS = 256;
const MAX_GAPS = 200;
/** A table is small if a slice holds this many of its size. */
const SMALL_TABLES_IN_A_SLICE = 8;

/** How a run's objects are shared out: in any order, in a chain for each partition, or in one sequence by time. */
type Sharing = 'free' | 'chained' | 'merged';

/** Cuts the backup into units from the objects' names alone. */
export async function planReading(run: Run, store: RunStore, sizes: Sizes): Promise<Plan> {
  const [coverage, cutter] = [new Coverage(), new UnitCutter(store, sizes)];
  const groups = await folderGroups(run, store);
  const bytesByTable = new Map<string, number>();
  let [bytes, rows, isChained] = [0, 0, groups.size > 1];
  for (const [group, folders] of groups) {
    const wanted = (own?: Coverage): AsyncIterable<BackupObject> => wantedObjects(run, store, folders, own);
    const sharing = await sharingOf(run, wanted, sizes);
    const listed = withOverlaps(wanted(coverage));
    let followsScan = false;
    for await (const { object, replayable } of sharing === 'merged' ? daysMergedByTime(listed) : listed) {
      const chain = `${group} ${sharing === 'chained' ? partitionOf(object) : ''}`;
      // A load's rows are written before any update that builds on them, whatever their times.
      if (isOrdered(run.definition) && followsScan && !isScanFolder(folderOf(object))) await cutter.close();
      followsScan = isScanFolder(folderOf(object));
      await cutter.add(replayable, object.bytes, chain, sharing === 'merged');
      bytes += object.bytes;
      rows += object.rows;
      // The last part of a table's name is all that its folders and its Flow are sure to share.
      const table = lastName(addressOfFolder(folderOf(object)) ?? '');
      bytesByTable.set(table, (bytesByTable.get(table) ?? 0) + object.bytes);
    }
    isChained ||= sharing === 'chained';
  }
  await cutter.close();
  const buckets = groupsByKey(run.definition)
    ? Math.min(Math.ceil(bytes / sizes.sliceBytes), MAX_BUCKETS)
    : 0;
  const gaps = coverage.gaps(run.range);
  // The last one is kept, since it says where the backup ends.
  const kept = gaps.toSpliced(MAX_GAPS - 1, Math.max(gaps.length - MAX_GAPS, 0));
  const blindSpots = run.definition.job.verify ? blindSpotsOf(coverage, run) : undefined;
  if (run.definition.job.verify && run.definition.flow.flow.view)
    return { units: 1, joined: cutter.units, bytes, buckets, gaps: kept };
  const chains = isChained ? [...cutter.chains.values()] : undefined;
  const smallTables =
    buckets > 0 && hasParts(run.definition.flow.flow) ? smallAmong(bytesByTable, sizes) : undefined;
  return { units: cutter.units, bytes, rows, buckets, smallTables, gaps: kept, chains, blindSpots };
}

function smallAmong(bytesByTable: ReadonlyMap<string, number>, { sliceBytes }: Sizes): string[] {
  return [...bytesByTable].flatMap(([table, bytes]) =>
    bytes * SMALL_TABLES_IN_A_SLICE <= sliceBytes ? table : [],
  );
}

/** A backup that has every offset from the first has every message. Otherwise it may lack those of any silence. */
function blindSpotsOf(coverage: Coverage, { definition }: Run): TimeRange[] {
  const gaps = coverage.isWhole
    ? []
    : coverage.gaps({ from: ALL_TIME.from, to: coverage.isEmpty ? ALL_TIME.to : undefined });
  const rest = gaps.splice(MAX_GAPS - 1);
  if (rest.length > 0) gaps.push({ from: at(rest, 0).from, to: at(rest, rest.length - 1).to });
  return isInUtc(definition.flow) ? gaps : gaps.map(widened);
}

function isInUtc(flow: FlowDefinition): boolean {
  return sourcesRead(flow).every(({ timeZone }) => timeZone === 'UTC');
}

/** Folders whose records may have to stay in order. A mirror's tables need no order among themselves. */
async function folderGroups({ definition }: Run, { objects }: RunStore): Promise<Map<string, string[]>> {
  const { flow, job } = definition;
  const sources = job.tables?.flatMap((table) => sourcesRead(narrowedMirror(flow, table))) ?? [];
  const [source, ...covers] = sources;
  const folders = await backupFolders(objects, source ? { ...flow, source, covers } : flow);
  const isByTable = hasParts(flow.flow) && isOrdered(definition);
  return groupBy(folders, (folder) => (isByTable ? folder.slice(folder.lastIndexOf('.') + 1) : ''));
}

async function sharingOf(
  run: Run,
  wanted: () => AsyncIterable<BackupObject>,
  sizes: Sizes,
): Promise<Sharing> {
  if (!isOrdered(run.definition)) return 'free';
  const { count, bytes, mayShareKeys } = await surveyPartitions(wanted());
  if (count <= 1) return 'chained';
  // Merging is the safer way, so it is also taken where more workers would gain nothing.
  const gainsNothing = run.definition.job.concurrency === 1 || bytes <= sizes.unitBytes;
  return mayShareKeys || gainsNothing ? 'merged' : 'chained';
}

async function* wantedObjects(
  { definition: { flow }, range }: Run,
  store: RunStore,
  folders: readonly string[],
  coverage?: Coverage,
): AsyncIterable<BackupObject> {
  const exact = closed(range);
  // The backup files a datetime with an offset under its UTC time, which the source's own clock may not show.
  const wanted = isInUtc(flow) ? exact : widened(exact);
  for await (const object of listFolders(store.objects, flow.project, folders, widened(exact))) {
    coverage?.addObject(object);
    if (object.to >= wanted.from && object.from <= wanted.to) yield object;
  }
}

async function* withOverlaps(
  objects: AsyncIterable<BackupObject>,
): AsyncIterable<{ object: BackupObject; replayable: Replayable }> {
  const overlaps = new OverlapFinder();
  for await (const object of objects) yield { object, replayable: overlaps.next(object) };
}

/** A unit has objects of one chain only. */
class UnitCutter {
  readonly chains = new Map<string, number[]>();
  units = 0;
  readonly #store: RunStore;
  readonly #sizes: Sizes;

  #open:
    | { readonly chain: string; readonly isMerged: boolean; readonly objects: Replayable[]; bytes: number }
    | undefined;

  constructor(store: RunStore, sizes: Sizes) {
    this.#store = store;
    this.#sizes = sizes;
  }

  async add(object: Replayable, bytes: number, chain: string, isMerged: boolean): Promise<void> {
    const open = this.#open;
    if (
      open &&
      (open.chain !== chain ||
        open.bytes + bytes > this.#sizes.unitBytes ||
        open.objects.length === MAX_UNIT_OBJECTS)
    )
      await this.close();
    this.#open ??= { chain, isMerged, objects: [], bytes: 0 };
    this.#open.objects.push(object);
    this.#open.bytes += bytes;
  }

  async close(): Promise<void> {
    if (!this.#open) return;
    const { chain, isMerged, objects } = this.#open;
    this.#open = undefined;
    getOrCreate(this.chains, chain, (): number[] => []).push(this.units);
    await this.#store.unit('read', this.units++).put({ objects, ...(isMerged && { isMerged }) });
  }
}

/** Cuts each bucket into as many slices as it takes for one's keys to fit in memory. */
export async function planMerging(
  { buckets, smallTables }: Plan,
  store: RunStore,
  sizes: Sizes,
): Promise<Plan> {
  let [units, bytes] = [0, 0];
  for (let bucket = 0; bucket < buckets; bucket++) {
    let bucketBytes = 0;
    for await (const object of store.objects.list(store.bucketPrefix(bucket))) bucketBytes += object.bytes;
    const slices = Math.ceil(bucketBytes / sizes.sliceBytes);
    for (let slice = 0; slice < slices; slice++)
      await store.unit('merge', units++).put({ bucket, slice, slices });
    bytes += bucketBytes;
  }
  return { units, bytes, buckets, smallTables, gaps: [] };
}
