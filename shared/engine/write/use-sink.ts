import type { Caution } from '../../core/changes/cautions.ts';
import { namespaceOf } from '../../core/namespace.ts';
import { requireInstance, requireRegistry } from '../../spec/instance.ts';
import { renamesOf } from '../../spec/renames.ts';
import { registryOf } from '../../spec/sink.ts';
import { originTableOf } from '../../spec/source.ts';
import type { Sink } from '../../stores/sink.ts';
import type { CompiledFlow } from '../compiled-flow.ts';
import { registerWith } from '../schemas/register.ts';
import type { StepPorts } from '../steps/step.ts';

interface SinkOptions {
  readonly repair?: boolean;
  readonly isBackfill?: boolean;
  readonly caution?: (caution: Caution) => void;
}

export type WithSink = <Result>(work: (sink: Sink) => Promise<Result>) => Promise<Result>;

/** @throws Outage, whatever went wrong. */
export async function useSink<Result>(
  { definition, time }: CompiledFlow,
  { connections }: StepPorts,
  { repair = false, isBackfill, caution }: SinkOptions,
  work: (sink: Sink, overwritingEqual: () => Sink) => Promise<Result>,
): Promise<Result> {
  const { name, sink } = definition.flow;
  const namespace = namespaceOf(sink.namespace);
  const registry = registryOf(sink);
  const target = {
    namespace,
    mode: sink.mode,
    settings: sink,
    time,
    overwritesEqual: repair,
    isBackfill,
    renames: renamesOf(definition.source.renames, originTableOf(definition.source)),
    caution,
    register:
      registry === undefined
        ? undefined
        : registerWith(requireRegistry(definition.instances, registry), connections),
    writer: `${definition.project}/${name}`,
  };
  return connections.use(requireInstance(definition.instances, namespace), namespace.database, (store) =>
    work(store.sink(target), () => store.sink({ ...target, overwritesEqual: true })),
  );
}
