import { at, chunks, groupBy } from '../../../core/collections.ts';
import { pick, sourcesOf } from '../../../core/row.ts';
import { canonicalKey } from '../../../core/values/text.ts';
import type { Values } from '../../../sql/expression.ts';
import type { Windowing } from '../../../sql/plan/plan.ts';
import { inOrderOfTies } from '../../../sql/run/compile.ts';
import { RunAbandoned } from '../../../sql/run/execution.ts';
import type { Relation, SqlRow } from '../../../sql/run/relation.ts';
import { windowed } from '../../../sql/run/window.ts';
import { orderText } from '../../../sql/types/order-text.ts';
import type { RowChange, StateRow, StateTable, StoredRow } from '../../../stores/view-state.ts';
import { keyOf, packed, rankOf, spread, unpacked } from './encoding.ts';
import { type Delta, Operator, shown, type Workspace } from './operator.ts';
import { exchange, PAGE_ROWS } from './tables.ts';

/** Has the batch engine compute each changed partition again. For a top-N, that is only its first rows. */
export class Numbering extends Operator {
  readonly #plan: Windowing;
  readonly #needed: readonly number[];
  readonly #rows: StateTable;
  readonly #relation: Relation;
  #partition: readonly SqlRow[] = [];

  constructor(workspace: Workspace, name: string, plan: Windowing) {
    super(workspace, name);
    const { execution, needs } = workspace.view;
    this.#plan = plan;
    this.#needed = needs(plan.input);
    this.#rows = this.table('rows', plan.limit === undefined ? { isKeyed: true } : { ranks: 1 });
    this.#relation = windowed(
      inOrderOfTies(plan, { carries: false, run: () => this.#partition }, execution),
      plan.calls,
      execution,
    );
  }

  protected async take(delta: Delta): Promise<void> {
    const rows = new Map<string, StateRow | undefined>();
    await this.each(delta, ([id, row]) => {
      if (!row) this.forgive(id);
      rows.set(id, row && this.attempt(id, row, this.#plan.input.columns, (own) => this.#memberOf(id, own)));
    });
    const changes = await exchange(this.#rows, rows);
    const unseen = new Set(changes.map(({ id }) => id));
    for await (const partitions of this.#changedPartitions(changes))
      await this.each(partitions, (members) => {
        this.#compute(members);
        for (const { id } of members) unseen.delete(id);
      });
    await this.each(unseen, (id) => {
      this.forgive(id, 'result');
      this.changed.set(id, undefined);
    });
  }

  #memberOf(id: string, row: Values): StateRow {
    const { calls, ties, limit } = this.#plan;
    const { partitionBy, orderBy, name } = at(calls, 0);
    const member = {
      key: keyOf(canonicalKey(partitionBy.map(({ evaluate }) => evaluate(row)))),
      payload: packed(pick(row, this.#needed)),
    };
    if (limit === undefined) return member;
    const order = orderBy.map((key) => orderText(key.expression.evaluate(row), key)).join('');
    return { ...member, ranks: [rankOf(name === 'rank' ? order : `${order}${ties?.evaluate(row)}${id}`)] };
  }

  /** A top-N also reads as many rows as can have been pushed out, and the filter above it then takes those back. */
  async *#changedPartitions(changes: readonly RowChange[]): AsyncIterable<StoredRow[][]> {
    const { limit, at: position } = this.#plan;
    const counts = new Map<string, number>();
    for (const { before, after } of changes) {
      if (before?.key) counts.set(before.key, counts.get(before.key) ?? limit ?? 0);
      if (after?.key) counts.set(after.key, (counts.get(after.key) ?? limit ?? 0) + 1);
    }
    if (limit === undefined)
      return yield* this.partitions(this.#rows, [...counts.keys()], 'window', position);
    for (const some of chunks([...counts], Math.ceil(PAGE_ROWS / (limit + 1)))) {
      const rows = await this.#rows.first(new Map(some), 0);
      this.reach(rows.length, 'top-N', position);
      yield [...groupBy(rows, ({ key }) => key).values()];
    }
  }

  #compute(members: readonly StoredRow[]): void {
    const [{ columns }, { execution }] = [this.#plan, this.workspace.view];
    this.#partition = members.map(({ payload }, origin) => ({
      values: spread(unpacked(payload), this.#needed, columns.length),
      origin,
    }));
    execution.failures = [];
    for (const { id } of members) {
      this.forgive(id, 'result');
      this.changed.set(id, undefined);
    }
    for (const { values, origin } of this.#run()) this.changed.set(at(members, origin as number).id, values);
    for (const [origin, error] of execution.failures)
      for (const index of sourcesOf(origin)) {
        this.blame(at(members, index).id, error, shown(at(this.#partition, index).values, columns), 'result');
        this.changed.set(at(members, index).id, undefined);
      }
  }

  #run(): readonly SqlRow[] {
    try {
      return this.#relation.run();
    } catch (error) {
      if (error instanceof RunAbandoned) return [];
      throw error;
    }
  }
}
