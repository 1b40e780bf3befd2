import { Budget, shareOfTime } from '../../core/budget.ts';
import { getOrCreate } from '../../core/collections.ts';
import { CostlyFailure, Overload, RowError } from '../../core/errors.ts';
import type { Origin, Row } from '../../core/row.ts';
import { LIMITS } from '../limits.ts';

/** Ends a run whose `failures` say why. */
export class RunAbandoned extends Error {}

/** The state of one run of a query. A run is synchronous, so a compiled query needs only one. */
export class Execution {
  input: readonly Row[] = [];
  /** Epoch milliseconds, the same for the whole batch. */
  nowMs = 0;
  failures: [Origin, RowError][] = [];
  #work = 0;
  #budget = new Budget(shareOfTime(1));
  readonly #remembered = new Map<object, unknown>();

  reset(input: readonly Row[], nowMs: number, budget = new Budget()): void {
    this.input = input;
    this.nowMs = nowMs;
    this.failures = [];
    this.#work = 0;
    this.#budget = budget;
    this.#remembered.clear();
  }

  /** Wraps work on one row, so that its failure is noted and gives undefined instead of ending the run. */
  guard<Input extends { readonly origin: Origin }, Result>(
    work: (row: Input) => Result,
  ): (row: Input) => Result | undefined {
    return (row) => {
      try {
        return this.keeping(work, row);
      } catch (error) {
        if (!(error instanceof RowError)) throw error;
        this.failures.push([row.origin, error]);
        if (error instanceof CostlyFailure) throw new RunAbandoned();
        return undefined;
      }
    };
  }

  /** Computes something once per run. */
  remember<Result>(key: object, compute: () => Result): Result {
    return getOrCreate(this.#remembered, key, compute as () => unknown) as Result;
  }

  /** Counts a value against the Flow's budget. */
  made<Made>(value: Made): Made {
    this.#budget.hold(value);
    this.#budget.tick();
    return value;
  }

  /** Counts only the result, since what the work made on the way is garbage by then. */
  keeping<Input, Result>(work: (input: Input) => Result, input: Input): Result {
    const heldBefore = this.#budget.bytes;
    let result: Result;
    try {
      result = work(input);
    } finally {
      this.#budget.bytes = heldBefore;
    }
    this.made(isRow(result) ? result.values : result);
    return result;
  }

  timed<Result>(work: () => Result): Result {
    const result = work();
    this.#budget.requireTime();
    return result;
  }

  spend(work: number): void {
    this.#budget.tick();
    this.#work += work;
    // Steps that only map and filter cost a few units a row, however large the batch is.
    if (this.#work <= LIMITS.work + 20 * this.input.length) return;
    const fix = "Join on equal keys, or lower the Stream's batch size.";
    throw new Overload(
      'QUERY_TOO_LARGE',
      `The query looks at over ${LIMITS.work} rows or pairs in one batch. ${fix}`,
    );
  }

  requireRoom(rowCount: number): void {
    if (rowCount <= Math.max(LIMITS.rows, this.input.length)) return;
    const fix = "Narrow its joins and explodes, or lower the Stream's batch size.";
    throw new Overload('QUERY_TOO_LARGE', `The query makes over ${LIMITS.rows} rows of one batch. ${fix}`);
  }
}

function isRow(result: unknown): result is Pick<Row, 'values'> {
  return typeof result === 'object' && result !== null && 'origin' in result;
}
