import { epochMs } from '../../core/changes/newest.ts';
import { SNAPSHOT_MARGIN_MS } from '../../core/changes/precedence.ts';
import { positionIn } from '../../core/changes/versions.ts';
import { Outage, RowError } from '../../core/errors.ts';
import type { Clock } from '../../core/ports.ts';
import { sourcesOf } from '../../core/row.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import { hasParts } from '../../spec/flow.ts';
import type { MirrorPart } from '../../spec/mirror.ts';
import { topicOf } from '../../spec/source.ts';
import { type ItemKey, type ItemTable, updateItem } from '../../storage/item-table.ts';
import { contentId } from '../../storage/stored-format.ts';
import type { Cutoff } from '../../stores/sink.ts';
import type { CompiledFlow } from '../compiled-flow.ts';
import type { Delivery, FlowBatch } from '../flow-batch.ts';
import type { FlowChange } from '../output.ts';
import { keepsSystemFields } from './rivals.ts';

/**
 * With `onSnapshot: replace`, a stored row that is older than the last whole snapshot is not in the source any more.
 * The Stream only notes such a snapshot, because other partitions may still have rows of it to bring.
 */

interface SnapshotPorts {
  readonly table: ItemTable;
  readonly clock: Clock;
}

interface Snapshot {
  /** Where the log was, on the scale of `ums_id_`. */
  readonly position: string;
  /** The earliest event time of its rows. */
  readonly timeMs: number;
  /** Its last row has come. */
  readonly isWhole: boolean;
  readonly isRanked: boolean;
}

export interface NotedSnapshot extends Snapshot {
  /** When rows that are no later than the snapshot last came. Absent once the older ones have been deleted. */
  readonly dueSinceMs?: number;
  readonly part?: MirrorPart;
}

const OWN_SYSTEM_FIELD = new Outage(
  'INVALID_FLOW',
  'onSnapshot: replace and onTruncate: delete go by the ums_id_ and ums_ts_ that the source gives a row, and a step changes them. Change that, or do without the setting.',
);

/** Parks the rows that would pass for older than a snapshot or a TRUNCATE. That also keeps a snapshot from being applied. */
export function withOwnSystemFields(
  changes: readonly FlowChange[],
  batch: FlowBatch,
  flow: CompiledFlow,
): readonly FlowChange[] {
  const { onSnapshot, onTruncate } = flow.definition.flow;
  if ((onSnapshot !== 'replace' && onTruncate !== 'delete') || !batch.hasOrder) return changes;
  for (const change of changes)
    if (sourcesOf(change.origin).some((source) => batch.orderOf(source)) && !keepsSystemFields(change, batch))
      batch.fail(change.origin, OWN_SYSTEM_FIELD);
  return batch.withoutFailed(changes);
}

/** For rows that have been written, on whatever path. @throws if DynamoDB fails, so that they come again. */
export async function noteSnapshots(
  { definition, time, parksAll }: CompiledFlow,
  deliveries: readonly Delivery[],
  { table, clock }: SnapshotPorts,
): Promise<void> {
  if (definition.flow.onSnapshot !== 'replace' || parksAll || hasParts(definition.flow)) return;
  let [newest, oldestMs]: [Snapshot | undefined, number] = [undefined, Number.POSITIVE_INFINITY];
  for (const { content } of deliveries) {
    if (content === 'tombstone' || content instanceof RowError || !content.order) continue;
    const timeMs = epochMs(content.timeOf(0) as string, time.timeZone);
    const { edge, position, isIncremental, isRanked = false } = content.order.snapshot ?? {};
    if (position !== undefined && !isIncremental)
      newest = latest(newest, { position: String(position), timeMs, isWhole: edge === 'last', isRanked });
    oldestMs = Math.min(oldestMs, timeMs);
  }
  await updateItem<NotedSnapshot>(table, keyOf(definition), (noted) => {
    const last = latest(noted, newest);
    return last && (newest || oldestMs <= last.timeMs)
      ? { ...last, dueSinceMs: clock.now(), part: definition.part }
      : undefined;
  });
}

/** A new epoch can begin in the middle of a snapshot. */
function latest(left: Snapshot | undefined, right: Snapshot | undefined): Snapshot | undefined {
  if (!left || !right) return left ?? right;
  const [own, other] = [BigInt(left.position), BigInt(right.position)];
  if (positionIn(own) !== positionIn(other)) return left.timeMs > right.timeMs ? left : right;
  return {
    isRanked: right.isRanked,
    position: String(own > other ? own : other),
    timeMs: Math.min(left.timeMs, right.timeMs),
    isWhole: left.isWhole || right.isWhole,
  };
}

export async function lastSnapshot(
  flow: FlowDefinition,
  table: ItemTable,
): Promise<NotedSnapshot | undefined> {
  return (await table.get<NotedSnapshot>(keyOf(flow)))?.body;
}

/** The Flow itself, or of a mirror's tables those that have a snapshot to apply. */
export async function* withSnapshots(flow: CompiledFlow, table: ItemTable): AsyncIterable<CompiledFlow> {
  const { definition } = flow;
  if (!hasParts(definition.flow)) return yield flow;
  for await (const { body } of table.list<NotedSnapshot>(
    keyOf(definition).partition,
    `${definition.flow.name}.`,
  ))
    if (body.dueSinceMs !== undefined && body.part) yield flow.part(body.part);
}

/** Unless more rows have come meanwhile. */
export function markApplied(flow: FlowDefinition, applied: NotedSnapshot, table: ItemTable): Promise<void> {
  return updateItem<NotedSnapshot>(table, keyOf(flow), (noted) =>
    noted && noted.dueSinceMs === applied.dueSinceMs ? { ...noted, dueSinceMs: undefined } : undefined,
  );
}

/** A row that this deletes still ranks below the snapshot's own, so one of those that comes late lands. */
export function cutoffOf({ timeMs, position, isRanked }: Snapshot, { time }: CompiledFlow): Cutoff {
  const seconds = Math.floor((timeMs - SNAPSHOT_MARGIN_MS) / 1000);
  // A binlog snapshot reads each table later than its position, so only their ids tell the changes that follow it.
  return { version: isRanked ? BigInt(position) - 1n : undefined, time: time.timeZone.datetimeAt(seconds) };
}

/** With the source, since a snapshot of the table that the Flow used to read says nothing of another's rows. */
function keyOf({ project, flow, source }: FlowDefinition): ItemKey {
  const table = contentId([source.namespace, topicOf(source), source.table].join(' ').toLowerCase());
  return { partition: `snapshots#${project}`, sort: `${flow.name}#${table}` };
}
