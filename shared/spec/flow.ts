import * as z from 'zod';
import { at } from '../core/collections.ts';
import { parseNamespace, WILDCARD } from '../core/namespace.ts';
import { DATA_KINDS } from '../core/protocol.ts';
import { choice, list, momentSchema, nameSchema, namespaceSchema, settings } from './fields.ts';
import type { Instance } from './instance.ts';
import { type FlowNames, type MirrorPart, mirrorsInto, tablesSchema } from './mirror.ts';
import { commonSinkSettings, producerSettings } from './sink.ts';
import { readsTopic, type Source, topicOf, topicSchema } from './source.ts';
import { type StepSettings, stepSchema } from './step.ts';
import type { Udf } from './udf.ts';
import { type ViewSettings, viewSettings } from './view.ts';

/** What every kind of Flow has. */
export const reading = {
  name: nameSchema,
  stream: nameSchema.default('main').describe('The Stream that runs it.'),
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
  stopped: z.boolean().default(false).describe('Keep the Flow, but do not run it. Its rows go unmatched.'),
};

/** What a Flow does with its rows. A Job can have these too. */
export const logic = {
  steps: z.array(stepSchema).max(50).default([]),
  resultFields: list(z.string().regex(/^[^:]+(:[^:]+)?$/, 'Write a result field as name, or as old:new.'))
    .default([])
    .describe('The columns to write, each as name or old:new. All of them, if empty.'),
  sink: commonSinkSettings,
  onFiltered: choice(['drop', 'delete'])
    .default('drop')
    .describe('Whether a row that the steps reject is dropped, or deletes its key from the sink.'),
};

const paused = z.boolean().default(false).describe('Park its rows until this is turned off again.');
const onOutage = choice(['park', 'block'])
  .default('park')
  .describe('Whether an outage parks the rows in S3, or holds up the whole Stream.');

export const flowSettings = settings({
  ...reading,
  kind: z.literal('default'),
  ...logic,
  paused,
  startFrom: momentSchema.optional().describe('An event time from which a Job fills in the history, once.'),
  onOutage,
  onSnapshot: choice(['merge', 'replace'])
    .optional()
    .describe('Whether the rows that a new Debezium snapshot lacks stay in the sink, or are deleted.'),
  onTruncate: choice(['deadLetter', 'delete', 'ignore'])
    .optional()
    .describe(
      "Whether a TRUNCATE of the source becomes a dead letter, deletes the sink's older rows, or is skipped.",
    ),
  tables: tablesSchema
    .optional()
    .describe('For a sink whose table is "*", what to do with particular tables.'),
});

export const viewFlowSchema = flowSettings
  .pick({
    name: true,
    stream: true,
    protocols: true,
    stopped: true,
    sink: true,
    paused: true,
    startFrom: true,
    onOutage: true,
    onSnapshot: true,
    onTruncate: true,
  })
  .extend({ kind: z.literal('view'), ...viewSettings });

export const backupFlowSchema = settings({ ...reading, kind: z.literal('backup') });

export const routingFlowSchema = settings({
  ...reading,
  kind: z.literal('routing'),
  sink: settings({
    namespace: namespaceSchema
      .refine(
        namesOneTopic,
        'A routing Flow writes to one topic. Write kafka.instance.topic.table; the table may be "*".',
      )
      .describe('The namespace that its messages get. A "*" in parts 4 to 7 keeps what each message has.'),
    ...producerSettings.shape,
  }),
  paused,
  onOutage,
});

function namesOneTopic(text: string): boolean {
  const namespace = parseNamespace(text);
  // A malformed namespace has been reported already.
  if (!namespace) return true;
  const { system, instance, database } = namespace;
  return system.toLowerCase() === 'kafka' && instance !== WILDCARD && topicSchema.safeParse(database).success;
}

type DefaultFlow = z.output<typeof flowSettings>;
type RoutingFlow = z.output<typeof routingFlowSchema>;
type BackupFlow = z.output<typeof backupFlowSchema>;
export type ViewFlow = z.output<typeof viewFlowSchema>;
export type AnyFlow = DefaultFlow | BackupFlow | RoutingFlow | ViewFlow;

/** A Flow with a sink, as the pipeline runs it. */
export type Flow = Omit<DefaultFlow, 'kind'> & {
  readonly kind: 'default' | 'routing' | 'view';
  readonly view?: ViewSettings;
};

/** To parking, grants and status, a routing Flow is an append without steps, and a view reads its first input. */
export function runnable(flow: DefaultFlow | RoutingFlow | ViewFlow): Flow {
  if (flow.kind === 'default') return flow;
  if (flow.kind === 'view') {
    const { inputs, sql, state, retain, alert, ...common } = flow;
    return {
      ...common,
      source: at(namespacesRead(flow), 0),
      steps: [],
      resultFields: [],
      onFiltered: 'drop',
      view: { inputs, sql, state, retain, alert },
    };
  }
  const sink = { ...flow.sink, mode: 'append' as const, keys: [], keepUid: false };
  return { ...flow, steps: [], resultFields: [], onFiltered: 'drop', sink };
}

/** Its source, or those of a view's inputs. */
export function namespacesRead(flow: AnyFlow | Flow): string[] {
  const inputs = 'inputs' in flow ? flow.inputs : 'view' in flow ? flow.view?.inputs : undefined;
  return inputs ? Object.values(inputs).map(({ source }) => source) : 'source' in flow ? [flow.source] : [];
}

/** A Flow's change of Stream. Until it ends, the Flow is published on both, each time under that Stream's name. */
export interface Move {
  readonly id: string;
  readonly from: string;
  readonly to: string;
  readonly startedMs: number;
}

/** A Flow with everything that it refers to, so that one immutable item is enough to run it. */
export interface FlowDefinition {
  readonly project: string;
  readonly flow: Flow;
  readonly source: Source;
  readonly instances: readonly Instance[];
  readonly udfs: readonly Udf[];
  /** For a mirror, the more specific sources under its own, the most specific first. For a view, its other inputs'. */
  readonly covers?: readonly Source[];
  /** For a mirror, the tables beside its own that views own, each as `sinkIdentity` gives it. */
  readonly viewTables?: readonly string[];
  /** It is no Flow of the manifest, but one table of a mirror, or one input of a view. */
  readonly part?: MirrorPart;
  /** The project's sources that have a mask, and whose records it may be given. */
  readonly masked?: readonly Source[];
  /** It is a Job's, which reads the origins of its sources. Their instances are then among its own. */
  readonly readsOrigin?: boolean;
  readonly move?: Move;
}

interface BackupDefinition {
  readonly project: string;
  readonly flow: BackupFlow;
  readonly source: Source;
  /** The project's other sources that are not UMS, whose records it may be given. */
  readonly within?: readonly Source[];
  /** The sources under its own whose records it would not otherwise be given. */
  readonly covers?: readonly Source[];
  /** The registries of those sources and of its own. */
  readonly instances?: readonly Instance[];
  readonly masked?: readonly Source[];
  readonly move?: Move;
}

export type AnyDefinition = FlowDefinition | BackupDefinition;

export function isBackup(definition: AnyDefinition): definition is BackupDefinition {
  return definition.flow.kind === 'backup';
}

export function isView(
  definition: AnyDefinition,
): definition is FlowDefinition & { readonly flow: { readonly view: ViewSettings } } {
  return definition.flow.kind === 'view';
}

export function isMirror(flow: AnyFlow | Flow): boolean {
  return flow.kind === 'default' && mirrorsInto(flow.sink);
}

/** It runs as one Flow for each of its tables or inputs. */
export function hasParts(flow: AnyFlow | Flow): boolean {
  return flow.kind === 'view' || isMirror(flow);
}

export function flowNames(definition: AnyDefinition): FlowNames {
  const { project, flow } = definition;
  const part = isBackup(definition) ? undefined : definition.part;
  return part ? { project, flow: part.mirror, table: part.table } : { project, flow: flow.name };
}

/** All that it reads, the most specific first. */
export function sourcesRead({ source, covers = [] }: AnyDefinition): Source[] {
  return [...covers, source];
}

/** Beside the topics of the sources under it, the one that a wildcard's namespace implies need not exist. */
export function isImplied(definition: AnyDefinition, source: Source): boolean {
  const isWildcard = source === definition.source && definition.flow.kind !== 'view';
  return isWildcard && source.topic === undefined && Boolean(definition.covers?.length);
}

/** Its topics and patterns of topics. */
export function topicsRead(definition: AnyDefinition): string[] {
  return [...new Set(sourcesRead(definition).flatMap((source) => topicOf(source) ?? []))];
}

export function hearsTopic(definition: AnyDefinition, topic: string): boolean {
  return sourcesRead(definition).some((source) => readsTopic(source, topic));
}

export function streamsHearing(definitions: readonly AnyDefinition[], topic: string): string[] {
  return [...new Set(definitions.flatMap((own) => (hearsTopic(own, topic) ? own.flow.stream : [])))];
}

/** Its own steps and those of its tables or inputs, each with its place in the Flow. */
export function allSteps({
  steps,
  tables,
  view,
}: Flow): { readonly step: StepSettings; readonly path: PropertyKey[] }[] {
  return [
    ...steps.map((step, index) => ({ step, path: ['steps', index] })),
    ...Object.entries(tables?.steps ?? {}).flatMap(([table, own]) =>
      own.map((step, index) => ({ step, path: ['tables', 'steps', table, index] })),
    ),
    ...Object.entries(view?.inputs ?? {}).flatMap(([input, own]) =>
      own.steps.map((step, index) => ({ step, path: ['inputs', input, 'steps', index] })),
    ),
    ...(view ? [{ step: { sql: view.sql }, path: ['sql'] }] : []),
  ];
}

/** With a failure destination, Lambda gives up after ten tries and moves on, so `block` could not keep order. */
export function destinationConflict(
  { flow }: AnyDefinition,
  streamsWithDestination: readonly string[],
): string | undefined {
  if (flow.kind === 'backup' || flow.onOutage !== 'block' || !streamsWithDestination.includes(flow.stream))
    return undefined;
  return `Flow "${flow.name}" has onOutage: block, but its Stream has a failure destination. Give up one of the two.`;
}

/** Those of its sources that have an origin, the most specific first. A mirror's own holds for those under it. */
export function sourcesWithOrigin(definition: FlowDefinition): (Source & { readonly origin: string })[] {
  const wide = definition.flow.view ? undefined : definition.source;
  return sourcesRead(definition).flatMap((source) => {
    const { origin, originSchema } = source.origin ? source : (wide ?? source);
    return origin ? { ...source, origin, originSchema: source.originSchema ?? originSchema } : [];
  });
}

/** Whether a step plainly computes `ums_id_` or `ums_ts_`. Other ways of doing so show only when rows come. */
export function setsSystemField(flow: Flow, field: 'id' | 'ts'): boolean {
  const assignment = new RegExp(`\\bas\\s+\`?ums_${field}_\\b`, 'i');
  return allSteps(flow).some(({ step: { sql = '' } }) => assignment.test(sql));
}
