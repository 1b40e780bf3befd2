import type { KafkaRecord } from '../record.ts';
import type { Operation } from '../row.ts';
import type { Caution } from './cautions.ts';
import type { Order, SnapshotRead } from './order.ts';
import { binlogFileIn, epochIn, positionIn } from './versions.ts';

/**
 * Which of two changes to a row is the newer, where their ids alone would be wrong. A sink's guard compares only
 * ids, so these rules are asked about the changes that it refuses, and about rivals within a batch.
 */

/** A change from a database's log or snapshot. */
export interface Challenger {
  readonly version: bigint;
  /** What the source did, whatever the Flow makes of that. */
  readonly operation: Operation;
  readonly isDelete: boolean;
  /** Its event time in epoch milliseconds, unless the sink's `ums_ts_` is something else. */
  readonly timeMs: number | undefined;
  readonly order: Order;
  readonly record: KafkaRecord;
}

/** The row that it would overwrite, as it stands to that change. */
export interface Incumbent {
  readonly version: bigint;
  readonly isLive: boolean;
  /** How much later the change's event time is. */
  readonly leadMs: number | undefined;
  /** The change would alter more than its id and time. */
  readonly differs: boolean;
  /** It is the row that the change says it began with. */
  readonly isStartingPoint?: boolean;
  readonly isSnapshot?: boolean;
}

export interface Occasion {
  /** Only live traffic comes in Kafka's order. A retry or a Job may bring a change that has long been overtaken. */
  readonly via: 'stream' | 'retry' | 'job';
  readonly repair: boolean;
  /** The changes were parked because their ids went backwards, and may have a new epoch by now. */
  readonly wentBackwards?: boolean;
  /** The source has an origin, so a stored row may have been read from that. */
  readonly hasOrigin?: boolean;
  /** The changes were read from the origin after their stored rows were looked at, so no time can say otherwise. */
  readonly isMend?: boolean;
}

export type Ruling = { readonly caution?: Caution } & (
  | { readonly kind: 'stale' | 'backwards' }
  /** A row's id never falls, so the change may have to take the stored one, and likewise its time. */
  | { readonly kind: 'write'; readonly version: bigint; readonly keepsTime?: boolean }
);

const STALE: Ruling = { kind: 'stale' };
const BACKWARDS: Ruling = { kind: 'backwards' };

/** How far two event times may be out of order without meaning anything. */
const SLACK_MS = {
  /** Between the database's clock and the connector's, and for a time in whole seconds. */
  clocks: 1000,
  /** In Kafka's order a change follows the snapshot before it, so only a wide gap says otherwise. */
  liveAfterSnapshot: 300_000,
  /** A binlog's time may be when the statement began. A Job meets every such pair, and the Stream only after a fault. */
  statement: 5000,
  replayedStatement: 3_600_000,
  /** The time of a snapshot's row can be well after its position, where the connector lags or a load is long. */
  slowSnapshot: 60_000,
};

/** A snapshot takes its time a moment after its position, so a change from just before that time may not be in it. */
export const SNAPSHOT_MARGIN_MS = 2000;

export function weigh(change: Challenger, stored: Incumbent, occasion: Occasion): Ruling {
  if (change.order.snapshot?.isScan) return weighScan(change, stored, occasion);
  if (change.order.snapshot) return weighSnapshot(change, change.order.snapshot, stored, occasion);
  const isTie = stored.version === change.version;
  if (stored.version < change.version || (isTie && occasion.repair && isOwnRow(change, stored)))
    return weighWinner(change, stored, occasion);
  return (
    afterWaiting(change, stored) ??
    afterChangingPartition(change, stored) ??
    atSharedPosition(change, stored) ??
    afterScan(change, stored, occasion) ??
    weighLoser(change, stored, occasion)
  );
}

/** With an equal id, the stored row may instead be the other half of a change of key, or one that a snapshot lacked. */
function isOwnRow({ order }: Challenger, { isLive, leadMs = 0 }: Incumbent): boolean {
  return isLive ? !order.leavesKey : leadMs >= 0;
}

/** Whether a sink has to refuse it if the stored row is later, whatever their ids. */
export function heedsTime({ scale, snapshot }: Order): boolean {
  return scale === 'lsn' || snapshot !== undefined;
}

/** Whether the ruling on a change that lost depends on `isStartingPoint`. */
export function needsStartingPoint({ operation, order, version }: Challenger, stored: Incumbent): boolean {
  if (operation !== 'u' || !stored.isLive || !stored.differs || stored.version < version) return false;
  return order.leavesKey ? order.scale === 'offset' : stored.version <= (order.shared?.upTo ?? -1n);
}

/** A Postgres snapshot's row has no id of its own, so a change with a greater one may still be older. */
function weighWinner(change: Challenger, stored: Incumbent, { via, wentBackwards }: Occasion): Ruling {
  const { version, timeMs = 0, order } = change;
  const { leadMs = 0 } = stored;
  const mayBeSnapshot = order.scale === 'lsn' && isSameEpoch(change, stored) && stored.isSnapshot !== false;
  if (leadMs >= 0 || !(mayBeSnapshot || wentBackwards)) return { kind: 'write', version };
  // A change that follows a snapshot may have been committed before it began, but is sent after that.
  const sentLeadMs = leadMs + Math.max((order.sentMs ?? timeMs) - timeMs, 0);
  // With its own time, the row would lose to that snapshot when it is replayed.
  if (sentLeadMs >= -SLACK_MS.clocks) return { kind: 'write', version, keepsTime: mayBeSnapshot };
  if (via !== 'stream') return STALE;
  const isSnapshot = stored.isSnapshot ?? positionIn(stored.version) === 0n;
  return isSnapshot && sentLeadMs < -SLACK_MS.liveAfterSnapshot ? STALE : { kind: 'write', version };
}

/** A scanned row's id says which changes came before it. Only a snapshot or another scan can be later with no greater id. */
function weighScan({ version }: Challenger, stored: Incumbent, { repair, isMend }: Occasion): Ruling {
  const { leadMs = 0 } = stored;
  const isLater = isMend || leadMs > 0 || (leadMs === 0 && (repair || stored.version < version));
  return isLater && stored.version <= version ? { kind: 'write', version } : STALE;
}

/**
 * A scan's id is one below an lsn, and those are multiples of eight. If a change was committed after the scan and
 * still has a lower id, the origin is another server than the connector's, such as a logical replica.
 */
function afterScan(
  { order }: Challenger,
  { version, leadMs = -1, differs }: Incumbent,
  { hasOrigin, via }: Occasion,
): Ruling | undefined {
  const isLater = leadMs > 0 || (leadMs === 0 && differs && via === 'stream');
  return hasOrigin && order.scale === 'lsn' && version % 8n === 7n && isLater
    ? { kind: 'write', version }
    : undefined;
}

function weighSnapshot(
  change: Challenger,
  { position, isRanked, isIncremental, edge }: SnapshotRead,
  stored: Incumbent,
  { via, repair }: Occasion,
): Ruling {
  const { leadMs = stored.differs || repair ? 1 : 0 } = stored;
  const write = (version: bigint): Ruling => ({
    kind: 'write',
    version,
    caution: edge && leadMs > 0 ? 'REPEATED_SNAPSHOT' : undefined,
  });
  const isOffset = change.order.scale === 'offset';
  if (stored.version < change.version) {
    // The first release gave every snapshot position zero, so the stored row may be of a later one.
    const isUnranked = !isOffset && positionIn(stored.version) === 0n && isSameEpoch(change, stored);
    return isUnranked && leadMs < 0 ? STALE : write(change.version);
  }
  if (leadMs < 0 || (leadMs === 0 && !repair)) return STALE;
  const isComparable =
    isRanked || !isSameEpoch(change, stored) || (isOffset && binlogFileIn(stored.version) === 0n);
  const bound = position ?? (isComparable ? change.version : stored.version);
  if (stored.version <= bound && stored.version !== position) return write(stored.version);
  const mayBeSlow = isIncremental || position === undefined;
  if (leadMs < (mayBeSlow ? SLACK_MS.slowSnapshot : SNAPSHOT_MARGIN_MS)) return STALE;
  if (!isComparable || stored.version === position) return write(stored.version);
  return via === 'job' ? STALE : BACKWARDS;
}

/**
 * Postgres logs an insert before it waits for another transaction's delete of the same key. Its records are
 * at least eight bytes apart, so the id after the delete's is free.
 */
function afterWaiting({ operation, order }: Challenger, stored: Incumbent): Ruling | undefined {
  const { leadMs = 0, version } = stored;
  if (order.scale !== 'lsn' || operation !== 'i' || leadMs <= 0) return undefined;
  const { committedAfter } = order;
  const hasWaited =
    committedAfter === undefined ? !stored.isLive && leadMs < SLACK_MS.clocks : committedAfter > version;
  return hasWaited ? { kind: 'write', version: version + 1n } : undefined;
}

/** An update goes to its new key's partition, so its offset cannot be compared with the old key's. */
function afterChangingPartition({ order, record }: Challenger, stored: Incumbent): Ruling | undefined {
  const { leadMs = -1, isLive, isStartingPoint, version } = stored;
  if (order.scale !== 'offset' || !order.leavesKey || !isLive || !isStartingPoint || leadMs < 0)
    return undefined;
  const caution = 'KEY_CHANGED_PARTITION';
  // A topic with one partition is in order, and there the stored row is a later one that looks the same.
  return record.partition > 0 ? { kind: 'write', version, caution } : { kind: 'stale', caution };
}

/** Of the changes at one position, the next is the one that begins with the stored row. */
function atSharedPosition({ operation, order, version }: Challenger, stored: Incumbent): Ruling | undefined {
  const { shared, leavesKey } = order;
  if (!shared || stored.version > shared.upTo || !stored.differs || leavesKey) return undefined;
  const caution = shared.isAvoidable ? 'SHARED_POSITION' : undefined;
  const write: Ruling = { kind: 'write', version: stored.version, caution };
  if (operation === 'i') return shared.isLikely && !stored.isLive ? write : undefined;
  if (operation === 'u') return (stored.isStartingPoint ?? shared.isLikely) ? write : undefined;
  if (!stored.isStartingPoint) return undefined;
  // Otherwise the delete may be half of a change of key, in columns that the sink does not have.
  return shared.isLikely ? write : stored.version === version ? { kind: 'stale', caution } : undefined;
}

function weighLoser(change: Challenger, stored: Incumbent, { via }: Occasion): Ruling {
  const { leadMs = 0 } = stored;
  if (leadMs > 0 && leadMs >= backwardsSlackMs(change, stored, via)) return BACKWARDS;
  const revives = change.operation === 'i' && !change.isDelete && !stored.isLive && leadMs >= 0;
  if (!revives) return STALE;
  const isTie = stored.version === change.version;
  // Debezium sends a change of key as a delete and an insert at one position, and the row still exists.
  if (change.order.scale !== 'offset') return isTie ? { kind: 'write', version: stored.version } : STALE;
  const mayHaveMoved = !isTie && via === 'stream' && change.record.partition > 0;
  return mayHaveMoved ? { kind: 'stale', caution: 'KEY_CHANGED_PARTITION' } : STALE;
}

function backwardsSlackMs(change: Challenger, stored: Incumbent, via: Occasion['via']): number {
  // Postgres gives the time of the commit, which rises with each change to a row.
  if (change.order.scale === 'lsn') return 0;
  const isAnotherFile =
    change.order.scale === 'binlog' && binlogFileIn(change.version) !== binlogFileIn(stored.version);
  if (isAnotherFile || !isSameEpoch(change, stored)) return SLACK_MS.clocks;
  return via === 'job' ? SLACK_MS.replayedStatement : SLACK_MS.statement;
}

function isSameEpoch(change: Challenger, stored: Incumbent): boolean {
  return epochIn(change.version) === epochIn(stored.version);
}
