import { at, getOrCreate, groupBy } from '../../core/collections.ts';
import { ID_FIELD, OPERATION_FIELD } from '../../core/row.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import { columnIndex, type Value } from '../../core/values/types.ts';
import { type Counts, zeroCounts } from '../../engine/counts.ts';
import type { Delivery } from '../../engine/flow-batch.ts';
import { inOrder, type Rival, sourceChange } from '../../engine/write/rivals.ts';
import { type DecodedMessage, isPartial, type Schema } from '../../formats/decoded.ts';
import type { KeyedDelivery } from './buckets.ts';

interface State extends Rival {
  readonly delivery: KeyedDelivery;
  readonly position: number;
  readonly schema: Schema;
  readonly isDelete: boolean;
}

/** The rows that make up each key's last state, unless that is a delete, and the counts of those that are left out. */
export async function lastLiveRows(
  slice: AsyncIterable<KeyedDelivery[]>,
  timeZone: TimeZone,
): Promise<{ deliveries: Delivery[]; leftOut: Counts }> {
  const byKey = new Map<string, State[]>();
  for await (const deliveries of slice)
    for (const delivery of deliveries)
      for (const position of delivery.only)
        getOrCreate(byKey, at(delivery.keys, position), (): State[] => []).push(
          stateOf(delivery, position, timeZone),
        );

  const leftOut = zeroCounts();
  const rounds = new Map<number, State[]>();
  for (const states of byKey.values()) {
    const needed = neededOf(inOrder(states));
    for (const [round, state] of needed.entries()) getOrCreate(rounds, round, (): State[] => []).push(state);
    const deleted = needed.length === 0 ? 1 : 0;
    leftOut.read += states.length - needed.length;
    leftOut.filtered += deleted;
    leftOut.stale += states.length - needed.length - deleted;
  }
  const deliveries = [...groupBy([...rounds.values()].flat(), ({ delivery }) => delivery)].map(
    ([delivery, own]) => ({
      ...delivery,
      only: own.map(({ position }) => position).sort((left, right) => left - right),
    }),
  );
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
    arrival: delivery.record.offset,
    challenger: sourceChange(message, values, delivery.record, timeZone),
    isDelete: values[columnIndex(schema, OPERATION_FIELD)] === 'd',
  };
}

/** Of a key's rows since its last delete, those that no later whole row overwrites in full. */
function neededOf(ordered: readonly State[]): State[] {
  const needed: State[] = [];
  let overwritten: Set<string> | undefined;
  for (const state of ordered.toReversed()) {
    if (state.isDelete) break;
    const names = state.schema.map(({ name }) => name.toLowerCase());
    if (names.every((name) => overwritten?.has(name))) continue;
    needed.push(state);
    // A log's minimal row images are the only whole rows that build on the ones before them.
    if (!isPartial(state.schema) && (!state.challenger || state.schema.absent === 'null')) break;
    if (!isPartial(state.schema)) overwritten = new Set([...(overwritten ?? []), ...names]);
  }
  return needed.reverse();
}
