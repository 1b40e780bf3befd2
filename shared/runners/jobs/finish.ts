import type { Clock } from '../../core/ports.ts';
import type { Counts } from '../../engine/counts.ts';
import { hasParts } from '../../spec/flow.ts';
import { emptyFolder } from '../../storage/object-store.ts';
import {
  addTotals,
  emptyTotals,
  emptyVerification,
  groupsByKey,
  type Phase,
  type Result,
  type Run,
  type Totals,
  totalsOf,
} from './run.ts';
import type { RunStore } from './run-store.ts';

/**
 * Adds up a run's units, and records how it ended. `error` is what stopped its workers, if anything did.
 * `conclude` does what has to be done before the run counts as ended, and says why it could not.
 */
export async function finishRun(
  run: Run,
  store: RunStore,
  clock: Clock,
  error: string | undefined,
  conclude?: (totals: Totals, isWhole: boolean) => Promise<string | undefined>,
): Promise<Result> {
  const earlier = await store.result.get();
  if (earlier?.state === 'done') return earlier;

  const totals = emptyTotals();
  let isComplete = true;
  for (const phase of (groupsByKey(run.definition) ? ['read', 'merge'] : ['read']) as Phase[]) {
    const unitsDone = await addUnits(totals, store, phase, hasParts(run.definition.flow.flow));
    isComplete &&= unitsDone === (await store.plan(phase).get())?.units;
  }
  totals.tables?.sort((left, right) => left.table.localeCompare(right.table));
  const isStopped = !isComplete && !error && (await store.stopRequest.get()) !== undefined;
  const ofRows = isStopped
    ? undefined
    : (error ?? problemWith(totals, isComplete) ?? lackingRows(run, totals));
  const ofEnd = await conclude?.(totals, !isStopped && !ofRows);
  const problem = ofRows ?? ofEnd;
  const result: Result = {
    ...(run.definition.job.verify ? asVerified(totals) : totals),
    state: isStopped ? 'stopped' : problem ? 'failed' : 'done',
    error: problem,
    finishedAt: new Date(clock.now()).toISOString(),
  };
  await store.result.put(result);
  return result;
}

/** Units that left off part-way count as far as their checkpoints. Gives the number of finished ones. */
async function addUnits(totals: Totals, store: RunStore, phase: Phase, byTable: boolean): Promise<number> {
  const finished = new Set<number>();
  for await (const { unit, counts, hasCautions, totals: stored } of store.finishedUnits(phase)) {
    const hasDetails = byTable || phase === 'merge' || hasCautions || counts.deadLettered + counts.parked > 0;
    addTotals(totals, hasDetails ? await stored.require() : totalsOf(counts));
    finished.add(unit);
  }
  for await (const unit of store.unitsWithCheckpoint(phase))
    if (!finished.has(unit)) addTotals(totals, await store.checkpoint(phase, unit).require());
  return finished.size;
}

/** A verify stores no dead letters, so it reports such rows in its own way. */
function asVerified({ counts, troubles, tables, verification = emptyVerification() }: Totals): Totals {
  const withoutLetters = (own: Counts): Counts => ({
    ...own,
    skipped: own.skipped + own.deadLettered,
    deadLettered: 0,
  });
  return {
    counts: withoutLetters(counts),
    troubles,
    tables: tables?.map((own) => ({ ...own, counts: withoutLetters(own.counts) })),
    verification: { ...verification, failedRows: counts.deadLettered + (verification.failedRows ?? 0) },
  };
}

function problemWith({ counts, troubles }: Totals, isComplete: boolean): string | undefined {
  const undelivered = troubles.find(({ shelf }) => shelf === 'parked');
  if (undelivered) return `${counts.parked} rows could not be delivered. ${undelivered.reason}`;
  return isComplete ? undefined : 'Some of its work was not done.';
}

/** A view is rebuilt by its Job even if the backup adds nothing. */
function lackingRows({ definition }: Run, { counts, tables = [] }: Totals): string | undefined {
  if (counts.read === 0 && (!definition.flow.flow.view || definition.job.verify))
    return "The backup has no rows for the Job's source, range, protocols and versions.";
  const names = tables.map(({ table }) => table);
  const lacking = definition.job.tables?.filter((table) => !names.includes(table)) ?? [];
  return lacking.length > 0
    ? `The backup has no rows of ${lacking.join(', ')} for the Job, or the mirror excludes them.`
    : undefined;
}

/** Whatever is left at the deadline expires with the bucket's own rule. */
export function removeWork(store: RunStore, clock: Clock, deadlineMs: number): Promise<void> {
  return emptyFolder(store.objects, store.workPrefix, { isLate: () => clock.now() >= deadlineMs });
}
