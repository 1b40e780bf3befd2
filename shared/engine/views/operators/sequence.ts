import { at, groupBy } from '../../../core/collections.ts';
import { pick } from '../../../core/row.ts';
import type { Values } from '../../../sql/expression.ts';
import type { Sequence } from '../../../sql/plan/plan.ts';
import type { Step } from '../../../sql/plan/walker.ts';
import { partitionOf, stepOf } from '../../../sql/run/sequence.ts';
import { orderText } from '../../../sql/types/order-text.ts';
import { LAST_RANK, type RowChange, type StateTable, type StoredRow } from '../../../stores/view-state.ts';
import { keyOf, madeId, packed, rankOf, spread, unpacked } from './encoding.ts';
import { byRank, type Link, Mending, type Read, type Reading, type Walk } from './mending.ts';
import { type Delta, Operator, shown, type Workspace } from './operator.ts';
import { justAfter, pagesIn } from './tables.ts';

interface Placed extends Link {
  readonly key: string;
  /** The part of its payload that says what the row is. */
  readonly text: string;
}

interface Pending {
  readonly key: string;
  readonly reading: Reading;
  request?: Read;
  answer: readonly Link[];
}

/** Between a payload's memo and the row. JSON has no such character. */
const SEPARATOR = '\x01';

/** Sessions and patterns. It stores each partition's rows in order, and walks again only the stretch that a change reaches. */
export class Walking extends Operator {
  readonly #plan: Sequence;
  readonly #needed: readonly number[];
  readonly #rows: StateTable = this.table('rows', { ranks: 1 });

  constructor(workspace: Workspace, name: string, plan: Sequence) {
    super(workspace, name);
    this.#plan = plan;
    this.#needed = workspace.view.needs(plan.input);
  }

  protected async take(delta: Delta): Promise<void> {
    const stored = await this.#rows.get([...delta.keys()]);
    const [went, came, writes]: [Placed[], Placed[], Map<string, RowChange>] = [[], [], new Map()];
    await this.each(delta, ([id, row]) => {
      const own = stored.get(id);
      const before = own && this.#linkOf(own);
      if (!row) this.forgive(id);
      const after =
        row && this.attempt(id, row, this.#plan.input.columns, () => this.#freshLink(id, row, before));
      if (before?.text === after?.text && before?.key === after?.key) return;
      if (before) went.push(before);
      if (after) came.push(after);
      else if (before) this.#show(before, undefined, []);
      writes.set(id, { id, before: own, after: undefined });
    });
    await this.#readTogether(this.#mendings(went, came, writes));
    await this.#rows.put([...writes.values()]);
  }

  /**
   * Of an input's rows from before a time, those that can go without changing what comes of the later ones. That takes
   * each partition from its start, so it adds the earlier rows that are not among these.
   */
  async spare(ids: readonly string[], time: string): Promise<string[]> {
    const [stored, line] = [await this.#rows.get(ids), orderText(time)];
    const keys = [...new Set([...stored.values()].map(({ key }) => key as string))];
    const beside = (
      from: string,
      to: string,
      direction: Read['direction'],
    ): ReturnType<StateTable['ranked']> =>
      this.#rows.ranked(
        keys.map((key) => ({ key, from, to, limit: 1 })),
        direction,
      );
    const goOn = new Set((await beside(line, LAST_RANK, 'asc')).map(({ key }) => key));
    const ends = (await beside('', line, 'desc')).map((last) => {
      const { key, rank, memo } = this.#linkOf(last);
      const needed = memo.since === null ? memo.from : orderText(memo.since);
      return { key, from: '', to: (goOn.has(key) && needed) || justAfter(rank) };
    });
    const spare = ids.filter((id) => !stored.has(id));
    for await (const page of pagesIn(this.#rows, ends)) for (const { id } of page) spare.push(id);
    return spare;
  }

  #mendings(went: readonly Placed[], came: readonly Placed[], writes: Map<string, RowChange>): Pending[] {
    const [outdated, fresh] = [new Set(writes.keys()), groupBy(came, ({ key }) => key)];
    const walk: Walk = {
      lookback: this.#plan.walker.lookback,
      step: (rows, start, since) => stepOf(this.#plan, rows, start, since),
      passed: (link, step, rows) => {
        this.#show(link, step, rows);
        const { id, key, rank, text, memo, stored } = link as Placed;
        const payload = JSON.stringify([memo.from, memo.since, memo.made]) + text;
        if (payload !== stored?.payload || link.isFresh)
          writes.set(id, { id, before: stored, after: { key, ranks: [rank], payload } });
      },
    };
    return [...groupBy([...went, ...came], ({ key }) => key)].map(([key, changed]) => {
      const changes = {
        marks: changed.map(({ rank }) => rank).sort(),
        fresh: fresh.get(key)?.sort(byRank) ?? [],
        outdated,
      };
      return { key, reading: new Mending(changes, walk).run(), answer: [] };
    });
  }

  async #readTogether(all: Pending[]): Promise<void> {
    for (let pending = all; pending.length > 0; ) {
      const unfinished: Pending[] = [];
      await this.each(pending, (own) => {
        const { done, value } = own.reading.next(own.answer);
        if (!done) unfinished.push({ ...own, request: value, answer: [] });
      });
      for (const [direction, asking] of groupBy(unfinished, ({ request }) => request?.direction)) {
        if (!direction) continue;
        const rows = await this.#rows.ranked(
          asking.map(({ key, request }) => ({ key, ...(request as Read) })),
          direction,
        );
        this.reach(rows.length, this.#plan.name, this.#plan.at);
        for (const [stretch, own] of groupBy(rows, (row) => row.stretch))
          at(asking, stretch).answer = own.map((row) => this.#linkOf(row));
      }
      pending = unfinished;
    }
  }

  /** Passes on what the step from this row makes, and takes back the rest of what one made before. */
  #show({ id, memo }: Link, step: Step | undefined, rows: readonly Values[]): void {
    const [made, [culprit = 0, error]] = [step?.made ?? [], step?.failure ?? []];
    for (let index = 0; index < Math.max(made.length, memo.made); index++) {
      const [place = 0, added] = made[index] ?? [];
      this.changed.set(madeId(id, index), added && at(rows, place).concat(added));
    }
    memo.made = made.length;
    if (error) this.blame(id, error, shown(at(rows, culprit), this.#plan.input.columns), 'step');
    else this.forgive(id, 'step');
  }

  #freshLink(id: string, row: Values, before: Link | undefined): Placed | undefined {
    const [{ orderBy, ties }, partition] = [this.#plan, partitionOf(this.#plan, row)];
    if (partition === null) return undefined;
    const order = orderBy.map((key) => orderText(key.expression.evaluate(row), key)).join('');
    const rank = rankOf(order + (ties?.evaluate(row) ?? '')) + id;
    const memo = { from: null, since: null, made: before?.memo.made ?? 0 };
    const text = `${SEPARATOR}${packed([...pick(row, this.#needed), rank])}`;
    return {
      id,
      key: keyOf(partition),
      rank,
      text,
      values: row,
      memo,
      stored: before?.stored,
      isFresh: true,
    };
  }

  #linkOf(stored: StoredRow): Placed {
    const { id, key, payload } = stored;
    const split = payload.indexOf(SEPARATOR);
    const [[from, since, made], own] = [
      JSON.parse(payload.slice(0, split)),
      unpacked(payload.slice(split + 1)),
    ];
    const values = spread(own, this.#needed, this.#plan.input.columns.length);
    return {
      id,
      key: key as string,
      rank: own.at(-1) as string,
      text: payload.slice(split),
      values,
      memo: { from, since, made },
      stored,
    };
  }
}
