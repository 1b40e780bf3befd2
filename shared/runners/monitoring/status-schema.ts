import * as z from 'zod';
import { countsSchema } from './counts-schema.ts';
import { rowCountSchema } from './set-aside-counts.ts';

const moment = z.iso.datetime();

export const flowStatusSchema = z.object({
  project: z.string(),
  flow: z.string(),
  stream: z.string(),
  health: z.enum(['healthy', 'waiting', 'warning', 'failing', 'paused', 'stopped']),
  diagnosis: z.string().describe('What its owner most needs to know.'),
  lastDataAt: moment.nullable().describe('When its Stream last had a message for it.'),
  lastWrittenAt: moment.nullable().describe('When it last changed its sink.'),
  lastHeartbeatAt: moment.nullable().describe("Kafka's timestamp of its source's latest heartbeat."),
  isHeartbeatOverdue: z.boolean(),
  counts: countsSchema.describe('Source rows since the Flow was created, each under its latest outcome.'),
  parked: rowCountSchema.describe('The rows that are parked now.'),
  deadLetters: rowCountSchema.describe('The rows that are dead letters now.'),
  needsNewEpoch: z.boolean().describe('Rows are parked because their ids went backwards.'),
  cautions: z
    .array(z.object({ at: moment, code: z.string(), reason: z.string() }))
    .describe(
      'Signs that the table may be wrong although its rows were delivered, until they are dismissed.',
    ),
  lastError: z.object({ at: moment, code: z.string(), reason: z.string() }).nullable(),
  unmatched: z
    .array(
      z.object({
        address: z.string(),
        topic: z.string(),
        lastSeenAt: moment,
        rows: z.int().describe('In the last batch that had it.'),
      }),
    )
    .describe('Keys on its topic that no Flow wanted; until it reads a row, also those of other Flows.'),
});

export type FlowStatus = z.output<typeof flowStatusSchema>;
