import type { Operation, Origin } from '../row.ts';
import type { Column, Value } from '../values/types.ts';

/**
 * A change to one row. Its rules stand beside this file, and every runner calls them: `newest.ts` for which of two
 * changes wins, `moved-keys.ts` for an update that changes its key, and `partial-rows.ts` for missing columns.
 */
export interface Change {
  readonly values: readonly Value[];
  /** `ums_id_`. An upsert always has one; an append without one has zero. */
  readonly version: bigint;
  readonly operation: Operation;
  readonly origin: Origin;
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
  /**
   * What the columns that the shape lacks are to become. `kept`: the changes are partial updates of rows that
   * exist. `null`: the source leaves out its nulls. If absent, that is up to the store.
   */
  readonly others?: 'kept' | 'null';
  /** A row that takes the place of a deleted one does not inherit the columns that the shape lacks. */
  readonly renews?: boolean;
}

/** Equal schemas are the same array, so later stages can group rows and cache work by its identity. */
export type Schema = readonly Column[] & {
  /**
   * What a column that it lacks is, if its format says. `null`: the format leaves out nulls. `unchanged`: it leaves
   * out what an update did not change. `unknown`: it may do either, as the producer is set.
   */
  readonly absent?: 'null' | 'unchanged' | 'unknown';
};
