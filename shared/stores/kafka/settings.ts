import * as z from 'zod';
import { outputSchema } from '../../formats/json/schema.ts';
import { choice, nameSchema } from '../../spec/fields.ts';
import { producerSettings } from '../../spec/sink.ts';
import { topicSchema } from '../../spec/source.ts';

export const sinkSettings = z.object({
  format: choice(['ums', 'json', 'avro'], { flattenjson: 'json' })
    .optional()
    .describe('`ums`, or `json` or `avro` for one message per row. It is `ums` unless there is a `schema`.'),
  registry: nameSchema.optional().describe('For Avro, the instance in which it registers its schema.'),
  schema: outputSchema
    .optional()
    .describe('Arranges the columns as a nested document. System fields appear only if it lists them.'),
  preserveSystemField: z
    .boolean()
    .default(false)
    .describe(
      'Flat JSON also gets the system fields, `namespace` and `protocol`. Without them a delete looks like an insert.',
    ),
  batchSize: z.int().min(1).max(10_000).default(50).describe('The most rows in one UMS message.'),
  protocol: choice(['data_increment_data', 'data_initial_data', 'data_batch_data'], {
    increment: 'data_increment_data',
    initial: 'data_initial_data',
    backfill: 'data_batch_data',
  })
    .optional()
    .describe(
      'The protocol of the messages: `increment`, `initial` or `backfill`. The default is `backfill` in a Job or when `topic` is set, and `increment` otherwise.',
    ),
  topic: topicSchema.optional().describe('The topic, if it is not part 3 of the namespace.'),
  ...producerSettings.shape,
});

export type ProducerSettings = z.output<typeof producerSettings>;
export type KafkaSettings = z.output<typeof sinkSettings>;
