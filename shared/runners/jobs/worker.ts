import { explainCautions } from '../../core/changes/cautions.ts';
import { cautionsFor } from '../../engine/cautions.ts';
import { CompiledFlow } from '../../engine/compiled-flow.ts';
import type { Counts } from '../../engine/counts.ts';
import type { Delivery, FlowBatch } from '../../engine/flow-batch.ts';
import { Reader } from '../../engine/route/reader.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { runFlow } from '../../engine/run-flow.ts';
import { setRowsAside, summariesOf } from '../../engine/set-aside.ts';
import { noteSnapshots } from '../../engine/write/snapshots.ts';
import { deadLetterOwner, writesFlowsTable } from '../../spec/job.ts';
import { contentId } from '../../storage/stored-format.ts';
import { type Metrics, publishNewDeadLetters } from '../monitoring/metrics.ts';
import { type KeyedDelivery, readSlice, sortIntoBuckets } from './buckets.ts';
import {
  addTotals,
  concurrencyOf,
  emptyTotals,
  isOrdered,
  type Phase,
  type Plan,
  type Run,
  type Totals,
  totalsOf,
  type Unit,
} from './run.ts';
import type { RunStore } from './run-store.ts';
import { inParts, rowsIn, selectedBatches } from './select.ts';
import { lastLiveRows } from './snapshot.ts';
import { SourceKeys } from './source-keys.ts';
import { verifySlice } from './verify.ts';

/** One piece of a unit's work. A unit's pieces come out the same each time, so a count of them is a checkpoint. */
type Piece = () => Promise<Totals>;

/** Waits for as long as the Job's rate asks, after this many rows. */
type Pace = (rows: number) => Promise<void>;

interface WorkerPorts extends PipelinePorts {
  readonly metrics?: Metrics;
}

const MAX_PART_ROWS = 20_000;

/** Carries out the units of one run. */
export class Worker {
  readonly #run: Run;
  readonly #store: RunStore;
  readonly #ports: WorkerPorts;
  readonly #flow: CompiledFlow;
  readonly #keys: SourceKeys;

  constructor(run: Run, store: RunStore, ports: WorkerPorts) {
    const { flow, job } = run.definition;
    this.#run = run;
    this.#store = store;
    this.#ports = ports;
    this.#flow = new CompiledFlow(flow, contentId(JSON.stringify(flow)));
    this.#keys = new SourceKeys(this.#flow, job.sourceKeys, ports);
  }

  /**
   * Does a unit, and the rest of its chain if it has one. False if it left off at the deadline, and is to be called again.
   * @throws if a store is down, so that the unit is retried.
   */
  async work(phase: Phase, first: number, deadlineMs: number): Promise<boolean> {
    const plan = await this.#store.plan(phase).require();
    const chain = plan.chains?.find((units) => units.includes(first)) ?? [first];
    let hasWorked = false;
    const finished = new Set<number>();
    if (chain.length > 1) for await (const { unit } of this.#store.finishedUnits(phase)) finished.add(unit);
    for (const number of chain.filter((own) => !finished.has(own))) {
      if (hasWorked && this.#ports.clock.now() >= deadlineMs) return false;
      if (await this.#store.stopRequest.get()) return true;
      if (!(await this.#workOn(phase, plan, number, deadlineMs))) return false;
      hasWorked = true;
    }
    return true;
  }

  async #workOn(phase: Phase, plan: Plan, number: number, deadlineMs: number): Promise<boolean> {
    const store = this.#store;
    for await (const _ of store.finishedUnits(phase, { only: number })) return true;
    const unit = await store.unit(phase, number).require();
    const checkpoint = store.checkpoint(phase, number);
    const { batchesDone, ...totals } = (await checkpoint.get()) ?? { ...emptyTotals(), batchesDone: 0 };

    let index = 0;
    for await (const piece of this.#pieces(plan, unit, number, deadlineMs)) {
      if (index++ < batchesDone) continue;
      const isFirst = index === batchesDone + 1;
      const isStopped = !isFirst && (await store.stopRequest.get()) !== undefined;
      if (isStopped || (!isFirst && this.#ports.clock.now() >= deadlineMs)) {
        await checkpoint.put({ ...totals, batchesDone: index - 1 });
        return isStopped;
      }
      addTotals(totals, await piece());
    }
    await store.finishUnit(phase, number, totals);
    return true;
  }

  async *#pieces(plan: Plan, unit: Unit, number: number, deadlineMs: number): AsyncIterable<Piece> {
    const { objects } = this.#ports;
    const pace = this.#pacer(plan, deadlineMs);
    if ('bucket' in unit) {
      const slice = readSlice(objects, this.#store.bucketPrefix(unit.bucket), this.#flow, {
        ...unit,
        buckets: plan.buckets,
      });
      yield* this.#mergePieces(slice, plan, pace);
      return;
    }
    let batchNumber = 0;
    for await (const deliveries of selectedBatches(this.#run, this.#flow, unit, this.#ports)) {
      const name = [number, batchNumber++].map((part) => String(part).padStart(7, '0')).join('-');
      if (plan.buckets === 0) yield* this.#writePieces(deliveries, plan, pace);
      else yield () => this.#sort(deliveries, name, plan.buckets);
    }
  }

  async *#mergePieces(slice: AsyncIterable<KeyedDelivery[]>, plan: Plan, pace: Pace): AsyncIterable<Piece> {
    if (this.#run.definition.job.verify) {
      yield () => verifySlice(this.#flow, slice, this.#ports, pace);
      return;
    }
    const { deliveries, leftOut } = await lastLiveRows(slice, this.#flow.time.timeZone);
    yield async () => totalsOf(leftOut);
    yield* this.#writePieces(deliveries, plan, pace);
  }

  *#writePieces(deliveries: readonly Delivery[], plan: Plan, pace: Pace): Iterable<Piece> {
    const { rowsPerSecond, repair } = this.#run.definition.job;
    const partRows =
      rowsPerSecond || plan.buckets > 0 ? Math.min(this.#rate(plan), MAX_PART_ROWS) : Number.MAX_SAFE_INTEGER;
    for (const part of inParts(deliveries, partRows)) {
      yield async () => {
        const batch = await runFlow(this.#flow, part, this.#ports, { repair, isBackfill: true });
        const totals = await this.#settle(batch, batch.counts());
        if (writesFlowsTable(this.#run.definition)) await noteSnapshots(this.#flow, part, this.#ports);
        await pace(part.reduce((total, delivery) => total + rowsIn(delivery), 0));
        return totals;
      };
    }
  }

  async #sort(deliveries: readonly Delivery[], name: string, buckets: number): Promise<Totals> {
    const { batch, counts } = await sortIntoBuckets(deliveries, name, {
      flow: this.#flow,
      keys: this.#keys,
      store: this.#store,
      buckets,
    });
    return this.#settle(batch, counts);
  }

  /** A Job parks nothing, since its rows are safe in the backup. Those that it counts as parked wait for a resume. */
  async #settle(batch: FlowBatch, counts: Counts): Promise<Totals> {
    const { definition } = this.#run;
    // In order, nothing may overtake a row that could not be delivered.
    const passing = batch
      .outages()
      .find(({ storeDown, transient }) => storeDown || transient || isOrdered(definition));
    if (passing) throw passing;
    const undelivered = summariesOf('parked', '', batch.toSetAside('parked'));
    if (definition.job.verify) return totalsOf(counts, undelivered);
    const owner = new Reader(
      { ...definition.flow, flow: { ...definition.flow.flow, name: deadLetterOwner(definition) } },
      this.#flow.revision,
    );
    const dead = await setRowsAside(owner, 'dead-letters', batch.toSetAside('dead-letters'), this.#ports);
    publishNewDeadLetters(this.#ports.metrics, counts.deadLettered);
    const cautions = explainCautions(cautionsFor(this.#flow, batch.cautions));
    return { ...totalsOf(counts, [...undelivered, ...dead]), cautions };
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
