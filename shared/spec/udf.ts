import * as z from 'zod';
import { settings } from './fields.ts';

export const udfSchema = settings({
  name: z
    .string()
    .regex(/^[A-Za-z_]\w{0,63}$/, 'Use up to 64 letters, digits or "_", starting with a letter.')
    .toLowerCase(),
  parameters: z.string().default('').describe('Names and types, such as "amount decimal, rate double".'),
  returns: z.string().describe('The type of its result.'),
  sql: z.string().optional().describe('One Spark SQL expression on the parameters.'),
  javascript: z
    .string()
    .max(100_000)
    .optional()
    .describe('The body of a JavaScript function of the parameters.'),
  aggregate: z
    .boolean()
    .optional()
    .describe(
      "It makes one value of a group. Each parameter is then an array, with a value for each of the group's rows.",
    ),
})
  .refine(
    (udf) => (udf.sql === undefined) !== (udf.javascript === undefined),
    'Give either "sql" or "javascript".',
  )
  .refine((udf) => !udf.aggregate || udf.sql === undefined, {
    path: ['aggregate'],
    error: 'An aggregate is written in JavaScript. Give it "javascript".',
  });

export type Udf = z.output<typeof udfSchema>;

/** The UDFs that these texts name, and those that they name in turn. A chance match only carries one along. */
export function udfsNamedIn(texts: readonly string[], udfs: readonly Udf[]): Udf[] {
  const pending = [...texts];
  const found = new Set<Udf>();
  for (const text of pending) {
    const words = new Set(text.toLowerCase().match(/\w+/g));
    for (const udf of udfs.filter((own) => words.has(own.name) && !found.has(own))) {
      found.add(udf);
      pending.push(udf.sql ?? '');
    }
  }
  return udfs.filter((udf) => found.has(udf));
}
