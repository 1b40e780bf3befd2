import * as z from 'zod';
import type { Explanation } from '../../engine/views/explain.ts';
import type { Described } from '../../sql/view/describe.ts';
import { countsSchema } from '../monitoring/counts-schema.ts';

const count = z.number().int();
const cell = z.string().nullable().describe('Exact text, as UMS spells it.');
const namedCells = z.record(z.string(), cell);

export const tableSchema = z.object({
  columns: z.array(z.object({ name: z.string(), type: z.string() })),
  rows: z.array(z.array(cell)),
  total: count.describe('How many rows there are, including those that are not shown.'),
});

const tables = z.array(tableSchema).describe('One for each set of columns that the messages lead to.');

const deadLetterSchema = z.object({
  message: count.describe('Its place among the messages, from 0.'),
  topic: z.string(),
  partition: count,
  offset: count,
  rows: z.array(count).optional().describe("Places in the message's payload. Absent for the whole message."),
  code: z.string(),
  reason: z.string(),
  detail: z.string().optional(),
});

const errorSchema = z.object({
  needs: z
    .object({ list: z.string(), grant: z.string() })
    .optional()
    .describe('The grant that would mend it.'),
  code: z.string(),
  message: z.string(),
  detail: z.string().optional(),
  step: count.optional().describe('The step at fault, from 1.'),
  line: count.optional(),
  column: count.optional(),
});

const effectSchema = z.enum(['insert', 'update', 'delete', 'stale', 'unchanged', 'send']);

const sinkChangeSchema = z.object({
  effect: effectSchema.describe('"send" is for a sink that cannot be read, so the effect is unknown.'),
  key: namedCells.describe("The values of the sink's keys."),
  before: namedCells.nullable().describe('The stored row, if there is one.'),
  after: namedCells.describe('The row that the Flow gives the sink.'),
  changed: z.array(z.string()).describe('The columns in which the two differ.'),
});

const flowPreviewSchema = z.object({
  source: tables,
  steps: z.array(z.object({ kind: z.enum(['sql', 'lookup', 'custom']), tables })),
  errors: z.array(errorSchema).describe('Why the Flow cannot run, or would park rows.'),
  deadLetters: z.array(deadLetterSchema),
  cautions: z
    .array(z.object({ code: z.string(), reason: z.string() }))
    .describe('Signs that the table would be wrong although its rows were written.'),

  counts: countsSchema.describe('What would become of the source rows.'),
  sink: z
    .object({
      createTable: z.string().nullable().describe('The statement, if the table would be created.'),
      changes: z.array(sinkChangeSchema),
      totals: z.record(effectSchema, count).describe('Of all the changes, shown or not.'),
    })
    .nullable()
    .describe('Null if the preview stops before the sink.'),
});

const planSchema: z.ZodType<Described> = z.object({
  operation: z.string(),
  stores: z.string().optional(),
  cost: z.string().optional().describe('What one changed row of its input can cost.'),
  inputs: z.lazy(() => z.array(planSchema)),
});

export const explanationSchema: z.ZodType<Explanation> = z.object({
  view: z.string(),
  sink: z.string(),
  state: z.object({ database: z.string(), schema: z.string() }),
  keys: z.object({ columns: z.array(z.string()), areProved: z.boolean() }),
  inputs: z.array(z.object({ name: z.string(), source: z.string(), stores: z.string() })),
  plan: planSchema.optional(),
  notes: z.array(z.string()),
});

export const previewSchema = flowPreviewSchema.extend({
  decoded: z
    .array(z.object({ key: z.string().optional(), value: z.string().optional() }))
    .optional()
    .describe("JSON as text, for the first few messages that were written with a registry's schema."),
  view: z
    .object({
      inputs: z.array(z.object({ name: z.string(), tables })),
      keys: z
        .array(z.string())
        .optional()
        .describe('Columns that identify a row of the answer, and so could be the keys of its sink.'),
      explanation: explanationSchema.optional(),
    })
    .optional(),
  unmatched: z.array(z.object({ address: z.string(), rows: count })),
  tables: z
    .array(flowPreviewSchema.extend({ table: z.string() }))
    .optional()
    .describe(
      "For a mirror, each table's. The rows above are then the first table's, and the counts and faults those of all.",
    ),
});

export type FlowPreview = z.output<typeof flowPreviewSchema>;
export type Preview = z.output<typeof previewSchema>;
export type PreviewTable = z.output<typeof tableSchema>;
export type PreviewError = z.output<typeof errorSchema>;
export type SinkChange = z.output<typeof sinkChangeSchema>;
