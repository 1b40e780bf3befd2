import * as z from 'zod';
import { matchesNamespace, namespaceOf, WILDCARD } from '../core/namespace.ts';
import { findConnector } from '../stores/registry.ts';
import { nameSchema, settings } from './fields.ts';
import {
  type AnyDefinition,
  type AnyFlow,
  anyFlowSchema,
  type Flow,
  type FlowDefinition,
  runnable,
} from './flow.ts';
import { findInstance, instanceSchema } from './instance.ts';
import { jobSchema } from './job.ts';
import { type Source, sourceSchema, topicOf } from './source.ts';
import { storeOf } from './step.ts';
import { udfSchema, udfsNamedIn } from './udf.ts';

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

export type Manifest = z.output<typeof manifestSchema>;

/** The Flows that are to run. */
export function defineFlows(manifest: Manifest): AnyDefinition[] {
  return manifest.flows.filter(({ stopped }) => !stopped).map((flow) => defineAnyFlow(manifest, flow));
}

export function defineAnyFlow(manifest: Manifest, flow: AnyFlow): AnyDefinition {
  if (flow.kind !== 'backup') return defineFlow(manifest, runnable(flow));
  const source = sourceFor(manifest, flow.source);
  const topic = topicOf(source)?.toLowerCase();
  const within = manifest.sources.filter(
    (own) => own.format !== 'ums' && (!topic || topicOf(own)?.toLowerCase() === topic),
  );
  return { project: manifest.project, flow, source, ...(within.length > 0 && { within }) };
}

export function defineFlow(manifest: Manifest, flow: Flow): FlowDefinition {
  const stores = [
    namespaceOf(flow.sink.namespace),
    ...flow.steps.flatMap(({ lookup }) => (lookup ? storeOf(lookup) : [])),
  ];
  const instances = stores.flatMap(
    (store) =>
      findInstance(manifest.instances, store) ??
      findConnector(store.system)?.implicitInstance?.(store.instance) ??
      [],
  );
  return {
    project: manifest.project,
    flow,
    source: sourceFor(manifest, flow.source),
    instances: [...new Set(instances)],
    udfs: udfsNamedIn(
      flow.steps.map(({ sql }) => sql ?? ''),
      manifest.udfs,
    ),
  };
}

/** Without a declared source, a namespace is plain UMS. */
function sourceFor(manifest: Manifest, namespace: string): Source {
  const declared = declaredSource(manifest, namespace);
  return declared ? { ...declared, namespace } : sourceSchema.parse({ namespace });
}

/** The most specific one that covers a namespace. */
export function declaredSource(manifest: Manifest, namespace: string): Source | undefined {
  const wanted = namespaceOf(namespace);
  const anyVersion = { version: WILDCARD, dbPartition: WILDCARD, tablePartition: WILDCARD };
  const covers = (source: Source): boolean => matchesNamespace(namespaceOf(source.namespace), wanted);
  const coversTable = (source: Source): boolean =>
    matchesNamespace({ ...namespaceOf(source.namespace), ...anyVersion }, wanted);
  const wildcards = (source: Source): number =>
    Object.values(namespaceOf(source.namespace)).filter((part) => part === WILDCARD).length;

  const sources = manifest.sources.toSorted((left, right) => wildcards(left) - wildcards(right));
  return sources.find(covers) ?? sources.find(coversTable);
}
