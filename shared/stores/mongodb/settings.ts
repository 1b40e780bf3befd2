import * as z from 'zod';
import { choice } from '../../spec/fields.ts';
import { layoutSettings } from '../documents/layout.ts';

export const sinkSettings = z.object({
  ...layoutSettings.shape,
  datetimes: choice(['date', 'truncate', 'text'])
    .default('date')
    .describe(
      'A BSON date keeps milliseconds. `date` refuses a finer time, `truncate` cuts it, and `text` stores dates and datetimes as exact text.',
    ),
});

export type MongoSinkSettings = z.output<typeof sinkSettings>;
