import type { Change, Shape } from '../../core/changes/change.ts';
import { keyColumnsOf, keyDelete, keyShape } from '../../core/changes/key-shape.ts';
import { asOutage, ConfigurationError } from '../../core/errors.ts';
import { namespaceOf } from '../../core/namespace.ts';
import { pick } from '../../core/row.ts';
import { requireInstance, requireRegistry } from '../../spec/instance.ts';
import { renamesOf } from '../../spec/renames.ts';
import { registryOf } from '../../spec/sink.ts';
import { originTableOf } from '../../spec/source.ts';
import type { CompareOptions, Comparison, Sink, SinkTarget } from '../../stores/sink.ts';
import type { CompiledFlow } from '../compiled-flow.ts';
import type { FlowPorts, SinkOptions } from '../flow-ports.ts';
import { registerWith } from '../schemas/register.ts';
import type { StepPorts } from '../steps/step.ts';

export type WithSink = <Result>(work: (sink: Sink) => Promise<Result>) => Promise<Result>;

/** @throws Outage, whatever went wrong. */
export async function useSink<Result>(
  flow: CompiledFlow,
  ports: FlowPorts,
  options: SinkOptions,
  work: (sink: Sink, overwritingEqual: () => Sink) => Promise<Result>,
): Promise<Result> {
  const using = (open: (overwritesEqual: boolean) => Sink): Promise<Result> =>
    work(open(options.repair ?? false), () => open(true));
  if (flow.stateSink)
    return flow.stateSink
      .open(ports, options)
      .then(using)
      .catch((error: unknown) => Promise.reject(asOutage(error)));
  const target = targetOf(flow, ports, options);
  const instance = requireInstance(flow.definition.instances, target.namespace);
  return ports.connections.use(instance, target.namespace.database, (store) =>
    using((overwritesEqual) => store.sink({ ...target, overwritesEqual })),
  );
}

/** @throws Outage */
export function compareWithSink(
  flow: CompiledFlow,
  shape: Shape,
  changes: readonly Change[],
  ports: FlowPorts,
  { caution, ...options }: CompareOptions & Pick<SinkOptions, 'caution'>,
): Promise<Comparison[]> {
  return useSink(flow, ports, { caution }, (sink) => compareIn(sink, shape, changes, options));
}

/** A change that the store cannot take may still have an earlier row there, which is no extra one. */
export async function compareIn(
  sink: Sink,
  shape: Shape,
  changes: readonly Change[],
  options: CompareOptions,
): Promise<Comparison[]> {
  if (!sink.compare)
    throw new ConfigurationError("This sink's rows cannot be read back, so it cannot be verified.");
  const comparisons = await sink.compare(shape, changes, options);
  const refused = options.withPlace
    ? changes.filter((_, index) => comparisons[index]?.kind === 'unwritable')
    : [];
  if (refused.length === 0) return comparisons;
  const byKey = keyShape(keyColumnsOf(shape));
  const earlier = await sink.compare(
    byKey,
    refused.map(({ values }) => keyDelete(byKey, pick(values, shape.keys))),
    options,
  );
  return comparisons.map((own) =>
    own.kind === 'unwritable' ? { ...own, place: placeIn(earlier.shift()) } : own,
  );
}

export function placeIn(comparison: Comparison | undefined): string | undefined {
  return comparison?.kind === 'absent' ? undefined : comparison?.place;
}

export function targetOf(
  { definition, time }: CompiledFlow,
  { connections }: StepPorts,
  { isBackfill, caution }: SinkOptions,
): SinkTarget {
  const { name, sink, view } = definition.flow;
  const registry = registryOf(sink);
  return {
    namespace: namespaceOf(sink.namespace),
    mode: sink.mode,
    // A view's columns change with its query.
    settings: view && sink.createTable ? { evolve: true, ...sink } : sink,
    time,
    overwritesEqual: false,
    isBackfill,
    renames: view ? undefined : renamesOf(definition.source.renames, originTableOf(definition.source)),
    caution,
    register:
      registry === undefined
        ? undefined
        : registerWith(requireRegistry(definition.instances, registry), connections),
    writer: `${definition.project}/${name}`,
  };
}
