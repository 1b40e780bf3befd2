import type { Explained } from '../../core/changes/cautions.ts';
import { getOrCreate } from '../../core/collections.ts';
import type { TimeRange } from '../../engine/backup/layout.ts';
import type { Replayable } from '../../engine/backup/read.ts';
import { addCounts, type Counts, zeroCounts } from '../../engine/counts.ts';
import { asReported, type ReportedSummary, type SetAsideSummary } from '../../engine/set-aside.ts';
import { mayBePartial } from '../../formats/registry.ts';
import { type FlowDefinition, sourcesRead } from '../../spec/flow.ts';
import type { JobDefinition } from '../../spec/job.ts';
import { ofTable } from '../../spec/mirror.ts';
import { type JobRange, rangeOf } from './range.ts';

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

/** `read` goes through the backup. A snapshot or a verify then has `merge`, which goes through the keys. */
export type Phase = 'read' | 'merge';

export interface Plan {
  readonly units: number;
  readonly bytes: number;
  /** How many groups of keys the `read` phase sorts rows into, if it does. */
  readonly buckets: number;
  readonly gaps: readonly TimeRange[];
  /** For a Job that keeps order, each partition's units in turn. Without them, one worker does all the units. */
  readonly chains?: readonly (readonly number[])[];
  /** For the verify of a view, whose one unit goes through this many stored ones. */
  readonly joined?: number;
}

/** One worker's share: some of the backup's objects, or one of several slices of a bucket's keys. */
export type Unit = ReadUnit | { readonly bucket: number; readonly slice: number; readonly slices: number };

export interface ReadUnit {
  readonly objects: readonly Replayable[];
  /** Its records are taken in order of time, since a key may have changed its partition. */
  readonly isMerged?: boolean;
}

export const FINDINGS = ['matching', 'missing', 'stale', 'differing', 'newer', 'unwritable'] as const;

export interface Verification {
  readonly keys: Record<(typeof FINDINGS)[number], number>;
  readonly examples: {
    readonly table?: string;
    readonly finding: string;
    readonly key: Record<string, string>;
    readonly columns?: readonly string[];
  }[];
  readonly ignoredColumns: string[];
  /** Source rows that the Flow makes dead letters of, and that are therefore in no finding. */
  failedRows?: number;
}

/** What a run came to for one of a mirror's tables. */
export interface TableTotals {
  readonly table: string;
  readonly counts: Counts;
  keys?: Verification['keys'];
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
export const MAX_EXAMPLES = 100;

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
export function totalsFor({ part }: FlowDefinition, totals: Totals): Totals {
  if (!part) return totals;
  const { table } = part;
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
      verification: { ...verification, examples: verification.examples.map((own) => ({ table, ...own })) },
    }),
  };
}

export function emptyTotals(): Totals {
  return totalsOf(zeroCounts());
}

export function emptyVerification(): Verification {
  return {
    keys: { matching: 0, missing: 0, stale: 0, differing: 0, newer: 0, unwritable: 0 },
    examples: [],
    ignoredColumns: [],
  };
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
  const { keys, examples, ignoredColumns } = total.verification;
  for (const finding of FINDINGS) keys[finding] += more.verification.keys[finding];
  examples.push(...more.verification.examples.slice(0, MAX_EXAMPLES - examples.length));
  if (more.verification.failedRows)
    total.verification.failedRows = (total.verification.failedRows ?? 0) + more.verification.failedRows;
  ignoredColumns.push(...more.verification.ignoredColumns.filter((name) => !ignoredColumns.includes(name)));
}

function withTables(tables: TableTotals[], more: readonly TableTotals[]): TableTotals[] {
  const byName = new Map(tables.map((own) => [own.table, own]));
  for (const { table, counts, keys } of more) {
    const total = getOrCreate(byName, table, (): TableTotals => ({ table, counts: zeroCounts() }));
    addCounts(total.counts, counts);
    if (!keys) continue;
    total.keys ??= emptyVerification().keys;
    for (const finding of FINDINGS) total.keys[finding] += keys[finding];
  }
  return [...byName.values()];
}

export function groupsByKey({ job, flow }: JobDefinition): boolean {
  return (job.snapshot || job.verify) && !flow.flow.view;
}

/** Updates that leave a column unchanged have to be replayed in the order of their partition. */
export function isOrdered(definition: JobDefinition): boolean {
  return (
    sourcesRead(definition.flow).some(mayBePartial) &&
    definition.flow.flow.sink.mode === 'upsert' &&
    !groupsByKey(definition)
  );
}

export function concurrencyOf(definition: JobDefinition, { chains, units }: Plan): number {
  const most = chains?.length ?? (isOrdered(definition) ? 1 : units);
  return Math.max(Math.min(definition.job.concurrency, most), 1);
}

/** The time for the steps on one of a run's batches. A worker has no neighbours, and only has to end before its function. */
export const JOB_STEPS_MS = 120_000;
