import type { RowError } from '../errors.ts';
import type { Origin, Row } from '../model/row.ts';
import type { Column } from '../values/types.ts';

/** A transformation, checked as far as it can be without knowing its input's columns. */
export interface Step {
  /** @throws ConfigurationError if the step does not fit these columns. */
  bind(input: readonly Column[], options: BindOptions): Promise<BoundStep>;
}

export interface BindOptions {
  /** For the schema of a delete that carries only its key: an unknown column is null, not an error. */
  readonly allowAbsentColumns: boolean;
}

export interface StepContext {
  /** One instant for the whole batch, in epoch milliseconds. */
  readonly nowMs: number;
  /** Makes dead letters of the source rows behind a row. The step carries on with the others. */
  reject(origin: Origin, error: RowError): void;
}

export interface RunnableStep {
  run(rows: readonly Row[], context: StepContext): readonly Row[] | Promise<readonly Row[]>;
}

export interface BoundStep extends RunnableStep {
  readonly columns: readonly Column[];
  /**
   * A step that computes only the wanted columns and rejects no row by a filter or lookup. This is how
   * a delete finds its key. Undefined when those columns do not follow from one input row alone.
   */
  narrow(wanted: ReadonlySet<number>): NarrowedStep | undefined;
}

export interface NarrowedStep extends RunnableStep {
  /** The input columns that it needs. */
  readonly reads: ReadonlySet<number>;
}
