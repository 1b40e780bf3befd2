/**
 * What a change's message says of its place among the other changes to its row, where `ums_id_` does not say it
 * all. Positions are on the scale of `ums_id_`.
 */
export interface Order {
  /**
   * What the id is made of. A Postgres `lsn` is where the change was logged, which can be long before its commit.
   * The others rise in order of commit.
   */
  readonly scale: 'lsn' | 'binlog' | 'oplog' | 'offset';
  /** When the producer sent it, in epoch milliseconds. */
  readonly sentMs?: number;
  readonly snapshot?: SnapshotRead;
  /** A position that the log had reached before the change was committed. */
  readonly committedAfter?: bigint;
  readonly shared?: SharedPosition;
  /** It is the delete of the key that an update has moved its row away from. */
  readonly leavesKey?: boolean;
}

/** Other changes to the row may have the same log position, in an order that their ids do not show. */
interface SharedPosition {
  /** The greatest id that one of them can have. */
  readonly upTo: bigint;
  /** The producer is known to do this. */
  readonly isLikely: boolean;
  /** One of the database's settings is the cause. */
  readonly isAvoidable: boolean;
}

/** The row was read from the table, and not from the log. */
export interface SnapshotRead {
  /** Where the log was at about that time, if the message says. */
  readonly position?: bigint;
  /** Its id ranks it above the changes before it. If not, only its event time does. */
  readonly isRanked: boolean;
  /** It was read in a chunk beside the stream, and its time is when it was sent. */
  readonly isIncremental?: boolean;
  /** It is the first or the last row of a table that is read in one go. */
  readonly edge?: 'first' | 'last';
  /** A Job has read it from the origin. Its id is below those of all later changes, and above all others if it is ranked. */
  readonly isScan?: boolean;
}

/** The same, with each position put into an epoch. */
export function inEpoch(order: Order, versionAt: (position: bigint) => bigint): Order {
  const own = (position: bigint | undefined): bigint | undefined =>
    position === undefined ? undefined : versionAt(position);
  const { snapshot, committedAfter, shared } = order;
  return {
    ...order,
    snapshot: snapshot && { ...snapshot, position: own(snapshot.position) },
    committedAfter: own(committedAfter),
    shared: shared && { ...shared, upTo: versionAt(shared.upTo) },
  };
}

export function orderText(order: Order): string {
  return JSON.stringify(order, (_name, value) => (typeof value === 'bigint' ? String(value) : value));
}

/** Its positions are its only texts of digits. */
export function parseOrder(text: string): Order {
  return JSON.parse(text, (_name, value) =>
    typeof value === 'string' && /^\d+$/.test(value) ? BigInt(value) : value,
  );
}
