import * as z from 'zod';
import { choice } from '../../spec/fields.ts';

export const sinkSettings = z.object({
  createTable: z.boolean().default(false).describe('Create the table if it does not exist.'),
  evolve: z.boolean().default(false).describe('Add the columns that the table lacks.'),
  datetimes: choice(['timestamp', 'text'])
    .default('timestamp')
    .describe('How a new datetime column is created. Only `text` can take microseconds.'),
  onRounding: choice(['reject', 'round'])
    .default('reject')
    .describe('What to do with a number or time that has more digits than its column can be given.'),
  onEmpty: choice(['reject', 'setNull'])
    .default('reject')
    .describe('What to do with empty text or bytes, which Phoenix stores as null.'),
});

export type PhoenixSettings = z.output<typeof sinkSettings>;
