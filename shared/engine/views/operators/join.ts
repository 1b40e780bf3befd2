import { getOrCreate, groupBy } from '../../../core/collections.ts';
import { pick } from '../../../core/row.ts';
import type { Column } from '../../../core/values/types.ts';
import type { Values } from '../../../sql/expression.ts';
import { onlyTests } from '../../../sql/plan/build.ts';
import { joinKeyOf, type Side, type SplitCondition, splitCondition } from '../../../sql/plan/join-keys.ts';
import type { Join } from '../../../sql/plan/plan.ts';
import type { RowChange, StateRow, StateTable, StoredRow } from '../../../stores/view-state.ts';
import { idOf, keyOf, packed, spread, unpacked } from './encoding.ts';
import { type Delta, Operator, type Workspace } from './operator.ts';
import { exchange, pagesWithKeys } from './tables.ts';

interface Member {
  readonly id: string;
  readonly key?: string | null;
  readonly values: Values;
}

/** The changes to one side's rows with one key. */
interface Traffic {
  /** The ids that had the key before. */
  readonly went: string[];
  readonly came: Member[];
}

interface Half {
  readonly side: Side;
  readonly table: StateTable;
  readonly columns: readonly Column[];
  readonly needed: readonly number[];
  readonly nulls: Values;
  /** Whether a row of it that has a partner, and one that has none, is by itself a row of the join. */
  readonly shows: readonly [unmatched: boolean, matched: boolean];
}

/** It stores both sides by their keys. Whether a row has a partner is looked up and not counted, so nothing can drift. */
export class Joining extends Operator {
  readonly #plan: Join;
  readonly #condition: SplitCondition;
  readonly #halves: Readonly<Record<Side, Half>>;
  readonly #columns: readonly Column[];

  constructor(workspace: Workspace, name: string, plan: Join) {
    super(workspace, name);
    this.#plan = plan;
    this.#condition = splitCondition(plan);
    this.#halves = { left: this.#half('left'), right: this.#half('right') };
    this.#columns = [...plan.left.columns, ...plan.right.columns];
  }

  #half(side: Side): Half {
    const { type, [side]: input } = this.#plan;
    const isTested = (test: string): boolean => type === test && side === 'left';
    return {
      side,
      table: this.table(side, { isKeyed: true }),
      columns: input.columns,
      needed: this.workspace.view.needs(input),
      nulls: input.columns.map(() => null),
      shows: [type === side || type === 'full' || isTested('anti'), isTested('semi')],
    };
  }

  protected async take(delta: Delta, side: Side): Promise<void> {
    const own = this.#halves[side];
    const changes = await this.#store(own, delta);
    const came = changes.flatMap(({ after }) => after ?? []);
    if (isShown(own)) await this.each(changes, ({ id, after }) => after || this.#remove(own, id));
    if (!onlyTests(this.#plan.type)) return this.#show(own, came, await this.#pair(own, trafficOf(changes)));
    if (side === 'left') return this.#settle(own, came);
    for await (const rows of this.#members(
      this.#halves.left,
      await this.#decisiveKeys(own, trafficOf(changes)),
    ))
      await this.#settle(this.#halves.left, rows);
  }

  async #store(
    { side, table, columns, needed }: Half,
    delta: Delta,
  ): Promise<RowChange<Member & StateRow>[]> {
    const rows = new Map<string, (Member & StateRow) | undefined>();
    const keyIn = (row: Values): string | null => joinKeyOf(this.#condition.keys, side, row);
    await this.each(delta, ([id, values]) => {
      if (!values) this.forgive(id, side);
      const key = values && this.attempt(id, values, columns, keyIn, side);
      rows.set(
        id,
        values && {
          id,
          values,
          key: typeof key === 'string' ? keyOf(key) : null,
          payload: packed(pick(values, needed)),
        },
      );
    });
    return exchange(table, rows);
  }

  /** Takes back the pairs of the rows that went, and makes those of the rows that came. Gives the ids that found a partner. */
  async #pair(own: Half, traffic: ReadonlyMap<string, Traffic>): Promise<Set<string>> {
    const [other, matched] = [this.#opposite(own), new Set<string>()];
    for await (const partners of this.#members(other, [...traffic.keys()])) {
      const [taken, doubtful]: [Member[], Member[]] = [[], []];
      await this.each(partners, (partner) => {
        const { went, came } = traffic.get(partner.key as string) as Traffic;
        this.#reach(went.length + came.length - 1);
        for (const id of went) this.#drop(pairId(own, id, partner.id));
        let isTaken = false;
        for (const member of came) {
          const id = pairId(own, member.id, partner.id);
          const row = this.#joined(id, own, member, partner);
          if (!row) continue;
          this.changed.set(id, row);
          matched.add(member.id);
          isTaken = true;
        }
        if (isTaken) taken.push(partner);
        else if (went.length > 0) doubtful.push(partner);
      });
      await this.#show(other, taken, { has: () => true });
      await this.#settle(other, doubtful);
    }
    return matched;
  }

  /** Without a further condition, only a key's first row and its last make a difference to the other side. */
  async #decisiveKeys({ table }: Half, traffic: ReadonlyMap<string, Traffic>): Promise<string[]> {
    if (this.#condition.residual.length > 0) return [...traffic.keys()];
    const present = groupBy(
      await table.first(new Map([...traffic].map(([key, { came }]) => [key, came.length + 1]))),
      ({ key }) => key,
    );
    return [...traffic].flatMap(([key, { went, came }]) => {
      const count = present.get(key)?.length ?? 0;
      return count + went.length > came.length === count > 0 ? [] : key;
    });
  }

  /** Looks whether these rows have a partner, and shows them accordingly. */
  async #settle(half: Half, rows: readonly Member[]): Promise<void> {
    if (!isShown(half) || rows.length === 0) return;
    const [other, matched] = [this.#opposite(half), new Set<string>()];
    const byKey = groupBy(
      rows.filter(({ key }) => key),
      ({ key }) => key as string,
    );
    if (this.#condition.residual.length === 0) {
      for (const { key } of await other.table.first(new Map([...byKey.keys()].map((own) => [own, 1]))))
        for (const { id } of byKey.get(key as string) ?? []) matched.add(id);
      return this.#show(half, rows, matched);
    }
    for (const { id } of rows) this.forgive(pairId(half, id, ''));
    for await (const partners of this.#members(other, [...byKey.keys()])) {
      await this.each(partners, (partner) => {
        for (const member of byKey.get(partner.key as string) ?? []) {
          const id = pairId(half, member.id, onlyTests(this.#plan.type) ? '' : partner.id);
          if (!matched.has(member.id) && this.#joined(id, half, member, partner)) matched.add(member.id);
        }
      });
      if (matched.size === rows.length) break;
    }
    return this.#show(half, rows, matched);
  }

  async #show(half: Half, rows: readonly Member[], matched: Pick<ReadonlySet<string>, 'has'>): Promise<void> {
    if (!isShown(half)) return;
    const padding = onlyTests(this.#plan.type) ? [] : this.#opposite(half).nulls;
    await this.each(rows, ({ id, values }) => {
      const isRow = half.shows[Number(matched.has(id))];
      this.changed.set(pairId(half, id, ''), isRow ? sideBySide(half, values, padding) : undefined);
    });
  }

  /** Undefined if the further conditions do not hold. */
  #joined(id: string, own: Half, member: Member, partner: Member): Values | undefined {
    const row = sideBySide(own, member.values, partner.values);
    return this.#condition.residual.length === 0 || this.attempt(id, row, this.#columns, this.#holds)
      ? row
      : undefined;
  }

  readonly #holds = (row: Values): boolean =>
    this.#condition.residual.every(({ evaluate }) => evaluate(row) === true);

  async *#members({ table, needed, columns }: Half, keys: readonly string[]): AsyncIterable<Member[]> {
    const memberOf = ({ id, key, payload }: StoredRow): Member => ({
      id,
      key,
      values: spread(unpacked(payload), needed, columns.length),
    });
    for await (const page of pagesWithKeys(table, keys)) {
      this.#reach(page.length);
      yield page.map(memberOf);
    }
  }

  #remove(half: Half, id: string): void {
    this.#drop(pairId(half, id, ''));
  }

  #drop(id: string): void {
    this.forgive(id);
    this.changed.set(id, undefined);
  }

  #reach(rows: number): void {
    this.reach(rows, 'join', this.#plan.at);
  }

  #opposite({ side }: Half): Half {
    return this.#halves[side === 'left' ? 'right' : 'left'];
  }
}

function isShown({ shows }: Half): boolean {
  return shows[0] || shows[1];
}

function trafficOf(changes: readonly RowChange<Member & StateRow>[]): Map<string, Traffic> {
  const traffic = new Map<string, Traffic>();
  const ofKey = (key: string): Traffic => getOrCreate(traffic, key, (): Traffic => ({ went: [], came: [] }));
  for (const { id, before, after } of changes) {
    if (before?.key) ofKey(before.key).went.push(id);
    if (after?.key) ofKey(after.key).came.push(after);
  }
  return traffic;
}

function sideBySide({ side }: Half, own: Values, other: Values): Values {
  return side === 'left' ? own.concat(other) : other.concat(own);
}

/** A row without a partner has the empty id for one. */
function pairId({ side }: Half, own: string, other: string): string {
  const [left, right] = side === 'left' ? [own, other] : [other, own];
  return idOf(`j${left}${right}/${left.length}`);
}
