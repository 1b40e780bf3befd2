import { RowError } from '../errors.ts';
import { wallSeconds } from '../values/calendar.ts';
import { TimeZone } from '../values/time-zone.ts';
import type { Order } from './order.ts';

/** A TRUNCATE names no rows. It deletes those whose changes came before it, whenever they arrive. */

export interface TruncatePoint {
  readonly version: bigint;
  /** Its event time. */
  readonly time: string;
  readonly scale: Order['scale'];
  /** How long after that it reached Kafka. */
  readonly lagSeconds: number;
}

/** A dead letter unless the Flow says otherwise, since to pass over it would leave rows that the source has lost. */
export class Truncation extends RowError {
  readonly point: TruncatePoint;

  constructor(point: TruncatePoint) {
    super(
      'TRUNCATE',
      "The source table was truncated. Set the Flow's onTruncate to delete, and redrive this. Or, unless the Flow is a view, delete the sink's rows from before this message yourself, and discard it.",
    );
    this.point = point;
  }
}

/** A change came before a TRUNCATE if its time is below `from`, or is up to `to` and its id is the lower. */
export interface TruncateBounds {
  readonly version: bigint;
  readonly from: string;
  readonly to: string;
}

/** A binlog gives the time at which a statement began, and a TRUNCATE may then have waited for its lock. */
const BINLOG_SLACK_SECONDS = 300;
/** A database's clock can be set back, and then a later change has the earlier time. */
const CLOCK_SLACK_SECONDS = 10;

/** Ids alone would not do: a Postgres snapshot's rows have none, and offsets of different partitions do not compare. */
export function boundsOf({ version, time, scale, lagSeconds }: TruncatePoint): TruncateBounds {
  const shifted = (seconds: number): string => TimeZone.UTC.datetimeAt(wallSeconds(time) + seconds);
  if (scale !== 'binlog')
    return { version, from: scale === 'offset' ? time : shifted(-CLOCK_SLACK_SECONDS), to: time };
  // Whatever came before it in the log began before it was sent. A later change with a lower id is from a new log.
  const waitSeconds = Math.min(Math.max(lagSeconds, 0), BINLOG_SLACK_SECONDS);
  return { version, from: shifted(-BINLOG_SLACK_SECONDS), to: waitSeconds > 0 ? shifted(waitSeconds) : time };
}

export function cameBefore(version: bigint, time: string, bounds: TruncateBounds): boolean {
  return time < bounds.from || (time <= bounds.to && version < bounds.version);
}

export function laterOf(
  left: TruncatePoint | undefined,
  right: TruncatePoint | undefined,
): TruncatePoint | undefined {
  if (!left || !right) return left ?? right;
  return cameBefore(left.version, left.time, boundsOf(right)) ? right : left;
}
