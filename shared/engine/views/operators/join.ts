import type { Column } from '../../../core/values/types.ts';
import type { Values } from '../../../sql/expression.ts';
import { onlyTests } from '../../../sql/plan/build.ts';
import { joinKeyOf, type SplitCondition, splitCondition } from '../../../sql/plan/join-keys.ts';
import { spanOf } from '../../../sql/plan/join-range.ts';
import type { Join } from '../../../sql/plan/plan.ts';
import type { Side } from '../../../sql/plan/term.ts';
import type { StateTable } from '../../../stores/view-state.ts';
import { idOf, keyOf } from './encoding.ts';
import { Half, type Member, type Seeker, searchAmong } from './join-half.ts';
import { type Delta, Operator, type Workspace } from './operator.ts';

/** The changes to one side's rows. */
interface Traffic {
  readonly went: readonly Seeker[];
  readonly came: readonly Member[];
}

/** It stores both sides by their keys and spans. Whether a row has a partner is looked up and not counted, so nothing can drift. */
export class Joining extends Operator {
  readonly #plan: Join;
  readonly #condition: SplitCondition;
  readonly #halves: Readonly<Record<Side, Half>>;
  readonly #columns: readonly Column[];

  constructor(workspace: Workspace, name: string, plan: Join) {
    super(workspace, name);
    this.#plan = plan;
    this.#condition = splitCondition(plan);
    const lengths = this.#condition.range && this.table('lengths');
    this.#halves = { left: this.#half('left', lengths), right: this.#half('right', lengths) };
    this.#columns = [...plan.left.columns, ...plan.right.columns];
  }

  #half(side: Side, lengths: StateTable | undefined): Half {
    const { type, [side]: input } = this.#plan;
    const isTested = (test: string): boolean => type === test && side === 'left';
    return new Half({
      side,
      table: this.table(side, lengths ? { ranks: 1 } : { isKeyed: true }),
      lengths,
      columns: input.columns,
      needed: this.workspace.view.needs(input),
      shows: [type === side || type === 'full' || isTested('anti'), isTested('semi')],
    });
  }

  protected async take(delta: Delta, side: Side): Promise<void> {
    const own = this.#halves[side];
    const { removed, ...traffic } = await own.store(await this.#membersIn(own, delta));
    if (own.isShown) await this.each(removed, (id) => this.#drop(pairId(own, id, '')));
    if (!onlyTests(this.#plan.type)) return this.#show(own, traffic.came, await this.#pair(own, traffic));
    if (side === 'left') return this.#settle(own, traffic.came);
    for await (const rows of this.#near(this.#halves.left, await this.#decisive(own, traffic)))
      await this.#settle(this.#halves.left, rows);
  }

  async #membersIn({ side, columns }: Half, delta: Delta): Promise<Map<string, Member | undefined>> {
    const [{ keys, range }, members] = [this.#condition, new Map<string, Member | undefined>()];
    const keyIn = (row: Values): string | null => joinKeyOf(keys, side, row);
    await this.each(delta, ([id, values]) => {
      if (!values) this.forgive(id, side);
      const key = values && this.attempt(id, values, columns, keyIn, side);
      const span = values && range && typeof key === 'string' ? spanOf(range, side, values) : undefined;
      members.set(
        id,
        values && { id, values, span, key: typeof key === 'string' && (span || !range) ? keyOf(key) : null },
      );
    });
    return members;
  }

  /** Takes back the pairs of the rows that went, and makes those of the rows that came. Gives the ids that found a partner. */
  async #pair(own: Half, traffic: Traffic): Promise<Set<string>> {
    const [other, matched] = [this.#opposite(own), new Set<string>()];
    const [wentNear, cameNear] = [searchAmong(traffic.went), searchAmong(traffic.came)];
    for await (const partners of this.#near(other, [...traffic.went, ...traffic.came])) {
      const [taken, doubtful]: [Member[], Member[]] = [[], []];
      await this.each(partners, (partner) => {
        const [went, came] = [wentNear(partner), cameNear(partner)];
        this.#reach(Math.max(went.length + came.length - 1, 0));
        for (const { id } of went) this.#drop(pairId(own, id, partner.id));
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
  async #decisive({ table }: Half, { went, came }: Traffic): Promise<Seeker[]> {
    const all = [...went, ...came];
    if (this.#condition.residual.length > 0) return all;
    const [gone, added] = [countsByKey(went), countsByKey(came)];
    const present = countsByKey(
      await table.first(new Map([...countsByKey(all).keys()].map((key) => [key, (added.get(key) ?? 0) + 1]))),
    );
    return all.filter(({ key }) => {
      const [now = 0, fewer = 0, more = 0] = [present, gone, added].map((counts) =>
        counts.get(key as string),
      );
      return now + fewer > more !== now > 0;
    });
  }

  /** Looks whether these rows have a partner, and shows them accordingly. */
  async #settle(half: Half, rows: readonly Member[]): Promise<void> {
    if (!half.isShown || rows.length === 0) return;
    const [other, matched, rowsNear] = [this.#opposite(half), new Set<string>(), searchAmong(rows)];
    if (this.#condition.residual.length === 0) {
      for (const partner of await other.table.first(
        new Map([...countsByKey(rows).keys()].map((key) => [key, 1])),
      ))
        for (const { id } of rowsNear(partner)) matched.add(id);
      return this.#show(half, rows, matched);
    }
    for (const { id } of rows) this.forgive(pairId(half, id, ''));
    for await (const partners of this.#near(other, rows)) {
      await this.each(partners, (partner) => {
        for (const member of rowsNear(partner)) {
          const id = pairId(half, member.id, onlyTests(this.#plan.type) ? '' : partner.id);
          if (!matched.has(member.id) && this.#joined(id, half, member, partner)) matched.add(member.id);
        }
      });
      if (matched.size === rows.length) break;
    }
    return this.#show(half, rows, matched);
  }

  async #show(half: Half, rows: readonly Member[], matched: Pick<ReadonlySet<string>, 'has'>): Promise<void> {
    if (!half.isShown) return;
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

  async *#near(half: Half, seekers: readonly Seeker[]): AsyncIterable<Member[]> {
    for await (const page of half.near(seekers)) {
      this.#reach(page.length);
      yield page;
    }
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

function countsByKey(rows: readonly Seeker[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { key } of rows) if (key) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

function sideBySide({ side }: Half, own: Values, other: Values): Values {
  return side === 'left' ? own.concat(other) : other.concat(own);
}

/** A row without a partner has the empty id for one. */
function pairId({ side }: Half, own: string, other: string): string {
  const [left, right] = side === 'left' ? [own, other] : [other, own];
  return idOf(`j${left}${right}/${left.length}`);
}
