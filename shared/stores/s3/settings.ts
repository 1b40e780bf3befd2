import * as z from 'zod';
import { TIME_FIELD } from '../../core/row.ts';
import { choice } from '../../spec/fields.ts';

/** The most digits that Athena's decimals have. */
export const MAX_PRECISION = 38;

export const sinkSettings = z.object({
  format: choice(['jsonl', 'parquet']).default('jsonl').describe('JSON Lines, or Parquet.'),
  compress: z.boolean().default(true).describe('Use gzip for JSON Lines, and Snappy for Parquet.'),
  partitionBy: choice(['day', 'hour', 'none']).default('day').describe('How the objects are put in folders.'),
  partitionColumn: z
    .string()
    .min(1)
    .default(TIME_FIELD)
    .describe("The date or datetime that decides a row's folder."),
  decimalScale: z
    .int()
    .min(0)
    .max(MAX_PRECISION)
    .default(9)
    .describe(
      'In Parquet, a decimal without declared bounds has 38 digits, this many of them after the point.',
    ),
});

export type S3SinkSettings = z.output<typeof sinkSettings>;
