import { at, getOrCreate } from '../../../core/collections.ts';
import { pick } from '../../../core/row.ts';
import { canonicalKey } from '../../../core/values/text.ts';
import type { Value } from '../../../core/values/types.ts';
import type { Values } from '../../../sql/expression.ts';
import type { Choice, Running } from '../../../sql/functions/definition.ts';
import type { Aggregation } from '../../../sql/plan/plan.ts';
import { argumentsOf, resultOver } from '../../../sql/run/aggregate.ts';
import { type Method, methodOf } from '../../../sql/view/describe.ts';
import type { RowChange, StateRow, StateTable, StoredRow } from '../../../stores/view-state.ts';
import { idOf, keyOf, packed, rankOf, spread, unpacked } from './encoding.ts';
import { argumentsIn, type Contribution, orderAmong } from './group-calls.ts';
import { type Delta, Operator, type Workspace } from './operator.ts';
import { differences } from './tables.ts';

interface Member extends StateRow {
  readonly key: string;
  readonly contribution: Contribution;
  /** For each call that chooses a row. */
  readonly orders: readonly (string | null)[];
  readonly row: Values;
  readonly set: number;
}

interface Group {
  readonly key: string;
  readonly stored: StoredRow | undefined;
  size: number;
  /** What is read of one of its rows, which says what its keys are. */
  readonly sample: Values;
  /** For each call: its running state, or the order and the arguments of the row that it has chosen. */
  readonly states: Value[][];
  /** The calls whose chosen row has gone. */
  lost?: Set<number>;
}

/** How many of a group's rows have one value, for a call with `distinct`. */
interface Tally {
  readonly group: Group;
  readonly call: number;
  readonly args: Values;
  count: number;
}

/** `group by`. It stores what each row has contributed, and one row for each group. */
export class Grouping extends Operator {
  readonly #plan: Aggregation;
  /** The positions of the calls that are kept in each way. */
  readonly #calls: Readonly<Record<Method, readonly number[]>>;
  readonly #members: StateTable;
  readonly #groups: StateTable = this.table('groups');
  readonly #tallies: StateTable | undefined;
  readonly #sampled: readonly number[];

  constructor(workspace: Workspace, name: string, plan: Aggregation) {
    super(workspace, name);
    const { calls, sets } = plan;
    const keptBy = (method: Method): number[] =>
      calls.flatMap((call, index) => (methodOf(call) === method ? index : []));
    this.#plan = plan;
    this.#calls = { running: keptBy('running'), index: keptBy('index'), recompute: keptBy('recompute') };
    this.#members = this.table('rows', {
      isKeyed: this.#calls.recompute.length > 0,
      ranks: this.#calls.index.length,
    });
    this.#tallies = this.#calls.running.some((call) => at(calls, call).distinct)
      ? this.table('values')
      : undefined;
    this.#sampled = workspace.view
      .needs(plan)
      .filter((position) => position !== sets?.slot && !calls.some(({ slot }) => slot === position));
  }

  /** A total has its row even when there is nothing to count. */
  get #isTotal(): boolean {
    return this.#plan.keys.length === 0 && !this.#plan.sets;
  }

  override async start(): Promise<void> {
    if (!this.#isTotal) return;
    const key = keyOf('');
    await this.#finish(new Map([[key, this.#groupOf(key, await this.#groups.get([key]), [], 0)]]));
    await this.passOn();
  }

  protected async take(delta: Delta): Promise<void> {
    const changes = await differences(this.#members, await this.#membersIn(delta));
    const keys = new Set<string>();
    for (const { before, after } of changes) {
      if (before?.key) keys.add(before.key);
      if (after) keys.add(after.key);
    }
    const [stored, groups, tallies] = [
      await this.#groups.get([...keys]),
      new Map<string, Group>(),
      new Map<string, Tally>(),
    ];
    await this.#members.put(changes);
    const groupAt = (key: string, row: Values = [], set = 0): Group =>
      getOrCreate(groups, key, () => this.#groupOf(key, stored, row, set));
    await this.each(changes, ({ id, before, after }) => {
      if (before) this.#leave(groupAt(before.key as string), id, contributionIn(before), tallies);
      if (after) this.#enter(groupAt(after.key, after.row, after.set), after, tallies);
    });
    await this.#storeTallies(tallies);
    await this.#chooseAgain(groups);
    await this.#finish(groups);
  }

  async #membersIn(delta: Delta): Promise<Map<string, Member | undefined>> {
    const { keys, sets, calls, ties, input } = this.#plan;
    const members = new Map<string, Member | undefined>();
    const read = (row: Values): [Values, Contribution] => [
      keys.map(({ evaluate }) => evaluate(row)),
      [(ties?.evaluate(row) ?? null) as string | null, ...calls.map((call) => argumentsOf(call, row))],
    ];
    await this.each(delta, ([id, row]) => {
      if (!row) this.forgive(id);
      const [values, contribution] = (row && this.attempt(id, row, input.columns, read)) ?? [];
      for (let set = 0; set < (sets?.lists.length ?? 1); set++) {
        const own = sets ? idOf(`${set}/${id}`) : id;
        const key =
          values && keyOf(canonicalKey(sets ? [set, ...pick(values, at(sets.lists, set))] : values));
        members.set(
          own,
          key && contribution && row ? this.#memberOf(own, key, contribution, row, set) : undefined,
        );
      }
    });
    return members;
  }

  #memberOf(id: string, key: string, contribution: Contribution, row: Values, set: number): Member {
    const orders = this.#calls.index.map((call) => this.#orderOf(call, id, contribution));
    return {
      key,
      contribution,
      orders,
      row,
      set,
      ranks: orders.map((order) => order && rankOf(order)),
      payload: packed(contribution as Values),
    };
  }

  #orderOf(call: number, id: string, contribution: Contribution): string | null {
    return orderAmong(at(this.#plan.calls, call).aggregate.choice as Choice, id, contribution, call);
  }

  #groupOf(key: string, all: ReadonlyMap<string, StoredRow>, row: Values, set: number): Group {
    const stored = all.get(key);
    const [size, sample, states] = stored
      ? unpacked(stored.payload)
      : [0, [...pick(row, this.#sampled), set], this.#plan.calls.map(() => [])];
    return { key, stored, size: size as number, sample: sample as Values, states: states as Value[][] };
  }

  #enter(group: Group, { contribution, orders }: Member, tallies: Map<string, Tally>): void {
    this.#count(group, contribution, 1, tallies);
    for (const [rank, call] of this.#calls.index.entries())
      this.#offer(group, call, orders[rank] ?? null, contribution);
  }

  /** A row that is no worse than the one that was chosen is the best, even if that one has gone. */
  #offer(group: Group, call: number, order: string | null, contribution: Contribution): void {
    const [best] = at(group.states, call);
    if (order === null || (typeof best === 'string' && order > best)) return;
    group.states[call] = [order, argumentsIn(contribution, call)];
    group.lost?.delete(call);
  }

  #leave(group: Group, id: string, contribution: Contribution, tallies: Map<string, Tally>): void {
    this.#count(group, contribution, -1, tallies);
    for (const call of this.#calls.index)
      if (at(group.states, call)[0] === this.#orderOf(call, id, contribution))
        group.lost = (group.lost ?? new Set<number>()).add(call);
  }

  #count(group: Group, contribution: Contribution, sign: 1 | -1, tallies: Map<string, Tally>): void {
    group.size += sign;
    for (const call of this.#calls.running) {
      const args = argumentsIn(contribution, call);
      if (!args) continue;
      if (!at(this.#plan.calls, call).distinct) this.#step(group, call, args, sign);
      else
        getOrCreate(
          tallies,
          idOf(`${call}/${canonicalKey([group.key, ...args])}`),
          (): Tally => ({ group, call, args, count: 0 }),
        ).count += sign;
    }
  }

  #step({ states }: Group, call: number, args: Values, sign: 1 | -1): void {
    (at(this.#plan.calls, call).aggregate.running as Running).step(at(states, call), args, sign);
  }

  /** A value counts from its first row until its last has gone. It is taken out as it was put in, with the same scale. */
  async #storeTallies(tallies: ReadonlyMap<string, Tally>): Promise<void> {
    const stored = await this.#tallies?.get([...tallies.keys()]);
    const changes: RowChange[] = [];
    for (const [id, { group, call, args: given, count }] of tallies) {
      if (count === 0) continue;
      const before = stored?.get(id);
      const [earlier, args] = (before ? unpacked(before.payload) : [0, given]) as [number, Values];
      if (earlier === 0 || earlier + count === 0) this.#step(group, call, args, earlier === 0 ? 1 : -1);
      changes.push({
        id,
        before,
        after: earlier + count > 0 ? { payload: packed([earlier + count, args]) } : undefined,
      });
    }
    await this.#tallies?.put(changes);
  }

  async #chooseAgain(groups: ReadonlyMap<string, Group>): Promise<void> {
    for (const [rank, call] of this.#calls.index.entries()) {
      const bereft = [...groups.values()].filter(({ lost }) => lost?.has(call));
      for (const { states } of bereft) states[call] = [];
      for (const row of await this.#members.first(new Map(bereft.map(({ key }) => [key, 1])), rank)) {
        const contribution = contributionIn(row);
        this.#offer(
          groups.get(row.key as string) as Group,
          call,
          this.#orderOf(call, row.id, contribution),
          contribution,
        );
      }
    }
  }

  async #finish(groups: ReadonlyMap<string, Group>): Promise<void> {
    await this.#groups.put(
      [...groups.values()].map(({ key, stored, size, sample, states }) => ({
        id: key,
        before: stored,
        after: size > 0 ? { payload: packed([size, sample, states]) } : undefined,
      })),
    );
    const needsRows = ({ size }: Group): boolean => size > 0 && this.#calls.recompute.length > 0;
    await this.each(groups.values(), (group) => needsRows(group) || this.#emit(group, []));
    const keys = [...groups.values()].filter(needsRows).map(({ key }) => key);
    for await (const partitions of this.partitions(this.#members, keys, 'aggregate', this.#plan.at))
      await this.each(partitions, (rows) =>
        this.#emit(groups.get(at(rows, 0).key as string) as Group, inOrder(rows.map(contributionIn))),
      );
  }

  #emit({ key, size, sample, states }: Group, members: readonly Contribution[]): void {
    const { calls, sets, columns } = this.#plan;
    const complete = (row: Values): Values => {
      for (const [index, call] of calls.entries()) {
        const [state, method] = [at(states, index), methodOf(call)];
        const rows =
          method === 'recompute'
            ? members.map((own) => argumentsIn(own, index))
            : [state[1] as Values | null];
        (row as Value[])[call.slot] = call.aggregate.running
          ? call.aggregate.running.result(state)
          : resultOver(call, rows);
      }
      return row;
    };
    const row = spread(sample, this.#sampled, columns.length);
    if (sets) row[sets.slot] = sample.at(-1) ?? null;
    const exists = size > 0 || this.#isTotal;
    if (!exists) this.forgive(key, 'group');
    this.changed.set(key, exists ? this.attempt(key, row, columns, complete, 'group') : undefined);
  }
}

function contributionIn({ payload }: StateRow): Contribution {
  return unpacked(payload) as unknown as Contribution;
}

function inOrder(members: Contribution[]): Contribution[] {
  return members.sort(([left], [right]) => (left === right ? 0 : (left ?? '') < (right ?? '') ? -1 : 1));
}
