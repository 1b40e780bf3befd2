import * as z from 'zod';

/** What a trace tells of one key. */

const rowSchema = z.record(z.string(), z.string().nullable());

const changeSchema = z.object({
  from: z.enum(['kafka', 'origin']).describe('"origin" is for a row that a load or a repair has read.'),
  topic: z.string(),
  partition: z.int(),
  offset: z.int(),
  position: z.int().describe('Its place among the rows of its message.'),
  receivedAt: z.iso.datetime().describe("Kafka's timestamp."),
  time: z.string().optional().describe('Its ums_ts_.'),
  version: z.string().optional().describe('Its ums_id_.'),
  operation: z.string().describe('i, u, d or b, "tombstone", "truncate" or "unreadable".'),
  row: rowSchema.optional(),
  error: z.string().optional().describe('Why it cannot be read.'),
  isInBackup: z.boolean(),
});

const resultSchema = z.object({
  outcome: z.enum(['passed', 'filtered', 'skipped', 'failed', 'unread']),
  reason: z.string().optional(),
  rows: z.array(rowSchema).describe("What the Flow's present steps make of it."),
  setAside: z.object({ shelf: z.enum(['parked', 'dead-letters']), reason: z.string() }).optional(),
});

const heldSchema = z.object({
  state: z.enum(['live', 'deleted', 'absent', 'unknown']),
  reason: z.string().optional().describe('Why it is unknown.'),
  rows: z.array(rowSchema),
});

const flowSchema = z.object({
  flow: z.string(),
  table: z.string().optional().describe("Of a mirror's tables or a view's inputs."),
  namespace: z.string().describe("The sink's."),
  results: z.array(resultSchema).describe('One for each of the changes.'),
  isView: z
    .boolean()
    .optional()
    .describe("If so, `sink` is the input's row in the view's state, and not a row of its answer."),
  sink: heldSchema,
  isEqual: z
    .boolean()
    .optional()
    .describe('Whether the sink has what it should. Absent if that cannot be told.'),
  verdict: z.string().describe('One sentence.'),
});

export const storySchema = z.object({
  source: z.string(),
  key: z.record(z.string(), z.string()),
  changes: z.array(changeSchema).describe('Oldest first.'),
  isCutShort: z.boolean().describe('It has more changes, which a narrower range would show.'),
  unreadable: z.int().describe("Stored messages that cannot be read, and have the key's text in them."),
  flows: z.array(flowSchema),
  origin: heldSchema,
  erased: z.object({ by: z.string(), at: z.iso.datetime(), isUnfinished: z.boolean().optional() }).optional(),
  verdict: z.string(),
});

export type Story = z.output<typeof storySchema>;
export type FlowStory = z.output<typeof flowSchema>;
export type TracedChange = z.output<typeof changeSchema>;
export type TracedResult = z.output<typeof resultSchema>;
export type Held = z.output<typeof heldSchema>;

export const traceSchema = z.object({
  objectsRead: z.int(),
  objects: z
    .int()
    .optional()
    .describe('How many there are to read, unless they are too many to count at once.'),
  next: z.string().optional().describe('Ask again with this as "after", until the story comes.'),
  story: storySchema.optional(),
});

export type Trace = z.output<typeof traceSchema>;
