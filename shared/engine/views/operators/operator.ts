import { Budget } from '../../../core/budget.ts';
import { at, groupBy } from '../../../core/collections.ts';
import { CostlyFailure, Overload, RowError } from '../../../core/errors.ts';
import { valueText } from '../../../core/values/text.ts';
import type { Column } from '../../../core/values/types.ts';
import type { Position } from '../../../sql/errors.ts';
import type { Values } from '../../../sql/expression.ts';
import { LIMITS } from '../../../sql/limits.ts';
import type { Scan } from '../../../sql/plan/plan.ts';
import type { Side } from '../../../sql/plan/term.ts';
import type { BoundView } from '../../../sql/view/bind-view.ts';
import type { StateTable, StateTransaction, StoredRow, TableLayout } from '../../../stores/view-state.ts';
import type { ErrorRow, Faults } from './faults.ts';
import { PAGE_ROWS, pagesWithKeys } from './tables.ts';

/**
 * Changed rows by their ids: each with its values now, or undefined if there is no such row. What a row was before is
 * known only to the operators that have stored it, so nothing is ever taken out of a total but what was put in.
 */
export type Delta = Map<string, Values | undefined>;

export interface Mapper {
  /** Those of the rows that it is given. */
  readonly columns: readonly Column[];
  /** Undefined for a row that it leaves out. @throws RowError */
  read(row: Values): Values | undefined;
}

/** A generation's own time, in epoch milliseconds. It never goes back. */
export interface ViewClock {
  nowMs: number;
  /** For each operator that has rows waiting, when the first and the last of them are due. */
  readonly due: Record<string, readonly [firstMs: number, lastMs: number] | undefined>;
}

/** What a generation's operators share in one transaction. */
export interface Workspace {
  readonly view: BoundView;
  readonly transaction: StateTransaction;
  readonly faults: Faults;
  /** Starts the names of the generation's tables. */
  readonly prefix: string;
  /** The tables that the operators have asked for. */
  readonly layouts: TableLayout[];
  /** The longest that one piece of computing may keep the thread. */
  readonly budgetMs: number;
  readonly clock: ViewClock;
  /** The stored rows that may still be read. */
  rowsLeft: number;
  /** @throws Overload */
  requireTime(): void;
  /** What the rows of an input are as they are stored, and how the scan's own are made of them. */
  reading(scan: Scan): Mapper;
}

/** A node of a view's plan. It turns changes to its input into changes to its own rows. */
export abstract class Operator {
  readonly consumers: ((delta: Delta) => Promise<void>)[] = [];
  protected readonly workspace: Workspace;
  /** What it has not yet passed on. */
  protected changed: Delta = new Map();
  protected readonly name: string;
  #mustPrepare = false;

  constructor(workspace: Workspace, name: string) {
    this.workspace = workspace;
    this.name = name;
  }

  async push(delta: Delta, side: Side): Promise<void> {
    await this.take(delta, side);
    await this.passOn();
  }

  /** In a new generation: passes on the rows that it has while its inputs are empty. */
  async start(): Promise<void> {}

  protected abstract take(delta: Delta, side: Side): Promise<void>;

  protected table(role: string, layout: Omit<TableLayout, 'name'> = {}): StateTable {
    const { layouts, prefix, transaction } = this.workspace;
    layouts.push({ name: `${prefix}${this.name}_${role}`, ...layout });
    return transaction.table(at(layouts, layouts.length - 1));
  }

  /** Does the work for each item within the budget, and passes each full page on. */
  protected async each<Item>(items: Iterable<Item>, work: (item: Item) => void): Promise<void> {
    const [{ view, budgetMs }, iterator] = [this.workspace, items[Symbol.iterator]()];
    for (let next = iterator.next(); !next.done; ) {
      this.workspace.requireTime();
      await view.prepare();
      this.#mustPrepare = false;
      const budget = new Budget(budgetMs);
      view.execution.reset([], 0, budget);
      for (; !next.done && !this.#mustPrepare && this.changed.size < PAGE_ROWS; next = iterator.next())
        work(next.value);
      if (this.changed.size >= PAGE_ROWS) await this.passOn();
    }
  }

  /** Undefined if the work fails for this row, which is then an error row until it passes. */
  protected attempt<Result>(
    id: string,
    row: Values,
    columns: readonly Column[],
    work: (row: Values) => Result,
    role = '',
  ): Result | undefined {
    try {
      const result = this.workspace.view.execution.keeping(work, row);
      this.forgive(id, role);
      return result;
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      this.blame(id, error, shown(row, columns), role);
      return undefined;
    }
  }

  protected blame(id: string, error: RowError, row: ErrorRow['row'], role = ''): void {
    this.#mustPrepare ||= error instanceof CostlyFailure;
    this.workspace.faults.raise(this.name + role, id, error, row);
  }

  protected forgive(id: string, role = ''): void {
    this.workspace.faults.clear(role ? this.name + role : this.name, id);
  }

  /** Counts rows that a change has reached. @throws Overload */
  protected reach(rows: number, what: string, { line, column }: Position): void {
    this.workspace.rowsLeft -= rows;
    if (this.workspace.rowsLeft >= 0) return;
    const fix = 'Give it a narrower key, or aggregate before it.';
    throw new Overload(
      'FAN_OUT',
      `The ${what} at line ${line}, column ${column} reaches over ${LIMITS.viewFanOut} rows for one change. ${fix}`,
    );
  }

  /** All the rows of each key that has any, a few keys at a time. */
  protected async *partitions(
    table: StateTable,
    keys: readonly string[],
    what: string,
    position: Position,
  ): AsyncIterable<StoredRow[][]> {
    let open: StoredRow[] = [];
    for await (const page of pagesWithKeys(table, keys)) {
      this.reach(page.length, what, position);
      const whole = [...groupBy(open.concat(page), ({ key }) => key).values()];
      open = whole.pop() ?? [];
      yield whole;
    }
    if (open.length > 0) yield [open];
  }

  protected async passOn(): Promise<void> {
    const delta = this.changed;
    this.changed = new Map();
    if (delta.size > 0) for (const consumer of this.consumers) await consumer(delta);
  }
}

/** The values that are not null, since the others may only be unused. */
export function shown(row: Values, columns: readonly Column[]): ErrorRow['row'] {
  const cells = columns.flatMap(({ name, type }, index) => {
    const value = row[index] ?? null;
    return value === null || name.startsWith('\0') ? [] : [[name, valueText(value, type)]];
  });
  return Object.fromEntries(cells);
}
