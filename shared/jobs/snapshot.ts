import { at, groupBy } from '../collections.ts';
import type { DecodedMessage } from '../formats/decoded.ts';
import { ID_FIELD, OPERATION_FIELD } from '../model/row.ts';
import { type Counts, zeroCounts } from '../pipeline/counts.ts';
import type { Delivery } from '../pipeline/flow-batch.ts';
import { columnIndex, type Value } from '../values/types.ts';
import type { KeyedDelivery } from './buckets.ts';

interface State {
  readonly key: string;
  readonly delivery: KeyedDelivery;
  readonly position: number;
  readonly version: bigint;
  readonly isDelete: boolean;
  readonly isPartial: boolean;
}

/**
 * Each key's newest row unless it is a delete, and the counts of the rows that are left out. Updates that
 * leave a column unchanged come after the rest, in order, on top of the newest whole row.
 */
export async function lastLiveRows(
  slice: AsyncIterable<KeyedDelivery[]>,
): Promise<{ deliveries: Delivery[]; leftOut: Counts }> {
  const [newest, partial] = [new Map<string, State>(), [] as State[]];
  let rowCount = 0;
  for await (const deliveries of slice) {
    for (const state of deliveries.flatMap(statesIn)) {
      if (state.isPartial) partial.push(state);
      else if (isNewer(state, newest.get(state.key))) newest.set(state.key, state);
      rowCount++;
    }
  }
  const live = [...newest.values()].filter(({ isDelete }) => !isDelete);
  const onTop = partial
    .filter((state) => isNewer(state, newest.get(state.key)))
    .sort((left, right) => Number(left.version - right.version));
  const deliveries = [...groupBy([...live, ...onTop], ({ delivery }) => delivery)].map(([delivery, own]) => ({
    ...delivery,
    only: own.map(({ position }) => position).sort((left, right) => left - right),
  }));
  const [stale, filtered] = [rowCount - newest.size - onTop.length, newest.size - live.length];
  return { deliveries, leftOut: { ...zeroCounts(), read: stale + filtered, stale, filtered } };
}

function statesIn(delivery: KeyedDelivery): State[] {
  const { columns, rows } = delivery.content as DecodedMessage;
  const [versionIndex, operationIndex] = [
    columnIndex(columns, ID_FIELD),
    columnIndex(columns, OPERATION_FIELD),
  ];
  const hasGap = columns.some(({ gap }) => gap === 'unchanged');
  return delivery.only.map((position) => {
    const values = at(rows, position) as Value[];
    const [version, isDelete] = [(values[versionIndex] ?? 0n) as bigint, values[operationIndex] === 'd'];
    return {
      key: at(delivery.keys, position),
      delivery,
      position,
      version,
      isDelete,
      isPartial: hasGap && !isDelete,
    };
  });
}

/** Between equal versions the later offset wins, and within one message the later row. */
function isNewer(state: State, rival: State | undefined): boolean {
  if (!rival) return true;
  if (state.version !== rival.version) return state.version > rival.version;
  return state.delivery.record.offset >= rival.delivery.record.offset;
}
