import { at, groupBy } from '../collections.ts';
import type { Change, Sink, SinkBatch, WriteResult } from '../connectors/sink.ts';
import { Outage, RowError } from '../errors.ts';
import { shelfPrefix } from '../storage/held-rows.ts';
import { firstKey, type ObjectStore } from '../storage/object-store.ts';
import type { Reader } from './compiled-flow.ts';
import type { FlowChange } from './output.ts';

/** An update that leaves out unchanged values is right only on top of the change before it. */

export const OUT_OF_TURN = new Outage(
  'OUT_OF_TURN',
  'The update leaves a column unchanged, so it waits until the rows that were parked before it have landed.',
);

const NO_STORED_ROW = new RowError(
  'NO_STORED_ROW',
  'The message leaves a column unchanged, but the sink has no row with its key to keep it from. Load the row, then redrive this; or give the table REPLICA IDENTITY FULL.',
);

/** Whether the Flow has parked rows, or with a key, any that were parked before that one. */
export async function hasParkedBefore(
  { definition }: Reader,
  objects: ObjectStore,
  key?: string,
): Promise<boolean> {
  const first = await firstKey(objects, shelfPrefix('parked', definition.project, definition.flow.name));
  return first !== undefined && (key === undefined || first < key);
}

/** Each round has, for each key, its next run of updates that leave out the same columns. Only a run's newest matters. */
export function inRounds(changes: readonly FlowChange[]): FlowChange[][] {
  const rounds: FlowChange[][] = [];
  for (const ofKey of groupBy(changes, ({ key }) => key).values()) {
    ofKey.sort((left, right) => Number(left.version - right.version));
    let round = -1;
    for (const [index, change] of ofKey.entries()) {
      if (change.shape !== ofKey[index - 1]?.shape) round++;
      if (round === rounds.length) rounds.push([]);
      at(rounds, round).push(change);
    }
  }
  return rounds;
}

/** No row is ever removed, so one that is found here is still there for the write. */
export async function writeOntoStored(sink: Sink, batch: SinkBatch): Promise<WriteResult> {
  const comparisons = await sink.compare?.(batch.shape, batch.changes);
  const lacksRow = (change: Change, index: number): boolean => {
    const stored = comparisons?.[index];
    if (stored?.kind !== 'stored') return stored?.kind === 'absent';
    return !stored.isLive && stored.version !== null && stored.version < change.version;
  };
  const orphans = new Set(batch.changes.filter(lacksRow));
  const changes = batch.changes.filter((change) => !orphans.has(change));
  const { stale = new Set<Change>(), failed = [] } =
    changes.length > 0 ? await sink.write({ ...batch, changes }) : {};
  return {
    stale,
    failed: new Map([...failed, ...[...orphans].map((change) => [change, NO_STORED_ROW] as const)]),
  };
}
