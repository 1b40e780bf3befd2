import * as z from 'zod';
import type { Counts } from '../../engine/counts.ts';

export const countsSchema = z
  .object({
    read: z.int(),
    written: z.int(),
    stale: z.int(),
    filtered: z.int(),
    skipped: z.int(),
    deadLettered: z.int(),
    parked: z.int(),
  } satisfies Record<keyof Counts, z.ZodType>)
  .describe('Source rows. The outcomes add up to "read".');
