import * as z from 'zod';
import { isObject } from '../../core/values/json.ts';
import { nameSchema, settings } from '../../spec/fields.ts';
import { backupFlowSchema, flowSettings, routingFlowSchema, viewFlowSchema } from '../../spec/flow.ts';
import { instanceSchema } from '../../spec/instance.ts';
import { jobSettings } from '../../spec/job.ts';
import { mirrorsInto } from '../../spec/mirror.ts';
import { udfSchema } from '../../spec/udf.ts';
import { sinkSchema } from './sink-schema.ts';
import { sourceSchema } from './source-schema.ts';

/** The manifest's schemas, with the settings that each store and format adds. */

export const flowSchema = flowSettings
  .extend({ sink: sinkSchema })
  .refine((flow) => flow.onFiltered === 'drop' || flow.sink.mode === 'upsert', {
    path: ['onFiltered'],
    error: 'Only an upsert can delete a row. Use onFiltered: drop, or mode: upsert.',
  })
  .refine((flow) => !flow.tables || mirrorsInto(flow.sink), {
    path: ['tables'],
    error: 'Only a mirror has "tables". Make part 4 of the sink\'s namespace "*".',
  })
  .refine((flow) => flow.name !== 'job' || !mirrorsInto(flow.sink), {
    path: ['name'],
    error: "A mirror's tables are kept as NAME.TABLE, and Jobs as job.NAME. Give it another name.",
  });

const viewSchema = viewFlowSchema
  .extend({ sink: sinkSchema })
  .refine(({ sink, alert }) => alert || sink.mode === 'upsert', {
    path: ['sink', 'mode'],
    error:
      "A view's rows change, so its sink has to be an upsert. Set mode: upsert and its keys, or append each key once with alert: { after: 1 minute }.",
  })
  .refine(({ sink, alert }) => !alert || sink.mode === 'append', {
    path: ['sink', 'mode'],
    error: 'An alert is appended. Set mode: append.',
  })
  .refine(({ sink, alert }) => !alert || sink.keys.length > 0, {
    path: ['sink', 'keys'],
    error: 'An alert is sent once for each key. List the columns that identify one.',
  })
  .refine(
    ({ inputs, onTruncate, onSnapshot }) =>
      !Object.values(inputs).some(({ history }) => history) ||
      (onTruncate !== 'delete' && onSnapshot !== 'replace'),
    {
      path: ['inputs'],
      error:
        'onTruncate: delete and onSnapshot: replace would erase the versions of an input with history. Leave them out.',
    },
  )
  .refine(({ sink }) => !mirrorsInto(sink), {
    path: ['sink', 'namespace'],
    error: 'A view has one table, so part 4 cannot be "*".',
  })
  .refine(({ name }) => name !== 'job', {
    path: ['name'],
    error: "A view's inputs are kept as NAME.INPUT, and Jobs as job.NAME. Give it another name.",
  });

const KINDS = new Map([
  ['default', 'default'],
  ['backup', 'backup'],
  ['hdfslog', 'backup'],
  ['routing', 'routing'],
  ['view', 'view'],
]);

export const anyFlowSchema = z.preprocess(
  (flow) =>
    isObject(flow)
      ? {
          ...flow,
          ...(flow.alert !== undefined &&
            isObject(flow.sink) && { sink: { mode: 'append', keepUid: true, ...flow.sink } }),
          kind: KINDS.get(String(flow.kind ?? (flow.inputs ? 'view' : 'default')).toLowerCase()) ?? flow.kind,
        }
      : flow,
  z.discriminatedUnion('kind', [flowSchema, backupFlowSchema, routingFlowSchema, viewSchema], {
    error: ({ input }) =>
      isObject(input)
        ? 'Use one of: default, backup, routing, view.'
        : 'A Flow is an object with "name", "source" and "sink".',
  }),
);

export const jobSchema = jobSettings
  .extend({ sink: sinkSchema.optional() })
  .refine(
    ({ flow, source, sink }) => flow || (source && sink),
    'Name a "flow", or give a "source" and a "sink".',
  )
  .refine(({ verify, repair, snapshot }) => !(verify && (repair || snapshot)), {
    path: ['verify'],
    error: 'A verify Job writes nothing, so it cannot also repair or take a snapshot.',
  })
  .refine(({ schedule, from, to }) => !schedule || (!from && !to), {
    path: ['schedule'],
    error: 'The window sets the range of a scheduled Job. Leave out "from" and "to".',
  })
  .refine(({ schedule, read }) => !schedule || schedule.window || read === 'origin', {
    path: ['schedule', 'window'],
    error: 'A scheduled Job needs a window, such as "yesterday" or "last 24 hours".',
  })
  .refine(
    ({ read, from, to, versions, snapshot, schedule }) =>
      read !== 'origin' || !(from || to || versions || snapshot || schedule?.window),
    {
      path: ['read'],
      error:
        'The origin has only the present state of each row. Leave out "from", "to", "versions", "snapshot" and the window.',
    },
  );

export const manifestSchema = settings({
  project: nameSchema,
  instances: z.array(instanceSchema).default([]),
  sources: z.array(sourceSchema).default([]),
  udfs: z.array(udfSchema).default([]),
  extensions: z
    .record(nameSchema, z.string())
    .default({})
    .describe('For local runs, the file of each extension.'),
  flows: z.array(anyFlowSchema).default([]),
  jobs: z.array(jobSchema).default([]),
});
