import * as z from 'zod';
import { choice } from '../../spec/fields.ts';

export const sinkSettings = z.object({
  expireSeconds: z
    .number()
    .int()
    .min(1)
    .max(2 ** 31)
    .optional()
    .describe('Remove a hash this long after its last write. Its version is forgotten with it.'),
  keyPrefix: z.boolean().default(true).describe("Start each hash's name with `DATABASE_TABLE_`."),
  keySpelling: choice(['escaped', 'original'])
    .default('escaped')
    .describe('Whether a backslash goes before each `_` and backslash in the parts of a composite key.'),
  listKeys: z.boolean().default(true).describe("Add each hash's name to the set `DATABASE_TABLE`."),
});

export type RedisSinkSettings = z.output<typeof sinkSettings>;
