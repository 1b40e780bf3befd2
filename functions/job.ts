import { JobHandler, type Task } from '../shared/runners/jobs/handler.ts';
import { deadlineOf, type LambdaContext } from './deadline.ts';
import { tuneHeap } from './heap.ts';
import { awsPorts } from './ports.ts';

/** Enough for one more batch against a slow store, and a checkpoint. */
const RESERVE_MS = 240_000;

tuneHeap();

// An erasure waits only for the runs that began before it, so any other has to know of it at once.
const jobs = new JobHandler({ ...awsPorts(import.meta.url, { function: 'job' }), erasuresCacheMs: 0 });

export function handler(task: Task, context?: LambdaContext): Promise<unknown> {
  return jobs.handle(task, deadlineOf(context, RESERVE_MS));
}
