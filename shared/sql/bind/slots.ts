import type { DataType } from '../../core/values/types.ts';
import type { PlanColumn } from '../plan/plan.ts';

/** The places after a row's own columns, for what aggregates, windows and joined subqueries give it. */
export class Slots {
  /** The row's own, and then the slots. */
  readonly columns: PlanColumn[];

  constructor(own: readonly PlanColumn[]) {
    this.columns = [...own];
  }

  take(name: string, type: DataType): number {
    return this.columns.push({ name, type, isHidden: true }) - 1;
  }
}
