import { at } from '../../../core/collections.ts';
import type { Filter, Generate, Project, Scan } from '../../../sql/plan/plan.ts';
import type { Side } from '../../../sql/plan/term.ts';
import { paddingOf } from '../../../sql/run/generate.ts';
import { valuesMaker } from '../../../sql/run/project.ts';
import type { StateRow, StateTable } from '../../../stores/view-state.ts';
import { idOf, madeId } from './encoding.ts';
import { type Delta, type Mapper, Operator, type Workspace } from './operator.ts';
import { exchange } from './tables.ts';

/** The operators for which a row needs no other. */

export class Mapping extends Operator {
  readonly #mapper: Mapper;

  constructor(workspace: Workspace, name: string, plan: Scan | Filter | Project) {
    super(workspace, name);
    this.#mapper =
      plan.kind === 'scan' ? workspace.reading(plan) : { columns: plan.input.columns, read: mapOf(plan) };
  }

  protected take(delta: Delta): Promise<void> {
    const { columns, read } = this.#mapper;
    return this.each(delta, ([id, row]) => {
      if (!row) this.forgive(id);
      this.changed.set(id, row && this.attempt(id, row, columns, read));
    });
  }
}

function mapOf(plan: Filter | Project): Mapper['read'] {
  if (plan.kind === 'filter') return (row) => (plan.condition.evaluate(row) === true ? row : undefined);
  const make = valuesMaker(plan, []);
  return (values) => make({ values, origin: 0 });
}

export class Passing extends Operator {
  protected async take(delta: Delta): Promise<void> {
    this.changed = delta;
  }
}

export class OneRow extends Passing {
  override start(): Promise<void> {
    return this.push(new Map([['one', []]]), 'left');
  }
}

export class Concatenating extends Operator {
  protected take(delta: Delta, side: Side): Promise<void> {
    return this.each(delta, ([id, row]) => this.changed.set(idOf(at(side, 0) + id), row));
  }
}

/** A row is in so few windows that all of them can be taken back without knowing which it was in. */
export class Placing extends Operator {
  readonly #plan: Generate;

  constructor(workspace: Workspace, name: string, plan: Generate) {
    super(workspace, name);
    this.#plan = plan;
  }

  protected take(delta: Delta): Promise<void> {
    const { input, generator } = this.#plan;
    return this.each(delta, ([id, row]) => {
      if (!row) this.forgive(id);
      const made = row && this.attempt(id, row, input.columns, generator.generate);
      for (let index = 0; index < (generator.period?.overlap ?? 0); index++) {
        const own = made?.[index];
        this.changed.set(madeId(id, index), own && row?.concat(own));
      }
    });
  }
}

/** It stores how many rows each row made, to know which of them to take back. */
export class Exploding extends Operator {
  readonly #plan: Generate;
  readonly #counts: StateTable = this.table('counts');

  constructor(workspace: Workspace, name: string, plan: Generate) {
    super(workspace, name);
    this.#plan = plan;
  }

  protected async take(delta: Delta): Promise<void> {
    const counts = new Map<string, StateRow | undefined>();
    const { input, generator } = this.#plan;
    await this.each(delta, ([id, row]) => {
      if (!row) this.forgive(id);
      const own = row && this.attempt(id, row, input.columns, generator.generate);
      const made = own?.length === 0 ? paddingOf(this.#plan) : (own ?? []);
      counts.set(id, made.length > 0 ? { payload: String(made.length) } : undefined);
      for (const [index, values] of made.entries())
        this.changed.set(madeId(id, index), this.workspace.view.execution.made([...(row ?? []), ...values]));
    });
    const changes = await exchange(this.#counts, counts);
    await this.each(changes, ({ id, before, after }) => {
      for (let index = Number(after?.payload ?? 0); index < Number(before?.payload ?? 0); index++)
        this.changed.set(madeId(id, index), undefined);
    });
  }
}
