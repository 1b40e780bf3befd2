import { messageOf } from '../../shared/core/errors.ts';
import type { Launcher } from '../../shared/runners/jobs/jobs.ts';
import type { RunAddress } from '../../shared/runners/jobs/run.ts';
import { runIdAt } from '../../shared/runners/jobs/scheduled.ts';
import { isClean, jobNotes } from '../output/job-report.ts';
import { Tally } from '../output/tally.ts';
import { LostRuns } from './dead-processes.ts';
import { LocalScheduler } from './local-scheduler.ts';
import type { LocalRuntime } from './runtime.ts';

type Start = RunAddress & { readonly attempt: number };

/** A pass leaves off after this long, so that a backlog does not hold up new messages. */
const DRAIN_MS = 30_000;
/** One consumer reads all the partitions here, so none is far behind the others. */
const SNAPSHOT_QUIET_MS = 10_000;

/** What `wormhole dev` does unasked: drains parked rows, runs schedules, and watches every Job. */
export class Background implements Launcher {
  readonly #runtime: LocalRuntime;
  readonly #folder: string;
  readonly scheduler: LocalScheduler;
  /** By execution, which is the same one when an attempt is launched twice. */
  readonly #runs = new Map<Promise<unknown>, { address: RunAddress; ended: Promise<void> }>();
  readonly #lost: LostRuns;
  #draining: Promise<void> | undefined;
  #haveAllEndedWell = true;
  #waiting: Start[] | undefined;

  constructor(runtime: LocalRuntime, folder: string) {
    this.#runtime = runtime;
    this.#folder = folder;
    this.#lost = new LostRuns(folder, runtime.objects);
    this.scheduler = new LocalScheduler(runtime.ports.clock);
  }

  /** Keeps new runs from starting until the next tick. */
  holdRuns(): void {
    this.#waiting ??= [];
  }

  async launch(start: Start): Promise<void> {
    const { project, runId } = start;
    if (this.#waiting) this.#waiting.push(start);
    else this.#watch({ project, runId }, this.#runtime.launcher.execute(start));
  }

  async tick(): Promise<void> {
    const waiting = this.#waiting ?? [];
    this.#waiting = undefined;
    for (const start of waiting) await this.launch(start);
    for (const trigger of this.scheduler.due()) {
      const address = {
        project: trigger.project,
        runId: runIdAt(trigger.job, Date.parse(trigger.scheduledTime)),
      };
      this.#watch(address, this.#runtime.launcher.execute(trigger));
    }
    for await (const address of this.#lost.find())
      if (!this.#has(address)) await this.#runtime.launcher.abandon(address);
    // Beside the live batches, as on AWS, since a pass may wait long for a store.
    this.#draining ??= this.#drain()
      .catch((error: unknown) => console.error(messageOf(error)))
      .finally(() => {
        this.#draining = undefined;
      });
  }

  async drained(): Promise<void> {
    await this.#draining;
  }

  #has({ project, runId }: RunAddress): boolean {
    return [...this.#runs.values()].some(
      ({ address }) => address.project === project && address.runId === runId,
    );
  }

  async #drain(): Promise<void> {
    const drained = new Tally([]);
    await this.#runtime.recovery.run(
      {
        report: (report) => report.counts.parked < report.counts.read && drained.addFlow(report),
        snapshotQuietMs: SNAPSHOT_QUIET_MS,
      },
      Date.now() + DRAIN_MS,
    );
    if (drained.flows.size > 0)
      console.log(['', 'Parked earlier:', drained.table(), ...drained.notes(this.#folder), ''].join('\n'));
  }

  /** Resolves, once the running Jobs have ended, to whether they and the earlier ones all ended well. */
  async idle(): Promise<boolean> {
    await this.drained();

    await Promise.all([...this.#runs.values()].map(({ ended }) => ended));
    return this.#haveAllEndedWell;
  }

  async stop(): Promise<void> {
    for (const { address } of this.#runs.values()) await this.#runtime.jobs.stop(address);
    await this.idle();
  }

  #watch(address: RunAddress, execution: Promise<unknown>): void {
    if (this.#runs.has(execution)) return;
    const report = async (): Promise<boolean> => {
      await execution;
      const status = await this.#runtime.jobs.status(address);
      console.log(
        [
          `Run ${address.runId}: ${status.counts.read} rows read, ${status.counts.written} written.`,
          ...jobNotes(status),
        ].join('\n'),
      );
      return isClean(status);
    };
    const failed = (error: unknown): boolean => {
      console.error(`Run ${address.runId}: ${messageOf(error)}`);
      return false;
    };
    const ended = report()
      .catch(failed)
      .then((endedWell) => {
        this.#haveAllEndedWell &&= endedWell;
        this.#runs.delete(execution);
      });
    this.#runs.set(execution, { address, ended });
  }
}
