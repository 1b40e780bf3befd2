import * as z from 'zod';
import { namespaceOf, tableAddress } from '../core/namespace.ts';
import { choice, list, momentSchema, nameSchema, namespaceSchema, settings } from './fields.ts';
import { type FlowDefinition, logic, reading } from './flow.ts';
import { scheduleSchema } from './schedule.ts';

const MAX_JOB_CONCURRENCY = 100;
const SETTLE_SECONDS = 10;
/** A worker waits for this long, and has to end before its function. */
const MAX_SETTLE_SECONDS = 180;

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
  read: choice(['backup', 'origin'])
    .optional()
    .describe("Whether it replays the backup, which is the default, or scans the source's origin."),
  from: momentSchema.optional().describe('The first event time.'),
  to: momentSchema.optional().describe('The last event time. A date alone means the end of that day.'),
  versions: list(z.coerce.string())
    .optional()
    .describe('The table versions to replay. All of them, if absent.'),
  tables: list(z.string().min(1).toLowerCase())
    .optional()
    .describe("Of a mirror's tables, those to replay. All of them, if absent."),
  repair: z
    .boolean()
    .default(false)
    .describe('Also overwrite rows that have the same ums_id_. With the origin, mend what an audit finds.'),
  snapshot: z
    .boolean()
    .default(false)
    .describe("Replay only each key's last state, unless that is a delete."),
  verify: z.boolean().default(false).describe('Write nothing, and compare the sink with what the Job reads.'),
  sourceKeys: list(z.string().min(1))
    .optional()
    .describe("The source's key, where the sink's keys do not give it."),
  concurrency: z.int().min(1).max(MAX_JOB_CONCURRENCY).default(4).describe('How many workers run at once.'),
  rowsPerSecond: z.number().positive().optional().describe('A limit for all the workers together.'),
  settleSeconds: z
    .number()
    .min(0)
    .max(MAX_SETTLE_SECONDS)
    .optional()
    .describe(
      `For a verify, how long a change may take to reach the sink. The default is ${SETTLE_SECONDS}.`,
    ),
  schedule: scheduleSchema.optional(),
});

export type Job = z.output<typeof jobSettings>;

/** A Job with the Flow that it runs, so that a run does not change when the manifest does. */
export interface JobDefinition {
  readonly job: Job;
  readonly flow: FlowDefinition;

  /** A view has started it for itself, and needs no rebuild if it finds nothing new. */
  readonly isHistory?: boolean;
  /** A plain replay needs none, and the first release stored none. */
  readonly surroundings?: Surroundings;
}

/** What the rest of the manifest means for a Job. */
export interface Surroundings {
  /** The namespaces that a backup covers, of those that the Job reads. */
  readonly backedUp: readonly string[];
  /** The tables that other Flows or Jobs write too, each as `sinkIdentity` gives it. */
  readonly sharedTables: readonly string[];
  /** Why the Job's rows need not be all that its table should have. */
  readonly partial?: string;
  /** A backup is on the Flow's own Stream, and so stores each batch while the Flow writes it. */
  readonly hasBackupBeside: boolean;
}

export function readsOrigin({ job }: Pick<JobDefinition, 'job'>): boolean {
  return job.read === 'origin';
}

/** It compares the sink with what it reads: a verify, or a repair that mends what an audit finds. */
export function compares(definition: JobDefinition): boolean {
  return definition.job.verify || (readsOrigin(definition) && definition.job.repair);
}

export function settleMsOf({ settleSeconds = SETTLE_SECONDS }: Job): number {
  return settleSeconds * 1000;
}

/** What tells one sink's table from another. */
export function sinkIdentity({ namespace, schema = 'public' }: Readonly<Record<string, unknown>>): string {
  return `${tableAddress(namespaceOf(String(namespace)))} ${schema}`.toLowerCase();
}

/** The mend of a view compares only its inputs. */
export function leavesAnswerUncompared({ flow, job }: JobDefinition): boolean {
  return Boolean(flow.flow.view && job.repair) && readsOrigin({ job });
}

/** Why a row that the Job does not make may belong in this table all the same, if it may. */
export function whyNotAllRows({ surroundings }: JobDefinition, { flow }: FlowDefinition): string | undefined {
  if (!surroundings) return 'an earlier release saved the Job. Save it again';
  const isShared = surroundings.sharedTables.includes(sinkIdentity(flow.sink));
  return isShared ? 'another Flow or Job writes the table too' : surroundings.partial;
}

/** The settings of a Flow that the Job gives itself. */
export function ownSettings({ source, protocols, steps, resultFields, sink, onFiltered }: Job): object {
  const given = Object.entries({ source, protocols, steps, resultFields, sink, onFiltered });
  return Object.fromEntries(given.filter(([, value]) => value));
}

/** Whether it upserts into the table that its Flow's live traffic goes to. */
export function writesFlowsTable({ job, flow }: JobDefinition): boolean {
  return job.flow !== undefined && !job.sink && !compares({ job, flow }) && flow.flow.sink.mode === 'upsert';
}

/** Rows that fail in the Flow's own logic are that Flow's dead letters. Any others are the Job's. */
export function deadLetterOwner({ job, flow }: JobDefinition): string {
  const differs = Object.keys(ownSettings(job)).length > 0 || job.snapshot || job.repair;
  return differs ? `job.${job.name}` : flow.flow.name;
}

/** A repair takes out the rows that only an earlier revision let in, unless the Job says to leave rejected rows alone. */
export function removesLetIn(definition: JobDefinition, table: FlowDefinition): boolean {
  const { repair, onFiltered } = definition.job;
  return repair && onFiltered !== 'drop' && whyNotAllRows(definition, table) === undefined;
}
