import { orRowError, RowError } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import type { Column } from '../../core/values/types.ts';
import { LIMITS } from '../../sql/limits.ts';
import { nodesOf, type Scan } from '../../sql/plan/plan.ts';
import type { StateTable, StateTransaction, TableLayout } from '../../stores/view-state.ts';
import type { QueryTable, StoredGeneration } from './head.ts';
import { rowReader } from './input-rows.ts';
import { Waiting } from './operators/deadline.ts';
import { Faults } from './operators/faults.ts';
import { connect, type Network } from './operators/network.ts';
import type { Delta, Workspace } from './operators/operator.ts';
import { type Publish, RESULT_TABLE, type Result } from './operators/result.ts';
import type { Walking } from './operators/sequence.ts';
import type { ViewPlan } from './plans.ts';

export interface Surroundings extends Pick<Workspace, 'transaction' | 'budgetMs' | 'requireTime'> {
  readonly time: TimeSettings;
  /** The time for SQL, in epoch milliseconds. */
  readonly clockMs: number;
}

export function faultsLayout({ prefix }: StoredGeneration): TableLayout {
  return { name: `${prefix}errors` };
}

export function faultsOf(transaction: StateTransaction, stored: StoredGeneration): Faults {
  return new Faults(transaction.table(faultsLayout(stored)), stored.faults);
}

export function resultOf(transaction: StateTransaction, { prefix }: StoredGeneration): StateTable {
  return transaction.table({ name: prefix + RESULT_TABLE });
}

/** When its first row is due, in epoch milliseconds. */
export function deadlineOf(stored: StoredGeneration | undefined): number | undefined {
  return earliest(Object.values(stored?.clock?.due ?? {}).map((times) => times?.[0]));
}

export function earliest(times: readonly (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}

/** So an alert that waits for a deadline is late by at most this part of its wait. */
const STEPS_IN_A_WAIT = 60;

/** One generation, for the length of a transaction. */
export class Generation {
  readonly faults: Faults;
  readonly #stored: StoredGeneration;
  readonly #plan: ViewPlan;
  readonly #clockMs: number;
  readonly #workspace: Workspace;
  readonly #network: Network;

  constructor(
    stored: StoredGeneration,
    plan: ViewPlan,
    { time, clockMs, ...surroundings }: Surroundings,
    publish?: Publish,
  ) {
    const { bound } = plan;
    const clock = stored.clock ?? { nowMs: clockMs, due: {} };
    this.#stored = stored;
    this.#plan = plan;
    this.#clockMs = Math.max(clockMs, clock.nowMs);
    this.faults = faultsOf(surroundings.transaction, stored);
    const reading: Workspace['reading'] = (scan) => {
      const [table, columns]: [QueryTable, Column[]] = [this.#tableOf(scan), []];
      for (const { name, from } of bound.needs(scan).flatMap((position) => table.columns[position] ?? []))
        if (from !== undefined) columns[from] = { name, type: { kind: 'string' } };
      return { columns, read: rowReader(table, bound.needs(scan), time) };
    };
    this.#workspace = {
      ...surroundings,
      view: bound,
      faults: this.faults,
      prefix: stored.prefix,
      layouts: [faultsLayout(stored)],
      clock,
      rowsLeft: LIMITS.viewFanOut,
      reading,
    };
    this.#network = connect(this.#workspace, publish);
    if (this.#waiting.length > 0) stored.clock = clock;
  }

  get result(): Result {
    return this.#network.result;
  }

  get #waiting(): Waiting[] {
    return this.#network.operators.filter((operator) => operator instanceof Waiting);
  }

  async create(): Promise<void> {
    await this.#workspace.transaction.create(this.#workspace.layouts);
    for (const operator of this.#network.operators) await operator.start();
    await this.#finish();
  }

  /** `rows` are an input's, as they are stored. Passing one on again changes nothing. */
  async push(inputTable: string, rows: Delta): Promise<void> {
    this.#workspace.clock.nowMs = this.#clockMs;
    for (const [scan, operator] of this.#network.scans)
      if (this.#tableOf(scan).stored === inputTable) await operator.push(rows, 'left');
    await this.#finish();
  }

  /**
   * Takes about so many of the rows that are due. Within the last `closelyMs` it does so at their own times, since an alert's
   * wait begins when its row comes into the answer.
   */
  async passTime(closelyMs: number, rowCount: number): Promise<void> {
    const { clock } = this.#workspace;
    for (
      let [left, leastMs] = [rowCount, this.#clockMs - closelyMs];
      left > 0;
      leastMs = clock.nowMs + Math.ceil(closelyMs / STEPS_IN_A_WAIT)
    ) {
      const dueMs = deadlineOf(this.#stored) ?? Number.POSITIVE_INFINITY;
      if (dueMs > this.#clockMs) return;
      clock.nowMs = Math.min(Math.max(dueMs, leastMs, clock.nowMs), this.#clockMs);
      for (const operator of this.#waiting) left -= await operator.wake(rowCount);
      await this.#finish();
    }
  }

  /** Of these rows from before a time, those that nothing later needs. */
  async spare(inputTable: string, ids: readonly string[], time: string): Promise<readonly string[]> {
    const sequence = this.#plan.retention?.sequence;
    const isWalked =
      sequence &&
      [...nodesOf(sequence)].some(
        (node) => node.kind === 'scan' && this.#tableOf(node).stored === inputTable,
      );
    return isWalked ? (this.#network.operatorOf(sequence) as Walking).spare(ids, time) : ids;
  }

  /** For one that is being replaced by a generation with wider types. It goes on showing what those rows were before. */
  withoutUnreadable(inputTable: string, rows: Delta): Delta {
    const readers = this.#network.scans.flatMap(([scan]) =>
      this.#tableOf(scan).stored === inputTable ? this.#workspace.reading(scan).read : [],
    );
    const readable = new Map(
      [...rows].filter(
        ([, row]) => !row || readers.every((read) => !(orRowError(() => read(row)) instanceof RowError)),
      ),
    );
    // It is then no plan's answer, even if the edit is taken back.
    if (readable.size < rows.size) this.#stored.fingerprint = '';
    return readable;
  }

  async #finish(): Promise<void> {
    await this.result.release();
    await this.faults.store();
  }

  #tableOf({ table }: Scan): QueryTable {
    return this.#stored.tables.find(({ name }) => name === table) as QueryTable;
  }
}
