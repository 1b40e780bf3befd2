import type { Explained } from '../../core/changes/cautions.ts';
import { getOrCreate } from '../../core/collections.ts';
import { asOutage } from '../../core/errors.ts';
import type { TimeRange } from '../../engine/backup/layout.ts';
import type { Replayable } from '../../engine/backup/read.ts';
import { addCounts, type Counts, zeroCounts } from '../../engine/counts.ts';
import type { ScanTable } from '../../engine/origin/tables.ts';
import { asReported, type ReportedSummary, type SetAsideSummary } from '../../engine/set-aside.ts';
import { mayBePartial } from '../../formats/registry.ts';
import { sourcesRead } from '../../spec/flow.ts';
import type { JobDefinition } from '../../spec/job.ts';
import { compares, readsOrigin } from '../../spec/job.ts';
import type { MirrorPart } from '../../spec/mirror.ts';
import { ofTable } from '../../spec/mirror.ts';
import type { KeyRange } from '../../stores/origin.ts';
import { type JobRange, rangeOf } from './range.ts';
import type { Findings, Verification } from './verification.ts';
import { addFindings, addVerification, emptyVerification, noFindings } from './verification.ts';

/** What a run of a Job stores. All of it is in S3, so that no list has to fit in a state machine's payload. */

export interface RunAddress {
  readonly project: string;
  readonly runId: string;
}

export interface Run extends RunAddress {
  readonly definition: JobDefinition;
  readonly range: JobRange;
  readonly startedAt: string;
}

/**
 * `sweep` lists the sink's rows. `read` goes through the backup or the origin. `merge` goes through the backup's keys.
 * `recheck` takes up the rows that seemed wrong, and the listed ones that nothing has accounted for.
 */
export const PHASES = ['sweep', 'read', 'merge', 'recheck'] as const;

export type Phase = (typeof PHASES)[number];

export interface Plan {
  readonly units: number;
  readonly bytes: number;
  /** About how many rows the `read` phase has. */
  readonly rows?: number;
  /** How many groups of keys the `read` phase sorts rows into, if it does. */
  readonly buckets: number;
  /** Those of a mirror's tables whose keys are all in one bucket, each by the last part of its name. */
  readonly smallTables?: readonly string[];
  readonly gaps: readonly TimeRange[];
  /** For a Job that keeps order, each partition's units in turn. Without them, one worker does all the units. */
  readonly chains?: readonly (readonly number[])[];
  /** For the verify of a view, whose one unit goes through this many stored ones. */
  readonly joined?: number;
  /** A sentence on each table that the run leaves out. */
  readonly leftOut?: readonly string[];
  /** The event times of which the backup may lack some messages. */
  readonly blindSpots?: readonly TimeRange[];
  /** When the changes from before the end of the reading will have reached the sink, in epoch milliseconds. */
  readonly settledMs?: number;
}

/** One worker's share. */
export type Unit =
  ReadUnit | ScanUnit | SweepUnit | SuspectsUnit | UnseenUnit | Slice | { readonly isAnswer: true };

/** One of several slices of a bucket's keys. */
export interface Slice {
  readonly bucket: number;
  readonly slice: number;
  readonly slices: number;
}

export interface ScanUnit {
  readonly scan: ScanTable;
  readonly range: KeyRange;
}

/** One of the sink's tables. It is known by the tables of the origin that fill it, or else by its part of a mirror. */
export interface SweptTable {
  readonly table?: string;
  readonly part?: MirrorPart;
  readonly scans?: readonly ScanTable[];
}

export interface SweepUnit {
  readonly sweep: SweptTable;
}

export interface SuspectsUnit {
  /** The key of the object that lists them. */
  readonly suspects: string;
}

export interface UnseenUnit {
  readonly unseen: SweptTable;
  readonly within: Slice;
  /** The Flow could not process some of the table's rows. */
  readonly hasFailures: boolean;
}

export interface ReadUnit {
  readonly objects: readonly Replayable[];
  /** Its records are taken in order of time, since a key may have changed its partition. */
  readonly isMerged?: boolean;
}

/** What a run came to for one of a mirror's tables. */
export interface TableTotals {
  readonly table: string;
  readonly counts: Counts;
  keys?: Findings;
}

export interface Totals {
  readonly counts: Counts;
  /** The rows that were set aside, by reason, under the name that the API and stored results were released with. */
  readonly troubles: ReportedSummary[];
  verification?: Verification;
  /** Signs that the table may be wrong although the rows were written. */
  cautions?: Explained[];
  tables?: TableTotals[];
}

export interface Result extends Totals {
  readonly state: 'done' | 'failed' | 'stopped';
  readonly error?: string;
  readonly finishedAt: string;
}

const MAX_REASONS = 20;

/** The range of a scheduled Job counts back from `scheduledMs`. */
export function newRun(
  address: RunAddress,
  definition: JobDefinition,
  nowMs: number,
  scheduledMs = nowMs,
): Run {
  return {
    ...address,
    definition,
    range: rangeOf(definition, scheduledMs),
    startedAt: new Date(nowMs).toISOString(),
  };
}

export function totalsOf(counts: Counts, setAside: readonly SetAsideSummary[] = []): Totals {
  return { counts, troubles: setAside.map(asReported) };
}

/** The totals of a Flow, which say so too if that is one table of a mirror. */
export function totalsFor(table: string | undefined, totals: Totals): Totals {
  if (table === undefined) return totals;
  const { counts, troubles, cautions, verification } = totals;
  const named = <Own extends { readonly reason: string }>(own: Own): Own => ({
    ...own,
    reason: ofTable(table, own.reason),
  });
  return {
    ...totals,
    troubles: troubles.map(named),
    cautions: cautions?.map(named),
    tables: [{ table, counts, keys: verification?.keys }],
    ...(verification && {
      verification: {
        ...verification,
        examples: verification.examples.map((own) => ({ table, ...own })),
        notChecked: verification.notChecked?.map((sentence) => ofTable(table, sentence)),
        failureReasons: verification.failureReasons?.map((sentence) => ofTable(table, sentence)),
      },
    }),
  };
}

export function emptyTotals(): Totals {
  return totalsOf(zeroCounts());
}

/** For what a run leaves out. A comparison says that it was not checked, and any other run warns of it. */
export function leftOutTotals(definition: JobDefinition, sentences: readonly string[]): Totals {
  if (compares(definition))
    return { ...emptyTotals(), verification: { ...emptyVerification(), notChecked: [...sentences] } };
  return { ...emptyTotals(), cautions: sentences.map((reason) => ({ code: 'LEFT_OUT', reason })) };
}

/** The lists are cut short, so that a total does not grow with the Job. */
export function addTotals(total: Totals, more: Totals): void {
  addCounts(total.counts, more.counts);
  for (const summary of more.troubles) {
    const index = total.troubles.findIndex(({ reason }) => reason === summary.reason);
    const earlier = total.troubles[index];
    if (earlier) total.troubles[index] = { ...earlier, rows: earlier.rows + summary.rows };
    else if (
      total.troubles.length < MAX_REASONS ||
      (summary.shelf === 'parked' && !total.troubles.some(({ shelf }) => shelf === 'parked'))
    )
      total.troubles.push(summary);
  }
  for (const caution of more.cautions ?? [])
    if (!total.cautions?.some(({ reason }) => reason === caution.reason))
      total.cautions = [...(total.cautions ?? []), caution].slice(0, MAX_REASONS);
  if (more.tables) total.tables = withTables(total.tables ?? [], more.tables);
  if (!more.verification) return;
  total.verification ??= emptyVerification();
  addVerification(total.verification, more.verification);
}

function withTables(tables: TableTotals[], more: readonly TableTotals[]): TableTotals[] {
  const byName = new Map(tables.map((own) => [own.table, own]));
  for (const { table, counts, keys } of more) {
    const total = getOrCreate(byName, table, (): TableTotals => ({ table, counts: zeroCounts() }));
    addCounts(total.counts, counts);
    if (!keys) continue;
    total.keys ??= noFindings();
    addFindings(total.keys, keys);
  }
  return [...byName.values()];
}

export function groupsByKey({ job, flow }: JobDefinition): boolean {
  return (job.snapshot || job.verify) && !flow.flow.view && !readsOrigin({ job });
}

/**
 * The sink is listed first. Each row that it had then has its cause in what is read afterwards, so a row that live
 * traffic adds meanwhile is never taken for an extra one.
 */
export function phasesOf(definition: JobDefinition): Phase[] {
  const reading: Phase[] = groupsByKey(definition) ? ['read', 'merge'] : ['read'];
  const isOneWorker = definition.flow.flow.view && !readsOrigin(definition);
  return compares(definition) && !isOneWorker ? ['sweep', ...reading, 'recheck'] : reading;
}

/** Updates that leave a column unchanged have to be replayed in the order of their partition. */
export function isOrdered(definition: JobDefinition): boolean {
  return (
    sourcesRead(definition.flow).some(mayBePartial) &&
    definition.flow.flow.sink.mode === 'upsert' &&
    !groupsByKey(definition) &&
    !readsOrigin(definition)
  );
}

export function concurrencyOf(definition: JobDefinition, { chains, units }: Plan): number {
  const most = chains?.length ?? (isOrdered(definition) ? 1 : units);
  return Math.max(Math.min(definition.job.concurrency, most), 1);
}

/** The time for the steps on one of a run's batches. A worker has no neighbours, and only has to end before its function. */
export const JOB_STEPS_MS = 120_000;

/** One table that does not fit must not keep a mirror's others from being done. Its rows wait for a resume. @throws */
export function withheldTotals(table: string | undefined, error: unknown, rows: number): Totals {
  const outage = asOutage(error);
  if (table === undefined || outage.storeDown || outage.transient) throw outage;
  const { code, message: reason, detail } = outage;
  return {
    counts: { ...zeroCounts(), read: rows, parked: rows },
    troubles: [{ shelf: 'parked', code, reason, detail, rows, key: '' }],
  };
}
