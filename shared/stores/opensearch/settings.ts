import * as z from 'zod';
import { choice } from '../../spec/fields.ts';
import { layoutSettings } from '../documents/layout.ts';

export const sinkSettings = z.object({
  createIndex: z
    .boolean()
    .default(false)
    .describe("Create a missing index, with a mapping of the Flow's columns."),
  ...layoutSettings.shape,
  indexSuffix: z
    .string()
    .regex(
      /^(?:[_.-]*(?:yyyy|MM|dd|HH))+$/,
      'Write it like _yyyy-MM-dd, from yyyy, MM, dd, HH, "_", "-" and ".".',
    )
    .optional()
    .describe("A date after the index's name, such as `_yyyy-MM-dd`. Order then matters between indices."),
  datedBy: choice(['change', 'clock'])
    .default('change')
    .describe("The suffix's time: the change's `ums_ts_` if it has one, or the time of writing."),
  refresh: z.boolean().default(false).describe('Make each batch searchable at once, at a cost in speed.'),
});

export type OpenSearchSinkSettings = z.output<typeof sinkSettings>;
