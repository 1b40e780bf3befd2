import { ConfigurationError } from '../../core/errors.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import type { JobDefinition } from '../../spec/job.ts';
import type { ItemKey } from '../../storage/item-table.ts';
import { newRun, type Run } from './run.ts';
import { RunStore } from './run-store.ts';

/** What a schedule starts the state machine with. */
export interface Trigger {
  readonly project: string;
  readonly job: string;
  /** ISO 8601. It is the same when a trigger is repeated, unlike the Scheduler's execution id. */
  readonly scheduledTime: string;
}

/** The item that holds a scheduled Job's definition, or null once it has no schedule. */
export function scheduledJobKey(project: string, job: string): ItemKey {
  return { partition: `schedules#${project}`, sort: job };
}

export function runIdAt(job: string, timeMs: number): string {
  return `${job}.${new Date(timeMs).toISOString().replace(/[-:.]/g, '')}`;
}

/** The one run of a trigger, made by whichever execution comes first. */
export async function scheduledRun(
  { project, job, scheduledTime }: Trigger,
  { objects, table, clock }: PipelinePorts,
): Promise<Run> {
  const scheduledMs = Date.parse(scheduledTime);
  const address = { project, runId: runIdAt(job, scheduledMs) };
  const { run } = new RunStore(objects, address);
  const earlier = await run.get();
  if (earlier) return earlier;

  const definition = (await table.get<JobDefinition | null>(scheduledJobKey(project, job)))?.body;
  if (!definition)
    throw new ConfigurationError(`Project "${project}" has no scheduled Job "${job}". Delete its schedule.`);
  await run.create(newRun(address, definition, clock.now(), scheduledMs));
  return run.require();
}
