import { LRUCache } from 'lru-cache';
import { at, getOrCreate } from '../../core/collections.ts';
import { messageOf } from '../../core/errors.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { holdTable, releaseTable } from '../../engine/write/rebuilds.ts';
import { flowNames, hasParts } from '../../spec/flow.ts';
import { compares, readsOrigin, writesFlowsTable } from '../../spec/job.ts';
import { contentId } from '../../storage/stored-format.ts';
import type { MonitoringPorts } from '../monitoring/recording.ts';
import { reportDrift } from './drift.ts';
import { requireStartFormat, type Start } from './execution-input.ts';
import { finishRun, removeWork } from './finish.ts';
import { planScanning } from './origin/plan.ts';
import { planMerging, planReading, SIZES, type Sizes } from './plan.ts';
import { letBackupCatchUp, planRechecking, planSweeping } from './plan-checks.ts';
import {
  concurrencyOf,
  type Phase,
  type Plan,
  phasesOf,
  type Result,
  type Run,
  type RunAddress,
} from './run.ts';
import { RunStore } from './run-store.ts';
import { scheduledRun } from './scheduled.ts';
import { ViewBackfill } from './view-backfill.ts';
import { Worker } from './worker.ts';

/** The three tasks of the state machine. Each can be run again without harm. */

export type Task =
  | {
      readonly task: 'plan';
      readonly start: Start;
      readonly execution: string;
      readonly after: Phase | 'none';
    }
  | { readonly task: 'work'; readonly run: RunAddress; readonly phase: Phase; readonly unit: number }
  | {
      readonly task: 'finish';
      readonly start: Start;
      readonly error?: { readonly Error?: string; readonly Cause?: string };
    };

export type Planned =
  | {
      readonly next: 'work';
      readonly run: RunAddress;
      readonly phase: Phase;
      readonly unitsKey: string;
      readonly concurrency: number;
    }
  | { readonly next: 'finish' }
  /** Another execution has this attempt, as when a schedule fires twice. */
  | { readonly next: 'nothing' };

interface JobPorts extends PipelinePorts, MonitoringPorts {
  readonly sizes?: Sizes;
}

export class JobHandler {
  readonly #ports: JobPorts;
  readonly #workers = new LRUCache<string, Worker>({ max: 8 });

  constructor(ports: JobPorts) {
    this.#ports = ports;
  }

  /** For the state machine, which takes only small answers. */
  async handle(task: Task, deadlineMs: number): Promise<unknown> {
    if (task.task === 'plan') return this.plan(task);
    if (task.task === 'work') return { ...task, isFinished: await this.work(task, deadlineMs) };
    const { state, error = '' } = await this.finish(
      task.start,
      task.error && causeOf(task.error),
      deadlineMs,
    );
    return { state, error };
  }

  async plan({ start, execution, after }: Omit<Extract<Task, { task: 'plan' }>, 'task'>): Promise<Planned> {
    const run = await this.#runOf(start);
    const store = new RunStore(this.#ports.objects, run);
    const claim = store.claim('attempt' in start ? start.attempt : 1);
    if (!(await claim.create({ execution })) && (await claim.require()).execution !== execution)
      return { next: 'nothing' };
    const phases = phasesOf(run.definition);
    if (after === phases.at(-1) || (await store.stopRequest.get())) return { next: 'finish' };

    // Before the backup is listed, so that each live change is either in the plan or waits for the run.
    await this.#lease(run, holdTable);
    await ViewBackfill.of(run, this.#ports)?.begin();
    for (let index = phases.indexOf(after as Phase) + 1; index < phases.length; index++) {
      const [phase, earlier] = [at(phases, index), phases[index - 1]];
      if (earlier && !(await mayFollow(run, store, earlier))) break;
      const plan = await planOnce(store, phase, () => this.#makePlan(run, store, phase));
      if (plan.units > 0) return this.#dispatch(run, store, phase, plan);
    }
    return { next: 'finish' };
  }

  async #makePlan(run: Run, store: RunStore, phase: Phase): Promise<Plan> {
    const [ports, sizes] = [this.#ports, { ...SIZES, ...this.#ports.sizes }];
    if (phase === 'sweep') return planSweeping(run, store, ports);
    if (phase === 'merge') return planMerging(await store.plan('read').require(), store, sizes);
    if (phase === 'recheck') return planRechecking(run, store, sizes.unitRows, ports);
    if (readsOrigin(run.definition)) return planScanning(run, store, sizes.unitRows, ports);
    if (phasesOf(run.definition).includes('sweep')) await letBackupCatchUp(run, ports);
    return planReading(run, store, sizes);
  }

  async work(
    { run, phase, unit }: Omit<Extract<Task, { task: 'work' }>, 'task'>,
    deadlineMs: number,
  ): Promise<boolean> {
    const store = new RunStore(this.#ports.objects, run);
    const stored = await store.run.require();
    const worker = getOrCreate(
      this.#workers,
      contentId(JSON.stringify(stored)),
      () => new Worker(stored, store, this.#ports),
    );
    await this.#lease(stored, holdTable);
    await ViewBackfill.of(stored, this.#ports)?.renew();
    return worker.work(phase, unit, deadlineMs);
  }

  async finish(start: Start, error: string | undefined, deadlineMs: number): Promise<Result> {
    const { objects, clock, logger } = this.#ports;
    const run = await this.#runOf(start);
    const store = new RunStore(objects, run);
    const backfill = ViewBackfill.of(run, this.#ports);
    const result = await finishRun(
      run,
      store,
      clock,
      error,
      backfill && ((totals, isWhole) => backfill.end(totals, isWhole, deadlineMs)),
    );
    await this.#lease(run, releaseTable);
    await reportDrift(run, result, this.#ports);
    const fields = {
      project: run.project,
      run: run.runId,
      state: result.state,
      error: result.error,
      ...result.counts,
    };
    logger[result.state === 'failed' ? 'warn' : 'info']('Job finished', fields);
    if (result.state === 'done') await removeWork(store, clock, deadlineMs);
    return result;
  }

  async #lease({ definition, runId }: Run, change: typeof holdTable): Promise<void> {
    if (!writesFlowsTable(definition)) return;
    for (const table of definition.job.tables ?? [undefined])
      await change({ ...flowNames(definition.flow), table }, runId, this.#ports);
  }

  #runOf(start: Start): Promise<Run> {
    requireStartFormat(start);
    return 'runId' in start
      ? new RunStore(this.#ports.objects, start).run.require()
      : scheduledRun(start, this.#ports);
  }

  /** Lists the units that are still to do where the Distributed Map can read them. */
  async #dispatch(
    { project, runId, definition }: Run,
    store: RunStore,
    phase: Phase,
    plan: Plan,
  ): Promise<Planned> {
    const pending = new Set(Array(plan.units).keys());
    for await (const { unit } of store.finishedUnits(phase)) pending.delete(unit);
    const unitsKey = `${store.workPrefix}${phase}/pending.json`;
    // A worker goes on through its chain, so only the first of each is listed.
    const firsts = plan.chains?.flatMap((chain) => chain.find((unit) => pending.has(unit)) ?? []) ?? [
      ...pending,
    ];
    await store.objects.put(unitsKey, Buffer.from(JSON.stringify(firsts.map((unit) => ({ unit })))));
    return {
      next: 'work',
      run: { project, runId },
      phase,
      unitsKey,
      concurrency: concurrencyOf(definition, plan),
    };
  }
}

/** A key's last state cannot be told while any of its rows has not been read. A mirror's other tables can still be compared. */
async function mayFollow({ definition }: Run, store: RunStore, earlier: Phase): Promise<boolean> {
  const [{ unitsDone, counts }, plan] = [await store.progress(earlier), await store.plan(earlier).get()];
  const lacksRows = counts.parked > 0 && !(compares(definition) && hasParts(definition.flow.flow));
  return unitsDone >= (plan?.units ?? 0) && !lacksRows;
}

/** A resumed run keeps its plan, so that its finished units still mean the same. */
async function planOnce(store: RunStore, phase: Phase, make: () => Promise<Plan>): Promise<Plan> {
  const earlier = await store.plan(phase).get();
  if (earlier) return earlier;
  const plan = await make();
  await store.plan(phase).put(plan);
  return plan;
}

function causeOf({ Error: name = 'Error', Cause: cause = '' }: { Error?: string; Cause?: string }): string {
  try {
    return messageOf(JSON.parse(cause).errorMessage ?? `${name}: ${cause}`);
  } catch {
    return `${name}: ${cause}`;
  }
}
