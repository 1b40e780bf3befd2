import * as z from 'zod';
import { DATA_KINDS } from '../model/protocol.ts';
import { choice, list, nameSchema, namespaceSchema, settings } from './fields.ts';
import { instanceSchema } from './instance.ts';
import { sinkSchema } from './sink.ts';
import { sourceSchema } from './source.ts';
import { stepSchema } from './step.ts';
import { udfSchema } from './udf.ts';

export const flowSchema = settings({
  name: nameSchema,
  stream: nameSchema.default('main').describe('The Stream that runs it.'),
  kind: choice(['default']).default('default'),
  source: namespaceSchema.describe('The messages that it reads. "*" matches any value.'),
  protocols: list(
    choice(DATA_KINDS, {
      data_increment_data: 'increment',
      data_initial_data: 'initial',
      data_batch_data: 'backfill',
    }),
  )
    .refine((protocols) => protocols.length > 0, 'List at least one protocol.')
    .default([...DATA_KINDS])
    .describe('The kinds of data that it consumes.'),
  steps: z.array(stepSchema).max(50).default([]),
  resultFields: list(z.string().regex(/^[^:]+(:[^:]+)?$/, 'Write a result field as name, or as old:new.'))
    .default([])
    .describe('The columns to write, each as name or old:new. All of them, if empty.'),
  sink: sinkSchema,
  onFiltered: choice(['drop', 'delete'])
    .default('drop')
    .describe('Whether a row that the steps reject is dropped, or deletes its key from the sink.'),
  onOutage: choice(['park', 'block'])
    .default('park')
    .describe('Whether an outage parks the rows in S3, or holds up the whole Stream.'),
}).refine((flow) => flow.onFiltered === 'drop' || flow.sink.mode === 'upsert', {
  path: ['onFiltered'],
  error: 'Only an upsert can delete a row. Use onFiltered: drop, or mode: upsert.',
});

export type Flow = z.output<typeof flowSchema>;

/** A Flow with everything that it refers to, so that one immutable item is enough to run it. */
export const flowDefinitionSchema = z.object({
  project: nameSchema,
  flow: flowSchema,
  source: sourceSchema,
  instances: z.array(instanceSchema),
  udfs: z.array(udfSchema),
});

export type FlowDefinition = z.output<typeof flowDefinitionSchema>;
