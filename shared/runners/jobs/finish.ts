import type { Clock } from '../../core/ports.ts';
import type { Counts } from '../../engine/counts.ts';
import { hasParts } from '../../spec/flow.ts';
import type { JobDefinition } from '../../spec/job.ts';
import { compares, leavesAnswerUncompared, readsOrigin } from '../../spec/job.ts';
import { emptyFolder } from '../../storage/object-store.ts';
import {
  addTotals,
  emptyTotals,
  leftOutTotals,
  phasesOf,
  type Result,
  type Run,
  type Totals,
} from './run.ts';
import type { RunStore } from './run-store.ts';
import type { Verification } from './verification.ts';
import { emptyVerification, rowsText, verdictOn } from './verification.ts';

const ANSWER_NOT_COMPARED =
  "The counts are of the view's inputs. A mend then writes the whole answer anew, and only an audit compares that.";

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
  const { definition } = run;
  for (const phase of phasesOf(definition)) {
    const withDetails = hasParts(definition.flow.flow) || phase !== 'read' || compares(definition);
    const [unitsDone, plan] = [
      await store.addUnits(totals, phase, withDetails),
      await store.plan(phase).get(),
    ];
    // A run that the first release began has no sweep.
    isComplete &&= unitsDone === (plan?.units ?? (phase === 'sweep' ? 0 : undefined));
    if (plan?.leftOut?.length) addTotals(totals, leftOutTotals(definition, plan.leftOut));
  }
  if (leavesAnswerUncompared(definition)) addTotals(totals, leftOutTotals(definition, [ANSWER_NOT_COMPARED]));
  totals.tables?.sort((left, right) => left.table.localeCompare(right.table));
  const isStopped = !isComplete && !error && (await store.stopRequest.get()) !== undefined;
  const ofRows = isStopped
    ? undefined
    : (error ?? problemWith(totals, isComplete) ?? lackingRows(run, totals));
  const ofEnd = await conclude?.(totals, !isStopped && !ofRows);
  const problem = ofRows ?? ofEnd;
  const result: Result = {
    ...(compares(definition) ? asVerified(definition, totals, !isStopped && !problem) : totals),
    state: isStopped ? 'stopped' : problem ? 'failed' : 'done',
    error: problem,
    finishedAt: new Date(clock.now()).toISOString(),
  };
  await store.result.put(result);
  return result;
}

/** A verify stores no dead letters, so it reports such rows in its own way. */
function asVerified(definition: JobDefinition, totals: Totals, isWhole: boolean): Totals {
  const { counts, troubles, tables, cautions, verification: found = emptyVerification() } = totals;
  const verification: Verification = {
    ...found,
    failedRows: counts.deadLettered + (found.failedRows ?? 0),
    mended: definition.job.repair ? (found.mended ?? 0) : undefined,
    against: readsOrigin(definition) ? 'origin' : 'backup',
  };
  const withoutLetters = (own: Counts): Counts => ({
    ...own,
    skipped: own.skipped + own.deadLettered,
    deadLettered: 0,
  });
  return {
    counts: withoutLetters(counts),
    troubles,
    tables: tables?.map((own) => ({ ...own, counts: withoutLetters(own.counts) })),
    cautions,
    verification: { ...verification, verdict: verdictOn(verification, isWhole) },
  };
}

function problemWith({ counts, troubles }: Totals, isComplete: boolean): string | undefined {
  const undelivered = troubles.find(({ shelf }) => shelf === 'parked');
  if (undelivered) return `${rowsText(counts.parked)} could not be delivered. ${undelivered.reason}`;
  return isComplete ? undefined : 'Some of its work was not done.';
}

/** A view is rebuilt by its Job even if the backup adds nothing. */
function lackingRows({ definition }: Run, { counts, tables = [] }: Totals): string | undefined {
  if (readsOrigin(definition)) return undefined;
  if (counts.read === 0 && (!definition.flow.flow.view || definition.job.verify))
    return "The backup has no rows for the Job's source, range, protocols and versions.";
  const names = tables.filter((own) => own.counts.read > 0).map(({ table }) => table);
  const lacking = definition.job.tables?.filter((table) => !names.includes(table)) ?? [];
  return lacking.length > 0
    ? `The backup has no rows of ${lacking.join(', ')} for the Job, or the mirror excludes them.`
    : undefined;
}

/** Whatever is left at the deadline expires with the bucket's own rule. */
export function removeWork(store: RunStore, clock: Clock, deadlineMs: number): Promise<void> {
  return emptyFolder(store.objects, store.workPrefix, { isLate: () => clock.now() >= deadlineMs });
}
