import { requireInstance } from '../config/instance.ts';
import type { Connections } from '../connectors/connections.ts';
import type { Shape } from '../connectors/sink.ts';
import { asOutage, ConfigurationError, StalePlan } from '../errors.ts';
import { namespaceOf } from '../model/namespace.ts';
import type { Clock } from '../ports.ts';
import type { StepPorts } from '../steps/step.ts';
import { type Column, columnIndex } from '../values/types.ts';
import type { CompiledFlow } from './compiled-flow.ts';
import { deliverAppends, deliverUpserts, type Write } from './deliver.ts';
import { type Delivery, FlowBatch } from './flow-batch.ts';
import type { FlowPlan } from './flow-plan.ts';
import type { FlowChange } from './output.ts';
import { Transformation } from './transform.ts';

export interface FlowPorts extends StepPorts {
  readonly clock: Clock;
}

/** Takes one Flow's share of a batch to its sink. Whatever goes wrong becomes an outcome of its rows. */
export async function runFlow(
  flow: CompiledFlow,
  deliveries: readonly Delivery[],
  ports: FlowPorts,
): Promise<FlowBatch> {
  const batch = new FlowBatch(deliveries);
  const nowMs = ports.clock.now();
  const changeLists: FlowChange[][] = [];
  const wholeShapes: Shape[] = [];

  for (const [schema, rows] of batch.rowsBySchema) {
    const transform = async (): Promise<void> => {
      const plan = await flow.plan(schema, ports);
      const changes = await new Transformation(flow.definition.flow, plan, schema, batch, nowMs).run(rows);
      changeLists.push(changes);
      wholeShapes.push(...tableShape(plan, changes));
    };
    try {
      await transform().catch((error: unknown) => {
        if (!(error instanceof StalePlan)) throw error;
        flow.forget(schema);
        return transform();
      });
    } catch (error) {
      const outage = asOutage(error);
      for (const { origin } of rows) if (!batch.hasFailed(origin)) batch.fail(origin, outage);
    }
  }
  const deliver = flow.definition.flow.sink.mode === 'upsert' ? deliverUpserts : deliverAppends;
  await deliver(changeLists.flat(), sinkWriter(flow, unionOfColumns(wholeShapes), ports.connections), batch);
  return batch;
}

function sinkWriter(
  { definition, time }: CompiledFlow,
  allColumns: readonly Column[],
  connections: Connections,
): Write {
  const { sink } = definition.flow;
  const namespace = namespaceOf(sink.namespace);
  const target = { namespace, mode: sink.mode, settings: sink, time };
  return async (shape, changes) => {
    const instance = requireInstance(definition.instances, namespace);
    return connections.use(instance, namespace.database, (store) =>
      store.sink(target).write({ shape, changes, allColumns }),
    );
  };
}

/** The shape of whole rows, unless all that came was deletes whose schema lists nothing but the key. */
function tableShape({ wholeRows, keysOnly }: FlowPlan, changes: readonly FlowChange[]): Shape[] {
  const isBare = keysOnly?.otherColumns.length === 0 && changes.every(({ shape }) => shape.keyOnly);
  return isBare || wholeRows instanceof ConfigurationError ? [] : [wholeRows.output.shape];
}

function unionOfColumns(shapes: readonly Shape[]): Column[] {
  const columns = shapes.flatMap((shape) => shape.columns);
  return columns.filter(({ name }, index) => columnIndex(columns, name) === index);
}
