import type { Clock } from '../../shared/core/ports.ts';
import type { Scheduler } from '../../shared/runners/jobs/jobs.ts';
import { nextRunMs } from '../../shared/runners/jobs/next-run.ts';
import type { Trigger } from '../../shared/runners/jobs/scheduled.ts';
import type { Schedule } from '../../shared/spec/schedule.ts';

/** In place of EventBridge Scheduler. Times that pass while the process is not running are not made up for. */
export class LocalScheduler implements Scheduler {
  readonly #clock: Clock;
  readonly #entries = new Map<
    string,
    { project: string; job: string; schedule: Schedule; nextMs: number | undefined }
  >();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async set(project: string, job: string, schedule: Schedule): Promise<void> {
    this.#entries.set(`${project}/${job}`, {
      project,
      job,
      schedule,
      nextMs: nextRunMs(schedule, this.#clock.now()),
    });
  }

  async remove(project: string, job: string): Promise<void> {
    this.#entries.delete(`${project}/${job}`);
  }

  /** The triggers whose time has come since the last call. */
  due(): Trigger[] {
    return [...this.#entries.values()].flatMap((entry) => {
      const { project, job, schedule, nextMs } = entry;
      if (nextMs === undefined || nextMs > this.#clock.now()) return [];
      entry.nextMs = nextRunMs(schedule, nextMs);
      return [{ project, job, scheduledTime: new Date(nextMs).toISOString() }];
    });
  }
}
