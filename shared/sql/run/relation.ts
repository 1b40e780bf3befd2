import { type Origin, type Row, sourcesOf } from '../../core/row.ts';
import type { Values } from '../expression.ts';

export interface SqlRow extends Row {
  /** The query's input row whose system fields this row carries. Absent on that input row itself. */
  readonly carried?: Values;
}

/** For a row that stands for no one input row, such as an aggregate. */
export const NOTHING_CARRIED: Values = [];

export interface Evaluation {
  (): readonly SqlRow[];
  /** The same rows with these carried values after their own, if it can make them so without a copy. */
  readonly withCarried?: (positions: readonly number[]) => Evaluation;
}

/** A node of a plan, compiled for a batch. It gives its rows for the current execution. */
export interface Relation {
  /** Whether its rows stand for single input rows, and so have system fields. */
  readonly carries: boolean;
  readonly run: Evaluation;
  /** The same without filters, computing only the wanted columns. See `BoundStep.narrow`. */
  narrow?(wanted: ReadonlySet<number>): Narrowed | undefined;
}

export interface Narrowed {
  /** The columns of the query's input that it needs. */
  readonly reads: ReadonlySet<number>;
  readonly run: Evaluation;
}

export function carriedBy(row: SqlRow): Values {
  return row.carried ?? row.values;
}

/** A row with other values that stands for the same input row. */
export function derive(row: SqlRow, values: Values): SqlRow {
  return { values, origin: row.origin, carried: row.carried ?? row.values };
}

export function mergeOrigins(rows: readonly Row[]): Origin {
  const sources = [...new Set(rows.flatMap(({ origin }) => sourcesOf(origin)))];
  return sources.length === 1 ? (sources[0] as number) : sources;
}
