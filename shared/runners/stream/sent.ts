import * as z from 'zod';
import type { BatchReport } from '../../engine/run-batch.ts';
import { countsSchema } from '../monitoring/counts-schema.ts';

/** What became of messages that were sent through the API. */
export const sentSchema = z.object({
  sent: z.int(),
  streams: z.array(z.string()).describe('Those that read the topic. With none, the messages wait.'),
  flows: z
    .array(
      z.object({
        project: z.string(),
        flow: z.string(),
        table: z.string().optional(),
        counts: countsSchema,
        reasons: z.array(z.string()),
      }),
    )
    .optional()
    .describe('Absent if no Stream has taken them yet.'),
  unmatched: z.array(z.object({ address: z.string(), rows: z.int() })).optional(),
});

export type Sent = z.output<typeof sentSchema>;
export type Outcomes = Pick<Sent, 'flows' | 'unmatched'>;

export function outcomesIn(reports: readonly BatchReport[]): Outcomes {
  return {
    flows: reports
      .flatMap(({ flows }) => flows)
      .map(({ project, flow, table, counts, setAside }) => ({
        project,
        flow,
        table,
        counts,
        reasons: [...new Set(setAside.map(({ reason }) => reason))],
      })),
    unmatched: reports.flatMap(({ unmatched }) => unmatched),
  };
}

/** Nothing, if no Stream has taken any of the messages yet. */
export function mergedOutcomes(outcomes: readonly Outcomes[]): Outcomes {
  if (!outcomes.some(({ flows }) => flows)) return {};
  return {
    flows: outcomes.flatMap(({ flows = [] }) => flows),
    unmatched: outcomes.flatMap(({ unmatched = [] }) => unmatched),
  };
}
