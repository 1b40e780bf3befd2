import { ConfigurationError } from '../../core/errors.ts';
import { commonNamespace, namespaceOf, WILDCARD } from '../../core/namespace.ts';
import { matchesPattern, mayOverlap } from '../../core/pattern.ts';
import { ums } from '../../formats/ums/format.ts';
import {
  type AnyDefinition,
  type AnyFlow,
  allSteps,
  type Flow,
  type FlowDefinition,
  isMirror,
  namespacesRead,
  runnable,
  sourcesWithOrigin,
} from '../../spec/flow.ts';
import { findInstance, findRegistry, type Instance, requireInstance } from '../../spec/instance.ts';
import { sinkIdentity } from '../../spec/job.ts';
import type { Manifest } from '../../spec/manifest.ts';
import { registryOf } from '../../spec/sink.ts';
import { type Source, topicOf } from '../../spec/source.ts';
import { storeOf } from '../../spec/step.ts';
import { udfsNamedIn } from '../../spec/udf.ts';
import { isSameDatabase, stateOf } from '../../spec/view.ts';
import { findConnector } from '../../stores/registry.ts';
import { sourceFor, sourcesUnder, withInheritedTopic } from './sources.ts';

/** The Flows that are to run. */
export function defineFlows(manifest: Manifest): AnyDefinition[] {
  return manifest.flows.filter(({ stopped }) => !stopped).map((flow) => defineAnyFlow(manifest, flow));
}

export function defineAnyFlow(manifest: Manifest, flow: AnyFlow): AnyDefinition {
  if (flow.kind !== 'backup') return defineFlow(manifest, runnable(flow));
  const source = sourceFor(manifest, flow.source);
  const topic = topicOf(source);
  const within = manifest.sources
    .map((own) => withInheritedTopic(manifest, own))
    .filter((own) => own.format !== ums.name && (!topic || mayOverlap(topic, topicOf(own) ?? '')));
  const covers = sourcesUnder(manifest, source).filter((own) => {
    const other = topicOf(own);
    // On its own topic, a backup without a format takes whatever comes.
    return other !== undefined && !(source.format === ums.name && matchesPattern(topic ?? '', other));
  });
  const instances = registriesOf(
    manifest,
    [source, ...within, ...covers].map(({ registry }) => registry),
  );
  return {
    project: manifest.project,
    flow,
    source,
    ...(within.length > 0 && { within }),
    ...(covers.length > 0 && { covers }),
    ...(instances.length > 0 && { instances }),
    ...masksOver(manifest, [source, ...covers]),
  };
}

export function defineFlow(manifest: Manifest, flow: Flow): FlowDefinition {
  const steps = allSteps(flow).map(({ step }) => step);
  const stores = [
    namespaceOf(flow.sink.namespace),
    ...(flow.view ? [stateOf(flow.view, flow.sink) ?? []].flat() : []),
    ...steps.flatMap(({ lookup }) => (lookup ? storeOf(lookup) : [])),
  ];
  const instances = stores.flatMap(
    (store) =>
      findInstance(manifest.instances, store) ??
      findConnector(store.system)?.implicitInstance?.(store.instance) ??
      [],
  );
  const source = sourceFor(manifest, flow.source);
  const covers = isMirror(flow)
    ? sourcesUnder(manifest, source)
    : namespacesRead(flow)
        .slice(1)
        .map((own) => sourceFor(manifest, own));
  const registries = [...[source, ...covers].map(({ registry }) => registry), registryOf(flow.sink)];
  return {
    project: manifest.project,
    flow,
    source,
    instances: [...new Set(instances), ...registriesOf(manifest, registries)],
    udfs: udfsNamedIn(
      steps.map(({ sql }) => sql ?? ''),
      manifest.udfs,
    ),
    ...(covers.length > 0 && { covers }),
    ...masksOver(manifest, [source, ...covers]),
    ...(isMirror(flow) && viewTablesBeside(manifest, flow)),
  };
}

/** A mirror's tables are not known until their records come, so only then can it tell that one is a view's. */
function viewTablesBeside({ flows }: Manifest, mirror: Flow): Pick<FlowDefinition, 'viewTables'> {
  const viewTables = flows.flatMap((own) => {
    if (own.kind !== 'view' || own.sink.mode !== 'upsert') return [];
    return isSameDatabase(namespaceOf(own.sink.namespace), namespaceOf(mirror.sink.namespace))
      ? sinkIdentity(own.sink)
      : [];
  });
  return viewTables.length > 0 ? { viewTables } : {};
}

/** @throws ConfigurationError if none of its sources has an origin, or if an origin's instance is missing. */
export function withOrigins({ instances }: Manifest, definition: FlowDefinition): FlowDefinition {
  const origins = sourcesWithOrigin(definition).map(({ origin }) =>
    requireInstance(instances, namespaceOf(origin)),
  );
  if (origins.length === 0)
    throw new ConfigurationError(
      `The source ${definition.flow.source} has no "origin". Name its table, as in origin: postgresql.oltp.shop.orders`,
    );
  return { ...definition, readsOrigin: true, instances: [...new Set([...definition.instances, ...origins])] };
}

function registriesOf({ instances }: Manifest, names: readonly (string | undefined)[]): Instance[] {
  return [...new Set(names.flatMap((name) => findRegistry(instances, name) ?? []))];
}

/** A mask holds for every Flow of the project, whatever source that reads the masked records by. */
function masksOver(manifest: Manifest, read: readonly Source[]): Pick<FlowDefinition, 'masked'> {
  const mayShareRecords = (left: Source, right: Source): boolean =>
    commonNamespace(namespaceOf(left.namespace), namespaceOf(right.namespace)) !== undefined ||
    mayOverlap(topicOf(left) ?? WILDCARD, topicOf(right) ?? WILDCARD);
  const masked = manifest.sources
    .filter(({ mask }) => mask)
    .map(({ namespace }) => sourceFor(manifest, namespace))
    .filter((own) => read.some((source) => mayShareRecords(own, source)));
  return masked.length > 0 ? { masked } : {};
}
