import { explainCautions } from '../../core/changes/cautions.ts';
import { getOrCreate, groupBy } from '../../core/collections.ts';
import { cautionsFor } from '../../engine/cautions.ts';
import { compileFlow } from '../../engine/compile-flow.ts';
import type { CompiledFlow, FlowShare } from '../../engine/compiled-flow.ts';
import type { Counts } from '../../engine/counts.ts';
import type { Delivery, FlowBatch } from '../../engine/flow-batch.ts';
import type { AddressedDelivery } from '../../engine/route/routing.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { runFlow } from '../../engine/run-flow.ts';
import { heldAs, setRowsAside, summariesOf } from '../../engine/set-aside.ts';
import { noteSnapshots } from '../../engine/write/snapshots.ts';
import { Truncates, withTruncates } from '../../engine/write/truncates.ts';
import { deadLetterOwner, removesLetIn, writesFlowsTable } from '../../spec/job.ts';
import { Discards } from '../../storage/discards.ts';
import { rowCount } from '../../storage/set-aside.ts';
import { contentId } from '../../storage/stored-format.ts';
import { type Metrics, publishNewDeadLetters } from '../monitoring/metrics.ts';
import { BucketSorter, readSlice } from './buckets.ts';
import { failuresIn, keysOfFailures } from './failures.ts';
import { extraPieces } from './origin/extras.ts';
import { scanPieces } from './origin/scan.ts';
import { ScannedTable } from './origin/scanned-table.ts';
import { suspectPieces } from './origin/suspects.ts';
import type { Pace, Piece, Turn, UnitContext } from './pieces.ts';
import { withoutDone } from './pieces.ts';
import { Places } from './places.ts';
import type { Slice, SweptTable } from './run.ts';
import {
  addTotals,
  concurrencyOf,
  emptyTotals,
  isOrdered,
  JOB_STEPS_MS,
  type Phase,
  type Plan,
  type ReadUnit,
  type Run,
  type Totals,
  totalsFor,
  totalsOf,
} from './run.ts';
import type { Progress, RunStore } from './run-store.ts';
import { padded } from './run-store.ts';
import { inParts, rowsIn, selectedBatches, selectedShares } from './select.ts';
import { lastLiveRows } from './snapshot.ts';
import { SourceKeys } from './source-keys.ts';
import { sweepPieces } from './sweep.ts';
import { truncateNotes } from './truncate-notes.ts';
import { judgeUnseen } from './unseen.ts';
import { verifySlice } from './verify.ts';

type Shares = Iterable<readonly [CompiledFlow, readonly Delivery[]]>;

interface WorkerPorts extends PipelinePorts {
  readonly metrics?: Metrics;
}

const MAX_PART_ROWS = 20_000;
/** A checkpoint is also how a run's status learns of a unit's progress. */
const CHECKPOINT_MS = 1000;

/** Carries out the units of one run. */
export class Worker {
  readonly #run: Run;
  readonly #store: RunStore;
  readonly #ports: WorkerPorts;
  readonly #flow: CompiledFlow;
  readonly #keys = new WeakMap<CompiledFlow, SourceKeys>();

  constructor(run: Run, store: RunStore, ports: WorkerPorts) {
    const { flow } = run.definition;
    this.#run = run;
    this.#store = store;
    this.#ports = ports;
    this.#flow = compileFlow(flow, contentId(JSON.stringify(flow)));
  }

  /**
   * Does a unit, and the rest of its chain if it has one. False if it left off at the deadline, and is to be called again.
   * @throws if a store is down, so that the unit is retried.
   */
  async work(phase: Phase, first: number, deadlineMs: number): Promise<boolean> {
    const plan = await this.#store.plan(phase).require();
    const chain = plan.chains?.find((units) => units.includes(first)) ?? [first];
    let hasWorked = false;
    const finished = new Map<number, Counts>();
    const turn = { isLost: false };
    if (chain.length > 1)
      for await (const { unit, counts } of this.#store.finishedUnits(phase)) finished.set(unit, counts);
    for (const number of chain) {
      turn.isLost ||= (finished.get(number)?.parked ?? 0) > 0;
      if (finished.has(number)) continue;
      if (hasWorked && this.#ports.clock.now() >= deadlineMs) return false;
      if (await this.#store.stopRequest.get()) return true;
      if (!(await this.#workOn(phase, plan, number, deadlineMs, turn))) return false;
      hasWorked = true;
    }
    return true;
  }

  async #workOn(phase: Phase, plan: Plan, number: number, deadlineMs: number, turn: Turn): Promise<boolean> {
    const store = this.#store;
    for await (const _ of store.finishedUnits(phase, { only: number })) return true;

    const checkpoint = store.checkpoint(phase, number);
    const { batchesDone, cursor, ...totals } = (await checkpoint.get()) ?? {
      ...emptyTotals(),
      batchesDone: 0,
    };
    let progress: Progress = { batchesDone, cursor };
    let notedMs = this.#ports.clock.now();

    turn.isLost ||= totals.counts.parked > 0;
    for await (const piece of await this.#pieces(
      phase,
      this.#contextOf(plan, number, deadlineMs),
      progress,
    )) {
      const isFirst = progress.batchesDone === batchesDone;
      const isStopped = !isFirst && (await store.stopRequest.get()) !== undefined;
      if (isStopped || (!isFirst && this.#ports.clock.now() >= deadlineMs)) {
        await checkpoint.put({ ...totals, ...progress });
        return isStopped;
      }
      const done = await piece(turn);
      addTotals(totals, done);
      progress = { batchesDone: progress.batchesDone + 1, cursor: done.next };
      turn.isLost ||= totals.counts.parked > 0;
      // A second try should still come back to rows that could not be delivered.
      const isDue = !turn.isLost && this.#ports.clock.now() >= notedMs + CHECKPOINT_MS;
      // The next leg's files build on this one's, which a second try would not make the same.
      if (!isDue && done.next === undefined) continue;
      await checkpoint.put({ ...totals, ...progress });
      notedMs = this.#ports.clock.now();
    }
    await store.finishUnit(phase, number, totals);
    return true;
  }

  #contextOf(plan: Plan, unit: number, deadlineMs: number): UnitContext {
    return {
      run: this.#run,
      store: this.#store,
      ports: this.#ports,
      whole: this.#flow,
      plan,
      unit,
      pace: this.#pacer(plan, deadlineMs),
      rate: this.#rate(plan),
      write: (flow, deliveries) => this.#write(flow, deliveries, { isLost: false }),
    };
  }

  /** Those that are still to do. */
  async #pieces(phase: Phase, context: UnitContext, from: Progress): Promise<AsyncIterable<Piece> | Piece[]> {
    const { joined } = context.plan;
    const views = (): Promise<typeof import('./verify-view.ts')> => import('./verify-view.ts');
    if (joined !== undefined)
      return [async () => (await views()).verifyView(context, this.#allBatches(joined))];
    const unit = await this.#store.unit(phase, context.unit).require();
    if ('isAnswer' in unit) return [async () => (await views()).verifyAnswer(context)];
    if ('scan' in unit) return scanPieces(context, unit, from);
    if ('sweep' in unit) return sweepPieces(context, unit.sweep, from, () => writerOf(context, unit.sweep));
    if ('suspects' in unit) return withoutDone(suspectPieces(context, unit), from);
    if ('unseen' in unit)
      return unit.unseen.scans
        ? withoutDone(extraPieces(context, unit), from)
        : [() => judgeUnseen(context, unit)];
    return withoutDone(
      'bucket' in unit ? this.#mergePieces(context, unit) : this.#readPieces(context, unit),
      from,
    );
  }

  async *#readPieces({ plan, pace, unit: number }: UnitContext, unit: ReadUnit): AsyncIterable<Piece> {
    let batchNumber = 0;
    for await (const deliveries of selectedBatches(this.#run, this.#flow, unit, this.#ports)) {
      const name = [number, batchNumber++].map(padded).join('-');
      if (plan.buckets === 0)
        yield* this.#writePieces(deliveries, (part) => this.#sharesOf(part), plan, pace);
      else yield () => this.#sort(deliveries, name, plan);
    }
  }

  async *#allBatches(units: number): AsyncIterable<AddressedDelivery[]> {
    for (let number = 0; number < units; number++)
      yield* selectedBatches(
        this.#run,
        this.#flow,
        (await this.#store.unit('read', number).require()) as ReadUnit,
        this.#ports,
      );
  }

  async *#mergePieces(context: UnitContext, unit: Slice): AsyncIterable<Piece> {
    const { plan, pace } = context;
    const slice = readSlice(
      this.#ports.objects,
      this.#store.bucketPrefix(unit.bucket),
      this.#flow,
      plan,
      unit,
    );
    if (this.#run.definition.job.verify) return yield () => verifySlice(slice, context);
    const { deliveries, leftOut } = await lastLiveRows(slice, this.#flow.time.timeZone);
    yield () => addedUp(leftOut, async (_flow, counts) => totalsOf(counts));
    yield* this.#writePieces(deliveries, (part) => groupBy(part, ({ flow }) => flow), plan, pace);
  }

  #sharesOf(deliveries: readonly AddressedDelivery[]): Promise<FlowShare[]> {
    return selectedShares(this.#run.definition, this.#flow, deliveries, this.#ports);
  }

  *#writePieces<Own extends Delivery>(
    deliveries: readonly Own[],
    share: (part: Own[]) => Shares | Promise<Shares>,
    plan: Plan,
    pace: Pace,
  ): Iterable<Piece> {
    const { rowsPerSecond } = this.#run.definition.job;
    const partRows =
      rowsPerSecond || plan.buckets > 0 ? Math.min(this.#rate(plan), MAX_PART_ROWS) : Number.MAX_SAFE_INTEGER;
    for (const part of inParts(deliveries, partRows)) {
      yield async (turn) => {
        const totals = await addedUp(await share(part), (flow, own) => this.#write(flow, own, turn));
        await pace(part.reduce((total, delivery) => total + rowsIn(delivery), 0));
        return totals;
      };
    }
  }

  async #write(flow: CompiledFlow, deliveries: readonly Delivery[], { isLost }: Turn): Promise<Totals> {
    const { definition } = this.#run;
    const options = {
      repair: definition.job.repair,
      removesLetIn: removesLetIn(definition, flow.definition),
      isBackfill: true,
      budgetMs: JOB_STEPS_MS,
      mustWait: async () => isLost && isOrdered(definition),
    };
    const batch = await runFlow(flow, deliveries, this.#ports, options);
    const totals = await this.#settle(flow, batch, batch.counts());
    if (writesFlowsTable(definition)) await noteSnapshots(flow, deliveries, this.#ports);
    return totals;
  }

  async #sort(deliveries: readonly AddressedDelivery[], name: string, plan: Plan): Promise<Totals> {
    const sorter = new BucketSorter(plan);
    const totals = await addedUp(await this.#sharesOf(deliveries), async (flow, own) => {
      const keys = getOrCreate(
        this.#keys,
        flow,
        () => new SourceKeys(flow, this.#run.definition.job.sourceKeys, this.#ports),
      );
      // A TRUNCATE has no key to be sorted by. Once it is noted, it holds for every bucket.
      if (!flow.parksAll) await Truncates.of(flow, this.#ports)?.note(own);
      const { batch, counts } = await sorter.add(
        flow,
        withTruncates(flow, own, flow.parksAll ?? 'skipped'),
        keys,
      );
      if (this.#run.definition.job.verify)
        await new Places(this.#store, flow.definition.part?.table).putFailed(
          name,
          keysOfFailures(batch, flow),
        );
      return this.#settle(flow, batch, counts);
    });
    await sorter.store(this.#store, name);
    return totals;
  }

  async #settle(flow: CompiledFlow, batch: FlowBatch, counts: Counts): Promise<Totals> {
    const totals = await this.#settleFailures(flow, batch, counts);
    addTotals(totals, await truncateNotes(this.#run, flow, this.#ports));
    return totals;
  }

  /** A Job parks nothing, since its rows are safe in the backup. Those that it counts as parked wait for a resume. */
  async #settleFailures(flow: CompiledFlow, batch: FlowBatch, counts: Counts): Promise<Totals> {
    const { definition } = this.#run;
    // In order, nothing may overtake a row that could not be delivered. A mirror goes on for its other tables' sake.
    const endsRun = isOrdered(definition) && !flow.definition.part;
    const passing = batch.outages().find(({ storeDown, transient }) => storeDown || transient || endsRun);
    if (passing) throw passing;
    const undelivered = summariesOf('parked', '', batch.toSetAside('parked'));
    if (definition.job.verify)
      return {
        ...totalsOf(counts, undelivered),
        ...(counts.deadLettered > 0 && { verification: failuresIn(batch) }),
      };
    const name = deadLetterOwner(definition);
    const owner = name === definition.flow.flow.name && definition.job.flow ? flow : heldAs(flow, name);
    let letters = batch.toSetAside('dead-letters');
    for (const holder of new Set([flow, owner].map((own) => own.definition.flow.name)))
      letters = await new Discards(this.#ports.objects, flow.definition.project, holder).without(letters);
    const dead = await setRowsAside(owner, 'dead-letters', letters, this.#ports);
    const deadLettered = rowCount(letters.flatMap(({ failures }) => failures));
    const settled = { ...counts, deadLettered, skipped: counts.skipped + counts.deadLettered - deadLettered };
    publishNewDeadLetters(this.#ports.metrics, deadLettered);
    const cautions = explainCautions(cautionsFor(flow, batch.cautions));
    return { ...totalsOf(settled, [...undelivered, ...dead]), cautions };
  }

  /** One worker's share of the Job's rows a second. */
  #rate(plan: Plan): number {
    const { rowsPerSecond = Number.POSITIVE_INFINITY } = this.#run.definition.job;
    return rowsPerSecond / concurrencyOf(this.#run.definition, plan);
  }

  #pacer(plan: Plan, deadlineMs: number): Pace {
    const { clock } = this.#ports;
    let dueMs = clock.now();
    return async (rows) => {
      // Time spent on other things earns at most a second's worth of rows.
      dueMs = Math.max(dueMs + (rows / this.#rate(plan)) * 1000, clock.now() - 1000);
      const waitMs = Math.min(dueMs, deadlineMs) - clock.now();
      if (waitMs > 0) await clock.sleep(waitMs);
    };
  }
}

/** One Flow after the other, which for a mirror are its tables. */
async function addedUp<Share>(
  shares: Iterable<readonly [CompiledFlow, Share]>,
  run: (flow: CompiledFlow, share: Share) => Promise<Totals>,
): Promise<Totals> {
  const totals = emptyTotals();
  for (const [flow, share] of shares)
    addTotals(totals, totalsFor(flow.definition.part?.table, await run(flow, share)));
  return totals;
}

/** The Flow that writes one of the sink's tables, unless the run leaves that table out. */
async function writerOf(
  context: UnitContext,
  { scans: [scan] = [], part }: SweptTable,
): Promise<CompiledFlow | undefined> {
  if (!scan) return context.whole.part(part);
  const table = await ScannedTable.open(context, scan);
  return table.whyLeftOut ? undefined : table.flow;
}
