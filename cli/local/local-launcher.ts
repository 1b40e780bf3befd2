import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { messageOf } from '../../shared/core/errors.ts';
import type { PipelinePorts } from '../../shared/engine/run-batch.ts';
import type { Start } from '../../shared/runners/jobs/execution-input.ts';
import type { JobHandler, Planned } from '../../shared/runners/jobs/handler.ts';
import type { Launcher } from '../../shared/runners/jobs/jobs.ts';
import type { Phase, Result, RunAddress } from '../../shared/runners/jobs/run.ts';

/** Fewer tries than on AWS, since a person is waiting and can resume. */
const RETRY_DELAYS_MS = [500, 2000];
/** Each worker holds a batch in this one process, and two are enough to overlap computing with waiting. */
const MAX_WORKERS = 2;

/** In place of Step Functions: takes the same handlers through the same states, in this process. */
export class LocalLauncher implements Launcher {
  readonly #handler: JobHandler;
  readonly #ports: PipelinePorts;
  readonly #running = new Map<string, Promise<Result | undefined>>();

  constructor(handler: JobHandler, ports: PipelinePorts) {
    this.#handler = handler;
    this.#ports = ports;
  }

  async launch(start: Start): Promise<void> {
    // Whoever waits for the execution hears of its failure.
    this.execute(start).catch(() => {});
  }

  /** Undefined if another execution had the run. */
  execute(start: Start): Promise<Result | undefined> {
    const key = JSON.stringify(start);
    const running = this.#running.get(key) ?? this.#run(start).finally(() => this.#running.delete(key));
    this.#running.set(key, running);
    return running;
  }

  /** For a run that no process has. It can then be resumed. */
  async abandon(address: RunAddress): Promise<void> {
    const reason = 'The process that ran it has ended. Resume it.';
    await this.#handler.finish({ ...address, attempt: 1 }, reason, Number.POSITIVE_INFINITY);
  }

  async idle(): Promise<void> {
    await Promise.all(this.#running.values());
  }

  async #run(start: Start): Promise<Result | undefined> {
    // With one name for them all, a run that a killed process had begun can be taken up again.
    const execution = 'runId' in start ? 'local' : randomUUID();
    let error: string | undefined;
    try {
      for (let after: Phase | 'none' = 'none'; ; ) {
        const planned: Planned = await this.#retry(() => this.#handler.plan({ start, execution, after }));
        if (planned.next === 'nothing') return undefined;
        if (planned.next === 'finish') break;
        await this.#work(planned);
        after = planned.phase;
      }
    } catch (thrown) {
      error = messageOf(thrown);
    }
    return this.#retry(() => this.#handler.finish(start, error, Number.POSITIVE_INFINITY));
  }

  async #work({ run, phase, unitsKey, concurrency }: Extract<Planned, { next: 'work' }>): Promise<void> {
    const units: { unit: number }[] = JSON.parse(
      String(await this.#retry(() => this.#ports.objects.get(unitsKey))),
    );
    const failures: unknown[] = [];
    await pLimit(Math.min(concurrency, MAX_WORKERS)).map(units, async ({ unit }) => {
      if (failures.length > 0) return;
      const work = (): Promise<boolean> => this.#handler.work({ run, phase, unit }, Number.POSITIVE_INFINITY);
      await this.#retry(work).catch((failure: unknown) => failures.push(failure));
    });
    if (failures.length > 0) throw failures[0];
  }

  async #retry<Answer>(task: () => Promise<Answer>): Promise<Answer> {
    for (const delayMs of RETRY_DELAYS_MS) {
      try {
        return await task();
      } catch {
        await this.#ports.clock.sleep(delayMs);
      }
    }
    return task();
  }
}
