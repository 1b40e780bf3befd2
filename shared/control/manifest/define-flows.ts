import { namespaceOf } from '../../core/namespace.ts';
import { ums } from '../../formats/ums/format.ts';
import {
  type AnyDefinition,
  type AnyFlow,
  type Flow,
  type FlowDefinition,
  runnable,
} from '../../spec/flow.ts';
import { findInstance, findRegistry, type Instance } from '../../spec/instance.ts';
import { declaredSource, type Manifest } from '../../spec/manifest.ts';
import { registryOf } from '../../spec/sink.ts';
import { type Source, topicOf } from '../../spec/source.ts';
import { storeOf } from '../../spec/step.ts';
import { udfsNamedIn } from '../../spec/udf.ts';
import { findConnector } from '../../stores/registry.ts';
import { sourceSchema } from './source-schema.ts';

/** The Flows that are to run. */
export function defineFlows(manifest: Manifest): AnyDefinition[] {
  return manifest.flows.filter(({ stopped }) => !stopped).map((flow) => defineAnyFlow(manifest, flow));
}

export function defineAnyFlow(manifest: Manifest, flow: AnyFlow): AnyDefinition {
  if (flow.kind !== 'backup') return defineFlow(manifest, runnable(flow));
  const source = sourceFor(manifest, flow.source);
  const topic = topicOf(source)?.toLowerCase();
  const within = manifest.sources.filter(
    (own) => own.format !== ums.name && (!topic || topicOf(own)?.toLowerCase() === topic),
  );
  const instances = registriesOf(
    manifest,
    [source, ...within].map(({ registry }) => registry),
  );
  return {
    project: manifest.project,
    flow,
    source,
    ...(within.length > 0 && { within }),
    ...(instances.length > 0 && { instances }),
  };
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
  const source = sourceFor(manifest, flow.source);
  return {
    project: manifest.project,
    flow,
    source,
    instances: [...new Set(instances), ...registriesOf(manifest, [source.registry, registryOf(flow.sink)])],
    udfs: udfsNamedIn(
      flow.steps.map(({ sql }) => sql ?? ''),
      manifest.udfs,
    ),
  };
}

function registriesOf({ instances }: Manifest, names: readonly (string | undefined)[]): Instance[] {
  return [...new Set(names.flatMap((name) => findRegistry(instances, name) ?? []))];
}

/** Without a declared source, a namespace is plain UMS. */
function sourceFor(manifest: Manifest, namespace: string): Source {
  const declared = declaredSource(manifest, namespace);
  return declared ? { ...declared, namespace } : sourceSchema.parse({ namespace });
}
