import { at, groupBy } from '../collections.ts';
import type { DecodedMessage } from '../formats/ums/message.ts';
import { ID_FIELD, OPERATION_FIELD } from '../model/row.ts';
import { type Counts, zeroCounts } from '../pipeline/counts.ts';
import type { Delivery } from '../pipeline/flow-batch.ts';
import { columnIndex, type Value } from '../values/types.ts';
import type { KeyedDelivery } from './buckets.ts';

interface LastState {
  readonly delivery: KeyedDelivery;
  readonly position: number;
  readonly version: bigint;
  readonly isDelete: boolean;
}

/** Each key's newest row unless it is a delete, and the counts of the rows that are left out. */
export async function lastLiveRows(
  slice: AsyncIterable<KeyedDelivery[]>,
): Promise<{ deliveries: Delivery[]; leftOut: Counts }> {
  const states = new Map<string, LastState>();
  let rowCount = 0;
  for await (const deliveries of slice) {
    for (const delivery of deliveries) {
      const { columns, rows } = delivery.content as DecodedMessage;
      const [versionIndex, operationIndex] = [
        columnIndex(columns, ID_FIELD),
        columnIndex(columns, OPERATION_FIELD),
      ];
      for (const position of delivery.only) {
        const [key, values] = [at(delivery.keys, position), at(rows, position) as Value[]];
        const version = (values[versionIndex] ?? 0n) as bigint;
        const state = { delivery, position, version, isDelete: values[operationIndex] === 'd' };
        const rival = states.get(key);
        if (!rival || isNewer(state, rival)) states.set(key, state);
        rowCount++;
      }
    }
  }
  const live = [...states.values()].filter(({ isDelete }) => !isDelete);
  const deliveries = [...groupBy(live, ({ delivery }) => delivery)].map(([delivery, own]) => ({
    ...delivery,
    only: own.map(({ position }) => position).sort((left, right) => left - right),
  }));
  const [stale, filtered] = [rowCount - states.size, states.size - live.length];
  return { deliveries, leftOut: { ...zeroCounts(), read: stale + filtered, stale, filtered } };
}

/** Between equal versions the later offset wins, and within one message the later row. */
function isNewer(state: LastState, rival: LastState): boolean {
  if (state.version !== rival.version) return state.version > rival.version;
  return state.delivery.record.offset >= rival.delivery.record.offset;
}
