import { Budget } from '../../core/budget.ts';
import type { Schema } from '../../core/changes/change.ts';
import { at, getOrCreate, groupBy } from '../../core/collections.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { identityOf } from '../../core/record.ts';
import { sourcesOf } from '../../core/row.ts';
import { compileFlow, sharesToLookAt } from '../../engine/compile-flow.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import type { Delivery } from '../../engine/flow-batch.ts';
import { FlowBatch } from '../../engine/flow-batch.ts';
import type { FlowChange } from '../../engine/output.ts';
import { dispatchBatch } from '../../engine/route/dispatch.ts';
import { FlowIndex } from '../../engine/route/flow-index.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { transformBatch } from '../../engine/run-flow.ts';
import { withTruncates } from '../../engine/write/truncates.ts';
import type { FlowDefinition } from '../../spec/flow.ts';

/** One row of a record, or the whole record if it has no rows that can be read. */
export interface RowAt {
  readonly record: KafkaRecord;
  readonly row: number;
}

/** What a Flow's steps make of one source row. */
export interface RowResult extends RowAt {
  /** The Flow itself, or that of a mirror's table or a view's input. */
  readonly flow: CompiledFlow;
  readonly schema: Schema | undefined;
  readonly changes: readonly FlowChange[];
  /** If the steps reject it: the deletes of the sink's rows that it would otherwise have been. */
  readonly rejections: readonly FlowChange[];
  readonly outcome: 'passed' | 'filtered' | 'skipped' | 'failed';
  readonly reason?: string;
}

const STEPS_MS = 10_000;

/** Takes some rows through a Flow's steps, erased ones too, and writes nothing. A row that it does not read has no result. */
export async function resultsOf(
  whole: CompiledFlow,
  rows: readonly RowAt[],
  ports: PipelinePorts,
): Promise<RowResult[]> {
  const wanted = groupBy(rows, ({ record }) => identityOf(record));
  const records = [...wanted.values()].map((own) => at(own, 0).record);
  const routing = await dispatchBatch(records, new FlowIndex([whole]), {
    ...ports,
    isReadOnly: true,
    showsErased: true,
  });
  const deliveries = (routing.deliveries.get(whole) ?? []).map((delivery) => ({
    ...delivery,
    only: wanted.get(identityOf(delivery.record))?.map(({ row }) => row),
  }));
  const results: RowResult[] = [];
  for (const [flow, own] of await sharesToLookAt(whole, deliveries, ports))
    results.push(...(await run(flow, withTruncates(flow, own, 'written'), ports)));
  return results;
}

async function run(
  flow: CompiledFlow,
  deliveries: readonly Delivery[],
  ports: PipelinePorts,
): Promise<RowResult[]> {
  const [batch, rejections]: [FlowBatch, FlowChange[]] = [new FlowBatch(deliveries), []];
  if (flow.parksAll) batch.parkOpenRows(flow.parksAll);
  const onRejected = (deletion: FlowChange): unknown => rejections.push(deletion);
  const { changes } = await transformBatch(flow, batch, ports, {
    nowMs: ports.clock.now(),
    budget: new Budget(STEPS_MS),
    onRejected,
  });
  const [passed, rejected] = [bySource(changes), bySource(rejections)];
  return batch.outcomes().map(({ outcome, failure }, source) => {
    const { record, content } = batch.deliveryOf(source);
    const own = passed.get(source) ?? [];
    return {
      record,
      row: batch.positionOf(source).row,
      flow,
      schema: typeof content === 'object' && 'columns' in content ? content.columns : undefined,
      changes: own,
      rejections: rejected.get(source) ?? [],
      outcome: failure ? 'failed' : outcome === 'filtered' || outcome === 'skipped' ? outcome : 'passed',
      reason: failure?.message,
    };
  });
}

function bySource(changes: readonly FlowChange[]): Map<number, FlowChange[]> {
  const grouped = new Map<number, FlowChange[]>();
  for (const change of changes)
    for (const source of sourcesOf(change.origin))
      getOrCreate(grouped, source, (): FlowChange[] => []).push(change);
  return grouped;
}

/** Paused or stopped, a Flow still has its table. */
export function compileToLookAt(definition: FlowDefinition): CompiledFlow {
  return compileFlow({ ...definition, flow: { ...definition.flow, paused: false } }, 'search');
}
