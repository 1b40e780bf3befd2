import { getOrCreate, groupBy } from '../../../core/collections.ts';
import { pick } from '../../../core/row.ts';
import type { Column } from '../../../core/values/types.ts';
import type { Values } from '../../../sql/expression.ts';
import { lengthClass, type Span, spanIndex, UNBOUNDED_END } from '../../../sql/plan/join-range.ts';
import type { Side } from '../../../sql/plan/term.ts';
import type { StateRow, StateTable, StoredRow, Stretch } from '../../../stores/view-state.ts';
import { numberRank, packed, spread, unpacked } from './encoding.ts';
import { exchange, pagesIn, pagesWithKeys } from './tables.ts';

/** What decides whom a row can meet. */
export interface Seeker {
  readonly id: string;
  /** Null for a row that can meet nothing. */
  readonly key?: string | null;
  /** Only in a join with a range. */
  readonly span?: Span;
}

export interface Member extends Seeker {
  readonly values: Values;
}

export interface HalfLayout {
  readonly side: Side;
  readonly table: StateTable;
  /** In a join with a range: for each side, the longest span that each class of lengths has had. */
  readonly lengths: StateTable | undefined;
  readonly columns: readonly Column[];
  readonly needed: readonly number[];
  /** Whether a row of it that has no partner, and one that has, is by itself a row of the join. */
  readonly shows: readonly [unmatched: boolean, matched: boolean];
}

/** The stored rows of one side of a join. */
export class Half {
  readonly side: Side;
  readonly table: StateTable;
  readonly columns: readonly Column[];
  readonly shows: HalfLayout['shows'];
  readonly nulls: Values;
  readonly #layout: HalfLayout;

  constructor(layout: HalfLayout) {
    ({ side: this.side, table: this.table, columns: this.columns, shows: this.shows } = layout);
    this.nulls = layout.columns.map(() => null);
    this.#layout = layout;
  }

  get isShown(): boolean {
    return this.shows[0] || this.shows[1];
  }

  /** Gives the changed rows as they were, and as they are. `removed` are the ids that have no row now. */
  async store(
    members: ReadonlyMap<string, Member | undefined>,
  ): Promise<{ went: Seeker[]; came: Member[]; removed: string[] }> {
    const rows = new Map<string, (StateRow & { member: Member }) | undefined>();
    for (const [id, member] of members) rows.set(id, member && this.#rowOf(member));
    const [went, came, removed]: [Seeker[], Member[], string[]] = [[], [], []];
    for (const { id, before, after } of await exchange(this.table, rows)) {
      if (before?.key) went.push(this.#layout.lengths ? this.#memberOf(before) : before);
      if (after) came.push(after.member);
      else removed.push(id);
    }
    await this.#noteLengths(came);
    return { went, came, removed };
  }

  /** The rows that any of these can meet, and a few more. */
  async *near(seekers: readonly Seeker[]): AsyncIterable<Member[]> {
    const byKey = groupBy(
      seekers.filter(({ key }) => key),
      ({ key }) => key as string,
    );
    const lengths = this.#layout.lengths && byKey.size > 0 && (await this.#lengths());
    const pages = lengths
      ? pagesIn(
          this.table,
          [...byKey].flatMap(([key, own]) => stretchesFor(key, own, lengths)),
        )
      : pagesWithKeys(this.table, [...byKey.keys()]);
    for await (const page of pages) yield page.map((row) => this.#memberOf(row));
  }

  #rowOf(member: Member): StateRow & { member: Member } {
    const { id, key, span, values } = member;
    const own = pick(values, this.#layout.needed);
    if (!span) return { member, key, payload: packed(own) };
    return { member, key, payload: packed([...own, span]), ranks: [rankOf(lengthClass(span), span[0]) + id] };
  }

  #memberOf({ id, key, payload }: StoredRow): Member {
    const [{ needed, columns }, own] = [this.#layout, unpacked(payload)];
    return {
      id,
      key,
      span: own[needed.length] as Span | undefined,
      values: spread(own, needed, columns.length),
    };
  }

  async #lengths(): Promise<Map<number, number>> {
    const stored = (await this.#layout.lengths?.get([this.side]))?.get(this.side);
    return new Map(JSON.parse(stored?.payload ?? '[]'));
  }

  async #noteLengths(members: readonly Member[]): Promise<void> {
    if (!this.#layout.lengths || members.length === 0) return;
    const lengths = await this.#lengths();
    for (const { span } of members)
      if (span)
        lengths.set(lengthClass(span), Math.max(lengths.get(lengthClass(span)) ?? 0, span[1] - span[0]));
    await exchange(this.#layout.lengths, new Map([[this.side, { payload: JSON.stringify([...lengths]) }]]));
  }
}

function rankOf(lengths: number, start: number): string {
  return lengths.toString(36) + numberRank(Math.max(start, -UNBOUNDED_END));
}

/** They do not overlap, so no row is read twice. */
function stretchesFor(
  key: string,
  seekers: readonly Seeker[],
  lengths: ReadonlyMap<number, number>,
): Omit<Stretch, 'limit'>[] {
  const spans = seekers.map(({ span }) => span as Span).sort(([one], [other]) => one - other);
  return [...lengths].flatMap(([kind, longest]) => {
    const merged: [number, number][] = [];
    for (const [low, high] of spans) {
      const last = merged.at(-1);
      if (last && low - longest <= last[1] + 1) last[1] = Math.max(last[1], high);
      else if (low - longest <= high) merged.push([low - longest, high]);
    }
    return merged.map(([from, to]) => ({ key, from: rankOf(kind, from), to: rankOf(kind, to + 1) }));
  });
}

/** Gives a search for those of these rows that a row of the other side can meet. */
export function searchAmong<Own extends Seeker>(
  seekers: readonly Own[],
): (partner: Seeker) => readonly Own[] {
  const byKey = groupBy(seekers, ({ key }) => key);
  const indexes = new Map<Seeker['key'], (span: Span) => Own[]>();
  return ({ key, span }) => {
    const own = byKey.get(key) ?? [];
    return span
      ? getOrCreate(indexes, key, () => spanIndex(own, (seeker) => seeker.span as Span))(span)
      : own;
  };
}
