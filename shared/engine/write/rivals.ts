import { type Rival, type SourceChange, sourceChange } from '../../core/changes/newest.ts';
import { ID_FIELD, TIME_FIELD } from '../../core/row.ts';
import { columnIndex } from '../../core/values/types.ts';
import type { CompiledFlow } from '../compiled-flow.ts';
import type { FlowBatch } from '../flow-batch.ts';
import type { FlowChange } from '../output.ts';

export function rivalOf(change: FlowChange, batch: FlowBatch, flow: CompiledFlow): Rival {
  return { version: change.version, origin: change.origin, challenger: challengerOf(change, batch, flow) };
}

/** Undefined if a step has made the change of several rows, or has given it an id of its own. */
export function challengerOf(
  change: FlowChange,
  batch: FlowBatch,
  flow: CompiledFlow,
): SourceChange | undefined {
  if (!keepsVersion(change, batch)) return undefined;
  const { message, values, record } = batch.sourceRow(change.origin as number);
  const source = sourceChange(message.order, values, record, flow.time.timeZone);
  if (!source) return undefined;
  const { version, leavesKey } = change;
  return {
    ...source,
    version,
    isDelete: change.operation === 'd',
    timeMs: keepsSystemFields(change, batch) && flow.updatesEventTime ? source.timeMs : undefined,
    order: leavesKey ? { ...source.order, leavesKey } : source.order,
  };
}

function keepsVersion({ origin, version, leavesKey }: FlowChange, batch: FlowBatch): boolean {
  if (typeof origin !== 'number' || !batch.orderOf(origin)) return false;
  const { values, previous } = batch.sourceRow(origin);
  return version === (leavesKey ? previous?.get(ID_FIELD) : values[0]);
}

/** Whether it has the id and the event time that a format of changes gave its one source row. */
export function keepsSystemFields(change: FlowChange, batch: FlowBatch): boolean {
  const time = change.values[columnIndex(change.shape.columns, TIME_FIELD)];
  return keepsVersion(change, batch) && time === batch.sourceRow(change.origin as number).values[1];
}
