import type { Sink, SinkTarget } from './sink.ts';

/** Where a view keeps its state: a head, which is also its lock, and tables that all have one form. */

/** Its id, key and ranks are printable ASCII, and sort by their codes. No text has a tab or a line break. */
export interface StateRow {
  /** What it is found by besides its id. It is never empty. */
  readonly key?: string | null;
  /** Orders among the rows with its key. A row whose rank is null is not in that order. */
  readonly ranks?: readonly (string | null)[];
  readonly payload: string;
}

/** A row as it was read, without its ranks. */
export interface StoredRow extends StateRow {
  readonly id: string;
  /** Where the store has it, for a write in the same transaction. */
  readonly place?: string;
}

/** The rows of one key whose first rank is at least `from` and below `to`. */
export interface Stretch {
  readonly key: string;
  readonly from: string;
  readonly to: string;
  readonly limit: number;
}

export interface RankedRow extends StoredRow {
  readonly rank: string;
  /** The position of its stretch among those that were asked for. */
  readonly stretch: number;
}

/** Above every rank. */
export const LAST_RANK = '\x7f';

export interface RowChange<Row extends StateRow = StateRow> {
  readonly id: string;
  /** What this transaction has just read under that id. */
  readonly before: StoredRow | undefined;
  readonly after: Row | undefined;
}

export interface TableLayout {
  readonly name: string;
  /** Its rows can be read by key, in order of id. */
  readonly isKeyed?: boolean;
  readonly ranks?: number;
}

export interface StateTable {
  get(ids: readonly string[]): Promise<Map<string, StoredRow>>;
  put(changes: readonly RowChange[]): Promise<void>;
  /** In order of id. */
  scan(afterId: string, limit: number): Promise<StoredRow[]>;
  /** Key by key, and each in order of id. `afterId` applies to the first key. */
  withKeys(keys: readonly string[], afterId: string, limit: number): Promise<StoredRow[]>;
  /** For each key, so many of its first rows by a rank, with those that tie for the last place. Without one, by id. */
  first(counts: ReadonlyMap<string, number>, rank?: number): Promise<StoredRow[]>;
  /** Stretch by stretch, each in order of rank, and no more than `limit` rows in all. */
  ranked(stretches: readonly Stretch[], direction: 'asc' | 'desc', limit?: number): Promise<RankedRow[]>;
}

export interface StateSize {
  readonly bytes: number;
  /** The age of the oldest transaction that keeps the database from reusing space. */
  readonly oldestSnapshotSeconds: number;
}

export interface StateTransaction {
  /** Undefined for a view that has no state yet. */
  readonly head: string | undefined;
  /** The store's clock, from when the head was read. */
  readonly nowMicros: bigint;
  putHead(head: string): Promise<void>;
  table(layout: TableLayout): StateTable;
  create(layouts: readonly TableLayout[]): Promise<void>;
  /** The tables whose names start with this. */
  drop(prefix: string): Promise<void>;
  size(): Promise<StateSize>;
  /** A sink in the same database, whose writes are part of this transaction. */
  sink?(target: SinkTarget): Sink;
}

/** With `write`, the work starts once no other writer of this view is at work. @throws Outage */
export type InState = <Result>(
  access: 'read' | 'write',
  work: (transaction: StateTransaction) => Promise<Result>,
) => Promise<Result>;
