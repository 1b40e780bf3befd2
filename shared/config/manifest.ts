import * as z from 'zod';
import { findConnector } from '../connectors/registry.ts';
import { ConfigurationError } from '../errors.ts';
import { formatNamespace, matchesNamespace, namespaceOf, WILDCARD } from '../model/namespace.ts';
import { createStep } from '../steps/create-step.ts';
import { suggestion } from '../suggest.ts';
import { nameSchema, settings } from './fields.ts';
import { type Flow, type FlowDefinition, flowSchema } from './flow.ts';
import { findInstance, instanceSchema } from './instance.ts';
import { type Source, sourceSchema } from './source.ts';

export const manifestSchema = settings({
  project: nameSchema,
  instances: z.array(instanceSchema).default([]),
  sources: z.array(sourceSchema).default([]),
  flows: z.array(flowSchema).default([]),
});

export type Manifest = z.output<typeof manifestSchema>;

export interface Problem {
  readonly path: readonly PropertyKey[];
  readonly message: string;
}

/** What is wrong between the parts of a manifest whose parts are each well formed. */
export async function manifestProblems(manifest: Manifest): Promise<Problem[]> {
  const problems = [
    ...repeats('instances', manifest.instances, ({ system, name }) => `${system}.${name}`),
    ...repeats('sources', manifest.sources, ({ namespace }) => formatNamespace(namespaceOf(namespace))),
    ...repeats('flows', manifest.flows, ({ name }) => name),
  ];
  const check = async (path: PropertyKey[], attempt: () => unknown): Promise<void> => {
    try {
      await attempt();
    } catch (error) {
      if (!(error instanceof ConfigurationError)) throw error;
      problems.push({ path, message: error.message });
    }
  };
  for (const [index, instance] of manifest.instances.entries()) {
    await check(['instances', index, 'url'], () => findConnector(instance.system)?.checkInstance(instance));
  }
  for (const [index, flow] of manifest.flows.entries()) {
    await check(['flows', index, 'sink', 'namespace'], () => requireInstance(manifest, flow.sink.namespace));
    for (const [stepIndex, step] of flow.steps.entries()) {
      await check(['flows', index, 'steps', stepIndex], () => createStep(step, defineFlow(manifest, flow)));
    }
  }
  return problems;
}

export function defineFlow(manifest: Manifest, flow: Flow): FlowDefinition {
  const instance = findInstance(manifest.instances, namespaceOf(flow.sink.namespace));
  return {
    project: manifest.project,
    flow,
    source: sourceFor(manifest, flow.source),
    instances: instance ? [instance] : [],
  };
}

/** The most specific declared source that covers a namespace; without one, plain UMS. */
function sourceFor(manifest: Manifest, namespace: string): Source {
  const wanted = namespaceOf(namespace);
  const anyVersion = { version: WILDCARD, dbPartition: WILDCARD, tablePartition: WILDCARD };
  const covers = (source: Source): boolean => matchesNamespace(namespaceOf(source.namespace), wanted);
  const coversTable = (source: Source): boolean =>
    matchesNamespace({ ...namespaceOf(source.namespace), ...anyVersion }, wanted);
  const wildcards = (source: Source): number =>
    Object.values(namespaceOf(source.namespace)).filter((part) => part === WILDCARD).length;

  const sources = manifest.sources.toSorted((left, right) => wildcards(left) - wildcards(right));
  const declared = sources.find(covers) ?? sources.find(coversTable);
  return sourceSchema.parse({ ...declared, namespace });
}

function requireInstance(manifest: Manifest, namespace: string): void {
  const wanted = namespaceOf(namespace);
  if (findInstance(manifest.instances, wanted)) return;
  const names = manifest.instances.filter(({ system }) => system === wanted.system).map(({ name }) => name);
  throw new ConfigurationError(
    `No ${wanted.system} instance is named "${wanted.instance}". Add it to "instances".${suggestion(wanted.instance, names)}`,
  );
}

function repeats<Item>(section: string, items: readonly Item[], nameOf: (item: Item) => string): Problem[] {
  const seen = new Set<string>();
  return items.flatMap((item, index) => {
    const name = nameOf(item).toLowerCase();
    const isRepeat = seen.has(name);
    seen.add(name);
    return isRepeat ? [{ path: [section, index], message: `"${nameOf(item)}" is declared twice.` }] : [];
  });
}
