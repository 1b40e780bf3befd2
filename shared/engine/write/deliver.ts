import type { Change, Shape } from '../../core/changes/change.ts';
import { beats, byAge } from '../../core/changes/newest.ts';
import { covers, isPartialUpdate } from '../../core/changes/partial-rows.ts';
import { at, getOrCreate, groupBy, kept } from '../../core/collections.ts';
import { asOutage, Collision, Misfit, Outage, RowError } from '../../core/errors.ts';
import type { WriteResult } from '../../stores/sink.ts';
import type { FlowBatch } from '../flow-batch.ts';
import type { FlowChange } from '../output.ts';
import { compareKeys, type RowKey } from '../row-key.ts';
import { collapse } from './collapse.ts';
import { AWAITS_DELETE, inRounds, NO_STORED_ROW, OUT_OF_TURN, TURN_UNKNOWN } from './partial-updates.ts';

export type Write = (shape: Shape, changes: readonly FlowChange[]) => Promise<WriteResult>;

type Verdict = 'written' | 'stale' | RowError | Outage;
type Report = (change: FlowChange, verdict: Verdict) => void;
type Groups = ReadonlyMap<Shape, readonly FlowChange[]>;

interface Unwritten {
  readonly failures: ReadonlyMap<RowKey, RowError | Outage>;
  readonly stale: ReadonlySet<Change>;
}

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

/** `turns` are from `inTurns`. */
export async function deliverUpserts(
  turns: readonly (readonly FlowChange[])[],
  send: Write,
  batch: FlowBatch,
  mustWait?: () => Promise<boolean>,
): Promise<void> {
  const settleOwn: Report = (change, verdict) => settle(batch, change, verdict);
  if (turns.length === 1)
    return deliverTurn(at(turns, 0), send, settleOwn, () => waitingFor(batch, mustWait));

  const [written, outages] = [new Map<RowKey, FlowChange[]>(), new Map<RowKey, Outage>()];
  const report: Report = (change, verdict) => {
    // A table that cannot take one shape may still take the next.
    if (verdict instanceof Outage && !(verdict instanceof Misfit)) outages.set(change.key, verdict);
    if (verdict === 'written') getOrCreate(written, change.key, (): FlowChange[] => []).push(change);
    else settleOwn(change, verdict);
  };
  for (const turn of turns) {
    const open = turn.filter((change) => {
      const outage = outages.get(change.key);
      if (outage) settleOwn(change, outage);
      return !outage;
    });
    await deliverTurn(open, send, report, () => waitingFor(batch, mustWait));
  }
  for (const ofKey of written.values()) {
    const last = at(ofKey, ofKey.length - 1);
    const isReplaced = ({ shape }: FlowChange): boolean => last.shape.keyOnly || covers(last.shape, shape);
    for (const change of ofKey)
      settleOwn(change, change !== last && isReplaced(change) ? 'stale' : 'written');
  }
}

/** Why an update that leaves out a column cannot be written now, if there is a reason. */
async function waitingFor(batch: FlowBatch, mustWait?: () => Promise<boolean>): Promise<Outage | undefined> {
  if (batch.outages().length > 0) return OUT_OF_TURN;
  return mustWait?.().then(
    (waits) => (waits ? OUT_OF_TURN : undefined),
    () => TURN_UNKNOWN,
  );
}

/** Whole rows go first, so that a deleted row keeps its last values just as it would across batches. */
async function deliverTurn(
  changes: readonly FlowChange[],
  send: Write,
  settleOwn: Report,
  reasonToWait: () => Promise<Outage | undefined>,
): Promise<void> {
  if (changes.every((change) => !change.shape.keyOnly && !isPartial(change)))
    return new OrderedWriter(send, []).write(changes, settleOwn);
  const bareDeletes = changes.filter(({ shape }) => shape.keyOnly);
  const newestDeletes = new Map(collapse(bareDeletes).winners.map((change) => [change.key, change]));
  const deleteAfter = (change: FlowChange): FlowChange | undefined => {
    const deletion = newestDeletes.size > 0 ? newestDeletes.get(change.key) : undefined;
    return deletion && beats(deletion, change) ? deletion : undefined;
  };
  const wholeRows = changes.filter((change) => {
    // Once written, a row would make the later delete with the same version stale.
    const losesTie = !change.shape.keyOnly && deleteAfter(change)?.version === change.version;
    if (losesTie) settleOwn(change, 'stale');
    return !change.shape.keyOnly && !losesTie;
  });

  let wait: Outage | undefined;
  const report: Report = (change, verdict) => {
    const mayBeMoot = verdict === 'written' || verdict === NO_STORED_ROW || verdict === AWAITS_DELETE;
    if (mayBeMoot && deleteAfter(change)) return settleOwn(change, 'stale');
    if (verdict instanceof Outage) wait ??= OUT_OF_TURN;
    settleOwn(change, verdict);
  };
  const partialRows = wholeRows.filter(isPartial);
  const partialKeys = new Set(partialRows.map(({ key }) => key));
  const writer = new OrderedWriter(
    send,
    bareDeletes.filter(({ key }) => !partialKeys.has(key)),
  );
  await writer.write(
    kept(wholeRows, (change) => !isPartial(change)),
    report,
  );
  if (partialRows.length > 0) wait = await reasonToWait();
  for (const round of inRounds(partialRows)) {
    if (wait) for (const change of round) report(change, wait);
    else await writer.write(round, report);
  }
  await writer.write(bareDeletes, settleOwn);
}

function isPartial({ shape }: FlowChange): boolean {
  return isPartialUpdate(shape);
}

/**
 * Writes only each key's newest change, unless a unique index refuses it. Rows that swap a unique value get
 * there only by the steps between, so the changes of the refused keys are then replayed in order of version.
 */
class OrderedWriter {
  readonly #send: Write;
  readonly #deletes: readonly FlowChange[];
  readonly #replayed = new Set<FlowChange>();

  /** `deletes` are due last, but join a replay, because one of them may free the value. */
  constructor(send: Write, deletes: readonly FlowChange[]) {
    this.#send = send;
    this.#deletes = deletes;
  }

  async write(changes: readonly FlowChange[], report: Report): Promise<void> {
    const collided: FlowChange[] = [];
    await writeNewest(changes, this.#sendRest, report, collided);
    if (collided.length === 0) return;
    const outage = await this.#replay([...collided, ...this.#deletes]).catch(asOutage);
    if (outage) for (const change of collided) report(change, outage);
    else await writeNewest(collided, this.#sendRest, report);
  }

  async #replay(changes: readonly FlowChange[]): Promise<void> {
    for (const together of inWrites(changes)) {
      const result = await this.#sendRest(at(together, 0).shape, together);
      for (const change of together) if (verdictOn(change, result) === 'written') this.#replayed.add(change);
    }
  }

  /** Sent again, a change that the replay wrote would count as stale. */
  readonly #sendRest: Write = async (shape, changes) => {
    const rest = this.#replayed.size > 0 ? changes.filter((change) => !this.#replayed.has(change)) : changes;
    return rest.length > 0 ? this.#send(shape, rest) : { stale: new Set(), failed: new Map() };
  };
}

/** The changes in order of version, cut into writes: each of one shape, with no key twice. */
function inWrites(changes: readonly FlowChange[]): FlowChange[][] {
  const ties = groupBy(changes, ({ version, key }) => `${version} ${key}`);
  const ordered = [...ties.values()]
    .map((tied) => tied.reduce((rival, change) => (beats(change, rival) ? change : rival)))
    .sort(byAge);
  const writes: Map<RowKey, FlowChange>[] = [];
  for (const [index, change] of ordered.entries()) {
    if (change.shape !== ordered[index - 1]?.shape || writes.at(-1)?.has(change.key)) writes.push(new Map());
    writes.at(-1)?.set(change.key, change);
  }
  return writes.map((together) =>
    [...together.values()].sort((left, right) => compareKeys(left.key, right.key)),
  );
}

/**
 * Writes each key's newest change. If the sink rejects it, the next newest takes its place, because
 * that one would have landed had it come in a batch of its own. With `collided`, the changes of a key
 * that a unique index refuses are put there instead, and not reported.
 */
async function writeNewest(
  changes: readonly FlowChange[],
  write: Write,
  report: Report,
  collided?: FlowChange[],
): Promise<void> {
  let pending = changes;
  while (pending.length > 0) {
    const { winners, wins } = collapse(pending);
    const { failures, stale } = await writeGroups(byShape(winners, pending), write);
    // In order of arrival, the changes lie side by side in memory.
    pending = pending.filter((change, position) => {
      const failure = failures.size > 0 ? failures.get(change.key) : undefined;
      const isWinner = wins[position] === 1;
      if (collided && failure instanceof Collision) collided.push(change);
      else if (failure instanceof RowError && !isWinner) return true;
      // A parked winner may yet be rejected, so its losers are parked with it.
      else report(change, failure ?? (isWinner && !stale.has(change) ? 'written' : 'stale'));
      return false;
    });
  }
}

/** The rivals are quicker to go through than the winners, and mostly have one shape. */
function byShape(winners: readonly FlowChange[], rivals: readonly FlowChange[]): Groups {
  const { shape } = at(rivals, 0);
  if (rivals.every((change) => change.shape === shape)) return new Map([[shape, winners]]);
  return groupBy(winners, (change) => change.shape);
}

/** An outage for one shape, such as a column that the table lacks, leaves the other shapes free to land. */
async function writeGroups(groups: Groups, write: Write): Promise<Unwritten> {
  const failures = new Map<RowKey, RowError | Outage>();
  const stale = new Set<Change>();
  for (const [shape, alike] of groups) {
    const result = await write(shape, alike).catch(asOutage);
    const isOutage = result instanceof Error;
    for (const change of isOutage || result.failed.size > 0 ? alike : []) {
      const verdict = verdictOn(change, result);
      if (typeof verdict !== 'string') failures.set(change.key, verdict);
    }
    if (!isOutage) for (const change of result.stale) stale.add(change);
  }
  return { failures, stale };
}

function verdictOn(change: FlowChange, result: WriteResult | Outage): Verdict {
  if (result instanceof Error) return result;
  const { failed, stale } = result;
  return (
    (failed.size > 0 && failed.get(change)) || (stale.size > 0 && stale.has(change) ? 'stale' : 'written')
  );
}

function settle(batch: FlowBatch, { origin }: FlowChange, verdict: Verdict): void {
  if (typeof verdict === 'string') batch.decide(origin, verdict);
  else batch.fail(origin, verdict);
}
