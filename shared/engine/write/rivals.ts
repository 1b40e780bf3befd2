import type { Caution } from '../../core/changes/cautions.ts';
import { type Challenger, type Incumbent, weigh } from '../../core/changes/precedence.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { ID_FIELD, type Operation, TIME_FIELD } from '../../core/row.ts';
import { canonicalKey } from '../../core/values/text.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import { columnIndex, type Value } from '../../core/values/types.ts';
import type { DecodedMessage } from '../../formats/decoded.ts';
import { SYSTEM_COLUMNS } from '../../formats/loose-rows.ts';
import type { CompiledFlow } from '../compiled-flow.ts';
import type { FlowBatch } from '../flow-batch.ts';
import type { FlowChange } from '../output.ts';
import { arrival } from './collapse.ts';

/** One of several changes to a key that are all at hand, in a batch or in a Job's bucket. */
export interface Rival {
  readonly version: bigint;
  readonly arrival: number;
  /** Absent unless its id is the one that a format of changes gave it. */
  readonly challenger?: SourceChange;
}

interface SourceChange extends Challenger {
  readonly values: readonly Value[];
}

/** A row of a message, which a format of changes begins with its id, time and operation. */
export function sourceChange(
  { order }: DecodedMessage,
  values: readonly Value[],
  record: KafkaRecord,
  timeZone: TimeZone,
): SourceChange | undefined {
  if (!order) return undefined;
  const [version, time, operation] = values as [bigint, string, Operation];
  const timeMs = epochMs(time, timeZone);
  return { version, operation, isDelete: operation === 'd', timeMs, order, record, values };
}

export function epochMs(datetime: string, timeZone: TimeZone): number {
  return Number(timeZone.epochMicros(datetime)) / 1000;
}

export function rivalOf(change: FlowChange, batch: FlowBatch, flow: CompiledFlow): Rival {
  return {
    version: change.version,
    arrival: arrival(change.origin),
    challenger: challengerOf(change, batch, flow),
  };
}

/** Undefined if a step has made the change of several rows, or has given it an id of its own. */
export function challengerOf(
  change: FlowChange,
  batch: FlowBatch,
  flow: CompiledFlow,
): SourceChange | undefined {
  if (!keepsVersion(change, batch)) return undefined;
  const { message, values, record } = batch.sourceRow(change.origin as number);
  const source = sourceChange(message, values, record, flow.time.timeZone);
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

/** From the oldest to the newest. `note` hears of the doubts that come up. */
export function inOrder<Item extends Rival>(
  rivals: readonly Item[],
  note: (caution: Caution) => void = () => {},
): Item[] {
  return rivals.toSorted((left, right) => {
    if (left.arrival <= right.arrival) return follows(right, left, note) ? -1 : 1;
    return follows(left, right, note) ? 1 : -1;
  });
}

/** Whether the one that came later would overwrite the other, had that been stored. */
function follows(later: Rival, earlier: Rival, note: (caution: Caution) => void): boolean {
  const [change, rival] = [later.challenger, earlier.challenger];
  if (!change || !rival || isSameRecord(change.record, rival.record)) return later.version >= earlier.version;
  const { kind, caution } = weigh(change, asStored(rival, change), { via: 'stream', repair: false });
  if (caution) note(caution);
  if (kind !== 'stale') return true;
  if (change.version !== rival.version || change.order.snapshot || rival.order.snapshot) return false;
  const isChangeOfKey = change.isDelete && rival.operation === 'i' && !isSameSourceRow(change, rival);
  return !isChangeOfKey;
}

function asStored(rival: SourceChange, change: SourceChange): Incumbent {
  const { timeMs } = change;
  return {
    version: rival.version,
    isLive: !rival.isDelete,
    leadMs: timeMs === undefined || rival.timeMs === undefined ? undefined : timeMs - rival.timeMs,
    differs: rival.isDelete !== change.isDelete || contentOf(rival) !== contentOf(change),
    isStartingPoint: beginsWith(change, rival),
    isSnapshot: rival.order.snapshot !== undefined,
  };
}

/** Within a partition, Kafka's order is the producer's. */
function beginsWith(change: SourceChange, rival: SourceChange): boolean {
  const isSamePartition = change.record.partition === rival.record.partition;
  if (change.order.scale === 'offset') return !isSamePartition;
  const isNext = isSamePartition && change.record.offset > rival.record.offset;
  return isNext && (change.order.shared?.isLikely === true || isSameSourceRow(change, rival));
}

function isSameRecord(left: KafkaRecord, right: KafkaRecord): boolean {
  return (
    left.offset === right.offset && left.partition === right.partition && left.timestamp === right.timestamp
  );
}

function isSameSourceRow(left: SourceChange, right: SourceChange): boolean {
  const [own, other] = [left.record.key, right.record.key];
  return own && other ? own.equals(other) : contentOf(left) === contentOf(right);
}

function contentOf({ values }: SourceChange): string {
  return canonicalKey(values.slice(SYSTEM_COLUMNS.length));
}

/** Whether ids alone put these two in their order, so that a sink need only be sent the later. */
export function supersedes(later: Rival, earlier: Rival): boolean {
  const [change, rival] = [later.challenger, earlier.challenger];
  const isInOrder =
    later.version === earlier.version ? later.arrival >= earlier.arrival : later.version > earlier.version;
  if (!change || !rival || !isInOrder) return isInOrder;
  const { shared } = rival.order;
  // Each change at such a position is known only by the one before it.
  if (shared?.isLikely && change.version <= shared.upTo) return false;
  if (rival.order.snapshot?.isRanked !== false) return true;
  const [timeMs = 0, rivalMs = 0] = [change.timeMs, rival.timeMs];
  return timeMs >= rivalMs;
}
