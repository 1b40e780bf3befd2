import * as z from 'zod';
import { choice } from '../../config/fields.ts';

export const MAX_NAME_BYTES = 63;

export const sinkSettings = z.object({
  createTable: z.boolean().default(false).describe('Create the table if it does not exist.'),
  schema: z.string().min(1).optional().describe("The table's schema. By default, the user's search path."),
  onRounding: choice(['reject', 'round'])
    .default('reject')
    .describe('What to do with a number or time that has more digits than its column keeps.'),
});

export type PostgresSinkSettings = z.output<typeof sinkSettings>;
