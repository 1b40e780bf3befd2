import { groupBy } from '../collections.ts';
import type { Shape, WriteResult } from '../connectors/sink.ts';
import { asOutage, type Outage, RowError } from '../errors.ts';
import { type Origin, sourcesOf } from '../model/row.ts';
import type { FlowBatch } from './flow-batch.ts';
import type { FlowChange } from './output.ts';
import { inRounds, OUT_OF_TURN } from './partial-updates.ts';

export type Write = (shape: Shape, changes: readonly FlowChange[]) => Promise<WriteResult>;

type Verdict = 'written' | 'stale' | RowError | Outage;

/** False if the sink undid a write, and the steps have to run again on the rows that are still open. */
export async function deliverAppends(
  changes: readonly FlowChange[],
  write: Write,
  batch: FlowBatch,
): Promise<boolean> {
  let isComplete = true;
  for (const [shape, alike] of groupBy(changes, (change) => change.shape)) {
    const result = await write(shape, alike).catch(asOutage);
    if (result instanceof Error || !result.undone) {
      for (const change of alike) settle(batch, change, verdictOn(change, result));
      continue;
    }
    isComplete = false;
    batch.decide(result.undone, 'stale');
    for (const [{ origin }, failure] of result.failed) batch.fail(origin, failure);
  }
  return isComplete;
}

/** Whole rows go first, so that a deleted row keeps its last values just as it would across batches. */
export async function deliverUpserts(
  changes: readonly FlowChange[],
  write: Write,
  batch: FlowBatch,
  isBehindParked?: () => Promise<boolean>,
): Promise<void> {
  const bareDeletes = changes.filter(({ shape }) => shape.keyOnly);
  const newestDeletes = collapse(bareDeletes).winners;
  const deleteAfter = (change: FlowChange): FlowChange | undefined => {
    const deletion = newestDeletes.size > 0 ? newestDeletes.get(change.key) : undefined;
    return deletion && beats(deletion, change) ? deletion : undefined;
  };
  const wholeRows = changes.filter((change) => {
    // Once written, a row would make the later delete with the same version stale.
    const losesTie = !change.shape.keyOnly && deleteAfter(change)?.version === change.version;
    if (losesTie) batch.decide(change.origin, 'stale');
    return !change.shape.keyOnly && !losesTie;
  });

  const report = (change: FlowChange, verdict: Verdict): void =>
    settle(batch, change, verdict === 'written' && deleteAfter(change) ? 'stale' : verdict);
  const byKind = groupBy(wholeRows, ({ shape }) => shape.others === 'kept');
  await writeNewest(byKind.get(false) ?? [], write, report);
  const mustWait = byKind.has(true) && (await isBehindParked?.());
  for (const round of inRounds(byKind.get(true) ?? [])) {
    if (mustWait || batch.outages().length > 0) for (const change of round) report(change, OUT_OF_TURN);
    else await writeNewest(round, write, report);
  }
  await writeNewest(bareDeletes, write, (change, verdict) => settle(batch, change, verdict));
}

/**
 * Writes each key's newest change. If the sink rejects it, the next newest takes its place, because
 * that one would have landed had it come in a batch of its own.
 */
async function writeNewest(
  changes: readonly FlowChange[],
  write: Write,
  report: (change: FlowChange, verdict: Verdict) => void,
): Promise<void> {
  let pending = changes;
  while (pending.length > 0) {
    const { winners, losers } = collapse(pending);
    // Writers that lock rows in the same order cannot deadlock.
    const inKeyOrder = [...winners.values()].sort((left, right) => (left.key < right.key ? -1 : 1));
    const failures = new Map<string, RowError | Outage>();
    await writeByShape(inKeyOrder, write, (change, verdict) => {
      if (typeof verdict !== 'string') failures.set(change.key, verdict);
      report(change, verdict);
    });
    pending = losers.filter((loser) => {
      const failure = failures.get(loser.key);
      // A parked winner may yet be rejected, so its losers are parked with it.
      if (!(failure instanceof RowError)) report(loser, failure ?? 'stale');
      return failure instanceof RowError;
    });
  }
}

function collapse(changes: readonly FlowChange[]): {
  winners: Map<string, FlowChange>;
  losers: FlowChange[];
} {
  const winners = new Map<string, FlowChange>();
  const losers: FlowChange[] = [];
  for (const change of changes) {
    const rival = winners.get(change.key);
    const wins = !rival || beats(change, rival);
    if (wins) winners.set(change.key, change);
    if (rival) losers.push(wins ? rival : change);
  }
  return { winners, losers };
}

/** The greater version wins, and between equal ones the row that came later. */
function beats(change: FlowChange, rival: FlowChange): boolean {
  if (change.version !== rival.version) return change.version > rival.version;
  return arrival(change.origin) >= arrival(rival.origin);
}

function arrival(origin: Origin): number {
  return sourcesOf(origin).reduce((latest, source) => Math.max(latest, source), -1);
}

/** An outage for one shape, such as a column that the table lacks, leaves the other shapes free to land. */
async function writeByShape(
  changes: readonly FlowChange[],
  write: Write,
  report: (change: FlowChange, verdict: Verdict) => void,
): Promise<void> {
  for (const [shape, alike] of groupBy(changes, (change) => change.shape)) {
    const result = await write(shape, alike).catch(asOutage);
    for (const change of alike) report(change, verdictOn(change, result));
  }
}

function verdictOn(change: FlowChange, result: WriteResult | Outage): Verdict {
  if (result instanceof Error) return result;
  return result.failed.get(change) ?? (result.stale.has(change) ? 'stale' : 'written');
}

function settle(batch: FlowBatch, { origin }: FlowChange, verdict: Verdict): void {
  if (typeof verdict === 'string') batch.decide(origin, verdict);
  else batch.fail(origin, verdict);
}
