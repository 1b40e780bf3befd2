import type { Outage, RowError } from '../errors.ts';
import type { TimeSettings } from '../formats/ums/datetime.ts';
import type { Namespace } from '../model/namespace.ts';
import type { Operation } from '../model/row.ts';
import type { Column, Value } from '../values/types.ts';

export interface SinkTarget {
  readonly namespace: Namespace;
  readonly mode: 'upsert' | 'append';
  /** For the connector to read with its own `sinkSettings` schema. */
  readonly settings: Readonly<Record<string, unknown>>;
  /** What the source's wall-clock datetimes mean, for stores that keep instants. */
  readonly time: TimeSettings;
}

/** The columns of a set of changes. */
export interface Shape {
  /** The result fields, then those system fields that the rows have. A sink lays them out its own way. */
  readonly columns: readonly Column[];
  /** Positions in `columns` of the table's keys. */
  readonly keys: readonly number[];
  /**
   * The changes are deletes with nothing but their key. They set only the system columns of a stored
   * row, and where there is none they leave a deleted one, so that a late insert cannot revive the key.
   */
  readonly keyOnly: boolean;
}

export interface Change {
  readonly values: readonly Value[];
  /** `ums_id_`. An upsert always has one; an append without one has zero. */
  readonly version: bigint;
  readonly operation: Operation;
}

export interface SinkBatch {
  readonly shape: Shape;
  /** For an upsert: one change per key, in an order of keys that all writers share. */
  readonly changes: readonly Change[];
  /** The columns of every shape in the Flow's batch, for a sink that has to create its table. */
  readonly allColumns: readonly Column[];
}

/** A change that is in neither collection was written. */
export interface WriteResult {
  /** The store already held an equal or greater version. */
  readonly stale: ReadonlySet<Change>;
  /** A RowError makes the change a dead letter; an Outage parks it. Its neighbours are written. */
  readonly failed: ReadonlyMap<Change, RowError | Outage>;
}

/**
 * An upsert must compare versions and write in one atomic step inside the store, and must keep deleted
 * rows. A sink throws an Outage when the store cannot take the batch; the same batch may then come again.
 */
export interface Sink {
  write(batch: SinkBatch): Promise<WriteResult>;
}
