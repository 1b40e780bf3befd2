import { orRowError, RowError } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import type { Column } from '../../core/values/types.ts';
import { LIMITS } from '../../sql/limits.ts';
import type { Scan } from '../../sql/plan/plan.ts';
import type { StateTable, StateTransaction, TableLayout } from '../../stores/view-state.ts';
import type { QueryTable, StoredGeneration } from './head.ts';
import { rowReader } from './input-rows.ts';
import { Faults } from './operators/faults.ts';
import { connect, type Network } from './operators/network.ts';
import type { Delta, Workspace } from './operators/operator.ts';
import { type Publish, RESULT_TABLE, type Result } from './operators/result.ts';
import type { ViewPlan } from './plans.ts';

export interface Surroundings extends Pick<Workspace, 'transaction' | 'budgetMs' | 'requireTime'> {
  readonly time: TimeSettings;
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

/** One generation, for the length of a transaction. */
export class Generation {
  readonly faults: Faults;
  readonly #stored: StoredGeneration;
  readonly #workspace: Workspace;
  readonly #network: Network;

  constructor(
    stored: StoredGeneration,
    { bound }: ViewPlan,
    { time, ...surroundings }: Surroundings,
    publish?: Publish,
  ) {
    this.#stored = stored;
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
      rowsLeft: LIMITS.viewFanOut,
      reading,
    };
    this.#network = connect(this.#workspace, publish);
  }

  get result(): Result {
    return this.#network.result;
  }

  async create(): Promise<void> {
    await this.#workspace.transaction.create(this.#workspace.layouts);
    for (const operator of this.#network.operators) await operator.start();
    await this.#finish();
  }

  /** `rows` are an input's, as they are stored. Passing one on again changes nothing. */
  async push(inputTable: string, rows: Delta): Promise<void> {
    for (const [scan, operator] of this.#network.scans)
      if (this.#tableOf(scan).stored === inputTable) await operator.push(rows, 'left');
    await this.#finish();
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
