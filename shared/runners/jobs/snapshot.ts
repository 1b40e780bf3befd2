import { inOrder, type Rival, sourceChange } from '../../core/changes/newest.ts';
import { type SourceState, stillShowing } from '../../core/changes/partial-rows.ts';
import { at, getOrCreate, groupBy } from '../../core/collections.ts';
import { ID_FIELD, OPERATION_FIELD } from '../../core/row.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import { columnIndex, type Value } from '../../core/values/types.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { type Counts, zeroCounts } from '../../engine/counts.ts';
import type { DecodedMessage } from '../../formats/decoded.ts';
import type { KeyedDelivery } from './buckets.ts';

interface State extends Rival, SourceState {
  readonly delivery: KeyedDelivery;
  readonly position: number;
}

/** The rows that make up each key's last state, unless that is a delete, and the counts of those that are left out. */
export async function lastLiveRows(
  slice: AsyncIterable<KeyedDelivery[]>,
  timeZone: TimeZone,
): Promise<{ deliveries: KeyedDelivery[]; leftOut: Map<CompiledFlow, Counts> }> {
  const byKey = new Map<string, State[]>();
  for await (const deliveries of slice)
    for (const delivery of deliveries)
      for (const position of delivery.only)
        getOrCreate(byKey, at(delivery.keys, position), (): State[] => []).push(
          stateOf(delivery, position, timeZone),
        );

  const leftOut = new Map<CompiledFlow, Counts>();
  const showing: State[] = [];
  for (const states of byKey.values()) {
    const needed = stillShowing(inOrder(states));
    for (const state of needed) showing.push(state);
    const deleted = needed.length === 0 ? 1 : 0;
    const counts = getOrCreate(leftOut, at(states, 0).delivery.flow, zeroCounts);
    counts.read += states.length - needed.length;
    counts.filtered += deleted;
    counts.stale += states.length - needed.length - deleted;
  }
  const deliveries = [...groupBy(showing, ({ delivery }) => delivery)].map(([delivery, own]) => ({
    ...delivery,
    only: own.map(({ position }) => position).sort((left, right) => left - right),
  }));
  return { deliveries, leftOut };
}

function stateOf(delivery: KeyedDelivery, position: number, timeZone: TimeZone): State {
  const message = delivery.content as DecodedMessage;
  const { columns: schema } = message;
  const values = at(message.rows, position) as Value[];
  return {
    delivery,
    position,
    schema,
    version: (values[columnIndex(schema, ID_FIELD)] ?? 0n) as bigint,
    // Within one message, the rows stay in their order.
    origin: delivery.record.offset,
    challenger: sourceChange(message.order, values, delivery.record, timeZone),
    isLogged: message.order !== undefined,
    isDelete: values[columnIndex(schema, OPERATION_FIELD)] === 'd',
  };
}
