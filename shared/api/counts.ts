import * as z from 'zod';
import { zeroCounts } from '../pipeline/counts.ts';

export const countsSchema = z
  .object(Object.fromEntries(Object.keys(zeroCounts()).map((outcome) => [outcome, z.int()])))
  .describe('Source rows. The outcomes add up to "read".');
