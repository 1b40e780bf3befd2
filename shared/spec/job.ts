import * as z from 'zod';
import { list, momentSchema, nameSchema, namespaceSchema, settings } from './fields.ts';
import { type FlowDefinition, logic, reading } from './flow.ts';
import { scheduleSchema } from './schedule.ts';

const MAX_JOB_CONCURRENCY = 100;

export const jobSettings = settings({
  name: nameSchema,
  flow: nameSchema
    .optional()
    .describe('The Flow whose source, steps and sink it uses, unless it gives its own.'),
  source: namespaceSchema.optional(),
  protocols: reading.protocols.unwrap().optional(),
  steps: logic.steps.unwrap().optional(),
  resultFields: logic.resultFields.unwrap().optional(),
  sink: logic.sink.optional(),
  onFiltered: logic.onFiltered.unwrap().optional(),
  from: momentSchema.optional().describe('The first event time.'),
  to: momentSchema.optional().describe('The last event time. A date alone means the end of that day.'),
  versions: list(z.coerce.string())
    .optional()
    .describe('The table versions to replay. All of them, if absent.'),
  tables: list(z.string().min(1).toLowerCase())
    .optional()
    .describe("Of a mirror's tables, those to replay. All of them, if absent."),
  repair: z.boolean().default(false).describe('Also overwrite rows that have the same ums_id_.'),
  snapshot: z
    .boolean()
    .default(false)
    .describe("Replay only each key's last state, unless that is a delete."),
  verify: z.boolean().default(false).describe('Write nothing, and compare the sink with the replay.'),
  sourceKeys: list(z.string().min(1))
    .optional()
    .describe("The source's key, where the sink's keys do not give it."),
  concurrency: z.int().min(1).max(MAX_JOB_CONCURRENCY).default(4).describe('How many workers run at once.'),
  rowsPerSecond: z.number().positive().optional().describe('A limit for all the workers together.'),
  schedule: scheduleSchema.optional(),
});

export type Job = z.output<typeof jobSettings>;

/** A Job with the Flow that it runs, so that a run does not change when the manifest does. */
export interface JobDefinition {
  readonly job: Job;
  readonly flow: FlowDefinition;

  /** A view has started it for itself, and needs no rebuild if it finds nothing new. */
  readonly isHistory?: boolean;
}

/** The settings of a Flow that the Job gives itself. */
export function ownSettings({ source, protocols, steps, resultFields, sink, onFiltered }: Job): object {
  const given = Object.entries({ source, protocols, steps, resultFields, sink, onFiltered });
  return Object.fromEntries(given.filter(([, value]) => value));
}

/** Whether it upserts into the table that its Flow's live traffic goes to. */
export function writesFlowsTable({ job, flow }: JobDefinition): boolean {
  return job.flow !== undefined && !job.sink && !job.verify && flow.flow.sink.mode === 'upsert';
}

/** Rows that fail in the Flow's own logic are that Flow's dead letters. Any others are the Job's. */
export function deadLetterOwner({ job, flow }: JobDefinition): string {
  const differs = Object.keys(ownSettings(job)).length > 0 || job.snapshot || job.repair;
  return differs ? `job.${job.name}` : flow.flow.name;
}
