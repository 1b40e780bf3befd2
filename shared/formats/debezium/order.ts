import type { Order, SnapshotRead } from '../../core/changes/order.ts';
import {
  binlogPosition,
  counter,
  doesNotFit,
  LAST_ROW,
  SNAPSHOT_POSITION,
} from '../../core/changes/versions.ts';
import { orRowError, RowError } from '../../core/errors.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { type JsonObject, textOf } from '../../core/values/json.ts';
import type { LogPlace } from '../change-format.ts';

/** Where a Debezium event is in its database's log. */

const ORDINAL_BITS = 26n;
/** Two statements' events are more than 64 bytes apart, so the ids of this many rows belong to one position. */
const MOST_ROWS_AT_A_POSITION = 4096n;
const [CLOCK_SKEW_MS, QUARTER_HOUR_MS, DAY_MS] = [300_000, 900_000, 86_400_000];
const NEW_KEY_HEADER = '__debezium.newkey';

const EDGES = new Map<unknown, SnapshotRead['edge']>([
  ['first', 'first'],
  ['first_in_data_collection', 'first'],
  ['last', 'last'],
  ['last_in_data_collection', 'last'],
]);

/** Undefined for a connector whose positions are not known here. */
export function debeziumLog(event: JsonObject, source: JsonObject): DebeziumLog | undefined {
  const isRead = event.op === 'r';
  // By its fields and not its name, so that MariaDB counts too.
  if ('file' in source && 'pos' in source)
    return { isReliable: true, place: () => binlogPlace(source, isRead) };
  if ('lsn' in source || (source.connector === 'postgresql' && ('sequence' in source || isRead)))
    return { isReliable: true, place: () => lsnPlace(source, isRead) };
  // All the changes of a MongoDB transaction share one.
  return 'ord' in source ? { isReliable: false, place: () => oplogPlace(source, isRead) } : undefined;
}

interface DebeziumLog {
  readonly isReliable: boolean;
  place(): LogPlace;
}

/**
 * The time of the change, as an epoch. The MySQL connector reads a snapshot's time off the server's wall clock, and
 * misreads a zone such as CST, which shows as a gap of whole quarter-hours. Older ones give a snapshot no time at all.
 */
export function debeziumTime(event: JsonObject, source: JsonObject): unknown {
  const ownMs = millisIn(source.ts_ms);
  if (!(ownMs > 0)) return event.ts_ms;
  if (event.op === 'r' && 'file' in source && source.snapshot !== 'incremental') {
    const gapMs = millisIn(event.ts_ms) - ownMs + CLOCK_SKEW_MS;
    const shiftMs = Math.floor(gapMs / QUARTER_HOUR_MS) * QUARTER_HOUR_MS;
    if (shiftMs !== 0 && Math.abs(shiftMs) < DAY_MS) return String(ownMs + shiftMs);
  }
  return source.ts_us ?? source.ts_ms;
}

/** What holds whether the id comes from the log or from the Kafka offset. */
export function debeziumOrder(
  event: JsonObject,
  source: JsonObject,
  { headers }: KafkaRecord,
): Omit<Order, 'scale'> {
  const sentMs = millisIn(event.ts_ms);
  return {
    sentMs: sentMs > 0 ? sentMs : undefined,
    snapshot: event.op === 'r' ? snapshotRead(source, { isRanked: true }) : undefined,
    leavesKey: event.op === 'd' && headers.some(({ name }) => name === NEW_KEY_HEADER),
  };
}

function snapshotRead(source: JsonObject, place: Omit<SnapshotRead, 'edge'>): SnapshotRead {
  return { ...place, isIncremental: source.snapshot === 'incremental', edge: EDGES.get(source.snapshot) };
}

/**
 * A snapshot's row ranks just below its position, where the next change may be. An insert that is marked as a
 * snapshot's keeps its own: after a restart during an incremental snapshot, streamed changes carry the mark.
 */
function binlogPlace(source: JsonObject, isRead: boolean): LogPlace {
  const { file, pos } = source;
  if (isRead || (isMarked(source) && !readable(() => binlogPosition(file, pos, 0)))) {
    const position = readable(() => binlogPosition(file, pos, 0));
    const snapshot = snapshotRead(source, { position, isRanked: position !== undefined });
    return { position: position ? position - 1n : SNAPSHOT_POSITION, order: { scale: 'binlog', snapshot } };
  }
  // From 11.4, MariaDB gives all the statements of a transaction one position unless it is told not to.
  const isLikely = source.connector === 'mariadb';
  const row = source.row ?? 0;
  const position = binlogPosition(file, pos, row);
  const upTo = position - counter(row) + (isLikely ? MOST_ROWS_AT_A_POSITION - 1n : BigInt(LAST_ROW));
  return { position, order: { scale: 'binlog', shared: { upTo, isLikely, isAvoidable: true } } };
}

/**
 * A snapshot's LSN cannot be its id, since a transaction that was under way has logged its changes below it. The
 * pair in "sequence", the last commit and this change, would order everything, but it needs 128 bits.
 */
function lsnPlace(source: JsonObject, isRead: boolean): LogPlace {
  const [, lastCommit, own] = /^\[\s*"?(\w*)"?\s*,\s*"?(\w*)"?\s*\]$/.exec(textOf(source.sequence)) ?? [];
  const lsn = (): bigint => counter(source.lsn ?? own);
  if (isRead || (isMarked(source) && !readable(lsn))) {
    const snapshot = snapshotRead(source, { position: readable(lsn), isRanked: false });
    return { position: SNAPSHOT_POSITION, order: { scale: 'lsn', snapshot } };
  }
  const committedAfter = lastCommit ? readable(() => counter(lastCommit)) : undefined;
  return { position: lsn(), order: { scale: 'lsn', committedAfter } };
}

function oplogPlace(source: JsonObject, isRead: boolean): LogPlace {
  if (isRead || isMarked(source)) {
    const snapshot = snapshotRead(source, { isRanked: false });
    return { position: SNAPSHOT_POSITION, order: { scale: 'oplog', snapshot } };
  }
  const ordinal = counter(source.ord);
  if (ordinal >> ORDINAL_BITS > 0n) throw doesNotFit();
  return { position: ((counter(source.ts_ms) / 1000n) << ORDINAL_BITS) | ordinal, order: { scale: 'oplog' } };
}

function millisIn(cell: unknown): number {
  return typeof cell === 'number' ? cell : Number(textOf(cell));
}

export function isMarked({ snapshot }: JsonObject): boolean {
  return Boolean(snapshot) && snapshot !== 'false';
}

/** Producers write zero, or nothing, for a position that they do not have. */
function readable(position: () => bigint): bigint | undefined {
  const found = orRowError(position);
  return found instanceof RowError || found === 0n ? undefined : found;
}
