import type { Budget } from '../../core/budget.ts';
import type { RowError } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Origin, Row } from '../../core/row.ts';
import type { Column } from '../../core/values/types.ts';
import type { Connections } from '../../stores/connections.ts';
import type { Extensions } from '../../stores/extensions/host.ts';

/** A transformation, checked as far as it can be without knowing its input's columns. */
export interface Step {
  /** What its author should know before trusting it. */
  readonly warnings: readonly string[];
  /** Its result depends on the other rows of its batch. */
  readonly seesOneBatch?: boolean;
  /** It is known to make several rows of one. */
  readonly multipliesRows?: boolean;
  /** @throws ConfigurationError if the step does not fit these columns. */
  bind(input: readonly Column[], options: BindOptions): Promise<BoundStep>;
}

export interface StepPorts {
  readonly connections: Connections;
  readonly extensions: Extensions;
  /** For SQL's `secret`. Absent where steps are only checked. */
  readonly secrets?: Secrets;
}

export interface BindOptions {
  /** For the schema of a delete that carries only its key: an unknown column is null, not an error. */
  readonly allowAbsentColumns: boolean;
}

export interface StepContext {
  /** One instant for the whole batch, in epoch milliseconds. */
  readonly nowMs: number;
  /** Without one, the step has any time. */
  readonly budget?: Budget;
  /** Makes dead letters of the source rows behind a row. The step carries on with the others. */
  reject(origin: Origin, error: RowError): void;
}

export interface RunnableStep {
  /** It holds its values against the budget as it makes them, so its result need not be measured. */
  readonly countsItsValues?: boolean;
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

interface NarrowedStep extends RunnableStep {
  /** The input columns that it needs. */
  readonly reads: ReadonlySet<number>;
}

/** `narrow` for a step that leaves some columns as they are: those of its output that are the input's own. */
export function passingThrough(input: readonly Column[], output: readonly Column[]): BoundStep['narrow'] {
  const sources = output.map((column) => input.indexOf(column));
  return (wanted) => {
    const reads = new Set(sources.filter((_, index) => wanted.has(index)));
    if (reads.has(-1)) return undefined;
    return {
      reads,
      run: (rows) =>
        rows.map(({ values, origin }) => ({ values: sources.map((index) => values[index] ?? null), origin })),
    };
  };
}
