import * as z from 'zod';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import type { Sought } from './sought.ts';

/** How far an erasure, or the plan of one, has come. It holds no personal value. */

export const STAGES = [
  'waiting',
  'runs',
  'sinks',
  'records',
  'views',
  'reports',
  'versions',
  'done',
] as const;

export const progressSchema = z.object({
  stage: z.enum(STAGES),
  /** The last object of the stage that is done. */
  after: z.string(),
  objectsRead: z.int(),
  /** By place. */
  rows: z.record(z.string(), z.int()),
  /** The tables in which all the rows of the keys have been found. */
  settled: z.array(z.string()),
  /** The tables that have been searched by the erased columns, and may still have the keys of deleted rows. */
  searched: z.array(z.string()).default([]),
  /** Why a table could not be reached, by its place. */
  unreached: z.record(z.string(), z.string()),
  /** Digests of the sinks' keys, by which reports name the rows. Null once they are too many to keep. */
  sinkKeys: z.array(z.string()).nullable(),
  unreadable: z.int(),
  /** How many stored messages a mask has left without a column of the keys, or with a hash that cannot be made now. */
  hidden: z.int().default(0),
  /** Digests of the keys that some stored message has. */
  matched: z.array(z.string()).default([]),
  /** Since when nothing has been at work that may not know of the erasure, in epoch milliseconds. */
  quietSinceMs: z.number(),
  finishedAt: z.iso.datetime().optional(),
});

export type ErasureProgress = z.output<typeof progressSchema>;

export function newProgress(nowMs: number): ErasureProgress {
  return {
    stage: 'waiting',
    after: '',
    objectsRead: 0,
    rows: {},
    settled: [],
    searched: [],
    unreached: {},
    sinkKeys: [],
    unreadable: 0,
    hidden: 0,
    matched: [],
    quietSinceMs: nowMs,
  };
}

export function addRows(progress: ErasureProgress, place: string, rows: number): void {
  progress.rows[place] = (progress.rows[place] ?? 0) + rows;
}

export const erasureReportSchema = z.object({
  state: z.enum(['planning', 'planned', 'waiting', 'erasing', 'done']),
  number: z.int().optional().describe("Its place in the project's list of erasures. A plan has none."),
  objectsRead: z.int(),
  places: z
    .array(z.object({ place: z.string(), rows: z.int() }))
    .describe('What has been found, or erased, so far.'),
  unreached: z.array(z.string()).describe('A sentence on each place that may still have the rows.'),
  waitingFor: z.string().optional(),
  waitSeconds: z.number().optional().describe('When to ask again.'),
  next: z
    .string()
    .optional()
    .describe('For a plan: ask again with this as "after". An erasure goes on when it is asked for again.'),
});

export type ErasureReport = z.output<typeof erasureReportSchema>;

/** What the stages of an erasure share. Each yields the last thing that it has done, and begins after `progress.after`. */
export interface Erasing {
  readonly sought: Sought;
  /** It is changed in place. */
  readonly progress: ErasureProgress;
  readonly ports: PipelinePorts;
  readonly salt: string;
  /** It only counts. */
  readonly isPlan: boolean;
  readonly takesUnreadable: boolean;
}
