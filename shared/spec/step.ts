import * as z from 'zod';
import { choice, nameSchema, settings } from './fields.ts';

const lookupSchema = settings({
  from: z
    .string()
    .trim()
    .regex(/^[^.]+\.[^.]+\.[^.]+$/, 'Write the store as system.instance.database.')
    .describe('The database to query.'),
  join: choice(['left', 'inner', 'union'], { 'left join': 'left', 'inner join': 'inner' })
    .default('left')
    .describe('Pad a miss with nulls, drop it, or append the fetched rows.'),
  sql: z
    .string()
    .max(100_000)
    .describe("One query in the store's own SQL, with a condition like (id) in (${field})."),
  batchSize: z.int().min(1).max(100_000).default(1000).describe('How many keys are sent at a time.'),
  timeoutSeconds: z.number().min(0.001).max(60).default(10).describe('How long each such query may take.'),
  cache: settings({
    ttlSeconds: z.number().positive().describe('How long an answer, or a miss, is kept.'),
    maxRows: z.int().min(1).max(1_000_000).default(10_000).describe('How many rows and misses are kept.'),
  }).optional(),
});

export type LookupSettings = z.output<typeof lookupSchema>;

export const stepSchema = settings({
  sql: z.string().optional().describe('A Spark SQL query on the rows of the step before.'),
  lookup: lookupSchema.optional().describe('A join with rows from a store.'),
  custom: nameSchema.optional().describe('The extension whose code is the step.'),
  options: z.record(z.string(), z.json()).optional().describe('What a custom step is given.'),
})
  .refine(
    ({ sql, lookup, custom }) => [sql, lookup, custom].filter((kind) => kind !== undefined).length === 1,
    {
      error: 'A step has exactly one of "sql", "lookup" and "custom".',
    },
  )
  .refine(({ custom, options }) => custom || !options, {
    path: ['options'],
    error: 'Only a custom step takes options.',
  });

export type StepSettings = z.output<typeof stepSchema>;

export function storeOf({ from }: LookupSettings): { system: string; instance: string; database: string } {
  const [system = '', instance = '', database = ''] = from.split('.');
  return { system, instance, database };
}
