import * as z from 'zod';
import { choice, list, namespaceSchema } from './fields.ts';

/** The settings that every sink has. Its store adds its own. */
export const commonSinkSettings = z.looseObject({
  namespace: namespaceSchema.describe('The table to write to.'),
  mode: choice(['upsert', 'append'], {
    revision: 'upsert',
    idempotent: 'upsert',
    iud: 'upsert',
    split_table_idu: 'upsert',
    event: 'append',
    insertonly: 'append',
    i: 'append',
  })
    .default('upsert')
    .describe('Keep the newest version of each key, or add every row.'),
  keys: list(z.string().min(1)).default([]).describe('The result fields that identify a row.'),
  keepUid: z.boolean().default(false).describe('Also write ums_uid_.'),
});

/** What any Kafka record has, whether a Flow made it or forwards it. */
export const producerSettings = z.object({
  compression: choice(['none', 'gzip', 'snappy', 'lz4'])
    .default('none')
    .describe('`none`, `gzip`, `snappy` or `lz4`.'),
  maxMessageBytes: z
    .int()
    .min(1000)
    .max(50_000_000)
    .default(1_000_000)
    .describe("The largest record, before compression. Keep it within the topic's `max.message.bytes`."),
});

/** The schema registry that a sink writes with, if its store has that setting. */
export function registryOf(sink: object): string | undefined {
  return 'registry' in sink && typeof sink.registry === 'string' ? sink.registry : undefined;
}
