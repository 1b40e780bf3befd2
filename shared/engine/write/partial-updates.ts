import { byAge } from '../../core/changes/newest.ts';
import type { Challenger } from '../../core/changes/precedence.ts';
import { at, groupBy } from '../../core/collections.ts';
import { Outage, RowError } from '../../core/errors.ts';
import type { Clock } from '../../core/ports.ts';
import { flowNames } from '../../spec/flow.ts';
import type { Source } from '../../spec/source.ts';
import type { ItemTable } from '../../storage/item-table.ts';
import { firstKey, type ObjectStore } from '../../storage/object-store.ts';
import { setAsidePrefix } from '../../storage/set-aside.ts';
import type { Comparison } from '../../stores/sink.ts';
import type { CompiledFlow } from '../compiled-flow.ts';
import type { Delivery } from '../flow-batch.ts';
import type { FlowChange } from '../output.ts';
import { isBeingRebuilt } from './rebuilds.ts';

/** An update that leaves out unchanged values is right only on top of the change before it. */

export const OUT_OF_TURN = new Outage(
  'OUT_OF_TURN',
  'The update leaves a column unchanged, so it waits until the rows that were parked before it have landed, and until no Job is writing the table.',
);

export const TURN_UNKNOWN = new Outage(
  'TURN_UNKNOWN',
  "The update leaves a column unchanged, and S3 or DynamoDB did not say whether earlier rows are waiting. Check the function's rights to them.",
);

export const NO_STORED_ROW = new RowError(
  'NO_STORED_ROW',
  'The message leaves a column unchanged, but the sink has no row with its key to keep it from. Load the row, then redrive this; or have whole rows logged, with REPLICA IDENTITY FULL in Postgres or binlog_row_image=FULL in MySQL.',
);

export const AWAITS_DELETE = new Outage(
  'AWAITS_DELETE',
  'The update leaves a column unchanged, and the sink has no row with its key. A snapshot or a load may have found the row deleted already, so the update waits a few minutes for that delete.',
);

/** A connector that sends a change this long after its commit is catching up, as it does after a snapshot. */
const CATCHING_UP_MS = 1000;
const AWAIT_DELETE_MS = 300_000;

/**
 * Why an update with no stored row cannot be written. A snapshot that Postgres takes on an old slot reads each table
 * later than the position that the stream then starts from, so it lacks rows whose last changes are yet to come.
 * So does a load from an origin, which can be ahead of the Stream by a lag that no message shows.
 */
export function orphanFault(
  change: Challenger | undefined,
  { origin }: Source,
  nowMs: number,
): RowError | Outage {
  const { timeMs, operation, order } = change ?? {};
  if (operation !== 'u' || timeMs === undefined || order?.sentMs === undefined) return NO_STORED_ROW;
  const mayBeOvertaken = origin !== undefined || order.sentMs - timeMs >= CATCHING_UP_MS;
  const mayBeMoot = mayBeOvertaken && Math.abs(nowMs - order.sentMs) < AWAIT_DELETE_MS;
  return mayBeMoot ? AWAITS_DELETE : NO_STORED_ROW;
}

/** The stored names under which earlier rows of these records' table may be parked. */
export function holdersOf(flow: CompiledFlow, deliveries: readonly Delivery[]): Set<string> {
  const topics = new Set(deliveries.map(({ record }) => record.topic));
  return new Set([flow.definition.flow.name, ...[...topics].map((topic) => flow.whole.holderOn(topic))]);
}

/** Whether a Job is writing the Flow's table, or the holders have parked rows: with a key, any that came before that one. */
export async function hasUnfinishedWork(
  flow: CompiledFlow,
  holders: Iterable<string>,
  ports: { readonly objects: ObjectStore; readonly table: ItemTable; readonly clock: Clock },
  key?: string,
): Promise<boolean> {
  const arrivalOf = (own: string): string => own.slice(own.lastIndexOf('/'));
  for (const holder of holders) {
    const first = await firstKey(ports.objects, setAsidePrefix('parked', flow.definition.project, holder));
    if (first !== undefined && (key === undefined || arrivalOf(first) < arrivalOf(key))) return true;
  }
  for (const { definition } of new Set([flow, flow.whole]))
    if (await isBeingRebuilt(flowNames(definition), ports)) return true;
  return false;
}

/** Each round has, for each key, its next run of updates that leave out the same columns. Only a run's newest matters. */
export function inRounds(changes: readonly FlowChange[]): FlowChange[][] {
  const rounds: FlowChange[][] = [];
  for (const ofKey of groupBy(changes, ({ key }) => key).values()) {
    ofKey.sort(byAge);
    let round = -1;
    for (const [index, change] of ofKey.entries()) {
      if (change.shape !== ofKey[index - 1]?.shape) round++;
      if (round === rounds.length) rounds.push([]);
      at(rounds, round).push(change);
    }
  }
  return rounds;
}

/** No row is ever removed, so one that is found is still there for the write. */
export function lacksStoredRow({ version }: FlowChange, stored: Comparison): boolean {
  if (stored.kind !== 'stored') return stored.kind === 'absent';
  return !stored.isLive && stored.version !== null && stored.version < version;
}
