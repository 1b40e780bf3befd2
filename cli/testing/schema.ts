import * as z from 'zod';
import { isObject, type JsonObject } from '../../shared/core/values/json.ts';
import { UMS_TYPES, type UmsType } from '../../shared/formats/cells.ts';
import { choice, list, momentSchema, settings } from '../../shared/spec/fields.ts';
import { cellTextOf } from './plain-rows.ts';

const row = z.custom<JsonObject>(isObject, 'Write a row like { id: 1, name: Ada }.');
const rows = z.array(row);
const columns = z.record(z.string(), choice(UMS_TYPES as [UmsType, ...UmsType[]])).default({});
const texts = z.record(z.string(), z.unknown().transform(cellTextOf));
const count = z.int().min(0).optional();

const lookupStubSchema = settings({
  from: z.string().describe("The lookup step's store, as system.instance.database."),
  query: z.string().optional().describe('Text in the query, where several lookups share a store.'),
  columns,
  answers: z.array(settings({ key: z.unknown().optional(), row })).default([]),
});

const expectationSchema = settings({
  rows: rows.optional().describe('The live rows, in any order.'),
  tables: z
    .record(z.string(), rows)
    .optional()
    .describe("For a mirror, the live rows of each table, by the source's name for it."),
  counts: settings({
    read: count,
    written: count,
    stale: count,
    filtered: count,
    skipped: count,
    deadLettered: count,
    parked: count,
  }).optional(),
  unmatched: count,
  deadLetters: z
    .array(z.string())
    .optional()
    .describe("The code of each dead letter, and of each of a view's error rows."),
});

export const testCaseSchema = settings({
  name: z.string().min(1).default('test'),
  flow: z.string().optional().describe('The Flow, unless only one has a sink.'),
  now: momentSchema.default('2026-01-01 00:00:00').describe('The clock, in UTC.'),
  until: momentSchema.optional().describe('For a view, the time to which the clock then runs on, in UTC.'),
  input: z.string().optional().describe('A file of messages.'),
  messages: z.array(z.union([z.string(), row])).default([]),
  rows: rows.default([]),
  inputs: z.record(z.string(), rows).default({}).describe('For a view, the plain rows of each input.'),
  columns,
  table: z.string().optional().describe('The table of the plain rows, where the source has many.'),
  keys: list(z.string()).default([]).describe("For a mirror, the key that a table's messages would name."),
  lookups: z.array(lookupStubSchema).default([]),
  secrets: texts.default({}),
  anyOrder: z
    .boolean()
    .default(true)
    .describe('Whether other orders and batches have to give the same rows.'),
  expect: expectationSchema.optional(),
}).refine(
  ({ input, messages, rows, inputs }) =>
    input || messages.length + rows.length + Object.keys(inputs).length > 0,
  'Give it "messages", "rows" or an "input" file.',
);

export const testFileSchema = settings({
  manifest: z.string().optional(),
  values: z.union([z.string(), texts]).optional(),
  tests: z.array(testCaseSchema).min(1, 'List at least one test.'),
});

export type TestCase = z.output<typeof testCaseSchema>;
export type TestCaseInput = z.input<typeof testCaseSchema>;
export type LookupStub = z.output<typeof lookupStubSchema>;
export type Expectation = z.output<typeof expectationSchema>;
