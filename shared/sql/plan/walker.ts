import type { RowError } from '../../core/errors.ts';
import type { Values } from '../expression.ts';

/** Goes through a partition's rows in order, a step at a time. A view can then take up the walk wherever a change is felt. */
export interface Walker {
  /** How many rows before its start a step may read. */
  readonly lookback: number;
  /** The most time that can lie between two rows of which one bears directly on the other. */
  readonly spanMs?: number;
  /** `since` is what the step before gave. @throws Overload */
  step(rows: readonly Values[], start: number, since: string | null): Step;
}

export interface Step {
  /** Each is the place of a row, and the values that are added to it. */
  readonly made: readonly (readonly [row: number, added: Values])[];
  /** The place after the last row that they stand for. */
  readonly end: number;
  /** Where the next step starts. */
  readonly next: number;
  /** The last place that it has looked at. If it has looked for a row after the last, that is the number of rows. */
  readonly reach: number;
  /** When the session began. */
  readonly since?: string;
  readonly failure?: readonly [row: number, error: RowError];
}
