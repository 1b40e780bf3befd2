import type { KafkaRecord } from '../record.ts';
import { type Operation, sourcesOf } from '../row.ts';
import { microOf } from '../values/calendar.ts';
import { canonicalKey } from '../values/text.ts';
import type { TimeZone } from '../values/time-zone.ts';
import type { Value } from '../values/types.ts';
import type { Caution } from './cautions.ts';
import type { Change } from './change.ts';
import type { Order } from './order.ts';
import { type Challenger, type Incumbent, weigh } from './precedence.ts';

/** The newest change to a row wins. Ids decide that, except where a database's log gives `precedence.ts` a say. */

/** Whether a change loses to the stored row. One without a version was there before the Flow, and never wins. */
export function isStale(stored: bigint | null, incoming: bigint, overwritesEqual: boolean): boolean {
  return stored !== null && (overwritesEqual ? stored > incoming : stored >= incoming);
}

type Versioned = Pick<Change, 'version' | 'origin'>;

/** Sorts the older first: the lower version, and of equal ones the row that came earlier. */
export function byAge(left: Versioned, right: Versioned): number {
  if (left.version !== right.version) return left.version < right.version ? -1 : 1;
  return arrivalOf(left) - arrivalOf(right);
}

export function beats(change: Versioned, rival: Versioned): boolean {
  return byAge(change, rival) >= 0;
}

export function arrivalOf({ origin }: Versioned): number {
  return sourcesOf(origin).reduce((latest, source) => Math.max(latest, source), -1);
}

/** One of several changes to a key that are all at hand, in a batch or in a Job's bucket. */
export interface Rival extends Versioned {
  /** Absent unless its id is the one that a format of changes gave it. */
  readonly challenger?: SourceChange;
}

export interface SourceChange extends Challenger {
  readonly values: readonly Value[];
}

/** A row of a message, which a format of changes begins with its id, time and operation. */
export function sourceChange(
  order: Order | undefined,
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
  return (timeZone.epochSeconds(datetime) * 1e6 + microOf(datetime)) / 1000;
}

/** From the oldest to the newest. `note` hears of the doubts that come up. */
export function inOrder<Item extends Rival>(
  rivals: readonly Item[],
  note: (caution: Caution) => void = () => {},
): Item[] {
  return rivals.toSorted((left, right) => {
    if (arrivalOf(left) <= arrivalOf(right)) return follows(right, left, note) ? -1 : 1;
    return follows(left, right, note) ? 1 : -1;
  });
}

/** Whether the one that came later would overwrite the other, had that been stored. */
function follows(later: Rival, earlier: Rival, note: (caution: Caution) => void): boolean {
  const [change, rival] = [later.challenger, earlier.challenger];
  const [isScan, isRivalScan] = [change, rival].map((own) => own?.order.snapshot?.isScan === true);
  // A mend may take the id of the last change before it.
  if (
    later.version === earlier.version &&
    isScan !== isRivalScan &&
    !(change?.order.snapshot && rival?.order.snapshot)
  )
    return isScan === true;
  if (!change || !rival || isSameRecord(change.record, rival.record)) return beats(later, earlier);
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

function contentOf({ values: [_version, _time, _operation, ...content] }: SourceChange): string {
  return canonicalKey(content);
}

/** Whether ids alone put these two in their order, so that a sink need only be sent the later. */
export function supersedes(later: Rival, earlier: Rival): boolean {
  const [change, rival] = [later.challenger, earlier.challenger];
  const isInOrder = beats(later, earlier);
  if (!change || !rival || !isInOrder) return isInOrder;
  const { shared } = rival.order;
  // Each change at such a position is known only by the one before it.
  if (shared?.isLikely && change.version <= shared.upTo) return false;
  if (rival.order.snapshot?.isRanked !== false) return true;
  const [timeMs = 0, rivalMs = 0] = [change.timeMs, rival.timeMs];
  return timeMs >= rivalMs;
}
