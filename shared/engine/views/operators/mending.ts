import { at, firstIndex } from '../../../core/collections.ts';
import type { Values } from '../../../sql/expression.ts';
import type { Step } from '../../../sql/plan/walker.ts';
import { LAST_RANK, type StoredRow } from '../../../stores/view-state.ts';
import { justAfter } from './tables.ts';

/**
 * Takes up the walk through one partition where a change is first felt, and leaves it where it falls in with the earlier
 * walk. For that, each row keeps a memo of how the walk stood when it had passed that row.
 */

export interface Memo {
  /** The rank of the earliest start whose step looked beyond this row. Nothing before that bears on the later rows. */
  from: string | null;
  since: string | null;
  /** How many rows the step that started here made. */
  made: number;
}

export interface Link {
  readonly id: string;
  readonly rank: string;
  readonly values: Values;
  readonly memo: Memo;
  readonly stored: StoredRow | undefined;
  /** It has changed in this transaction. */
  readonly isFresh?: boolean;
}

/** Stored rows, as they were before this transaction. */
export interface Read {
  readonly direction: 'asc' | 'desc';
  readonly from: string;
  readonly to: string;
  readonly limit: number;
}

/** It asks for rows, or for nothing when others should have a turn. So many partitions can share each trip to the store. */
export type Reading<Result = void> = Generator<Read | undefined, Result, readonly Link[]>;

export interface PartitionChanges {
  /** In order: the ranks that changed rows had, and those that they have. */
  readonly marks: readonly string[];
  /** The changed rows that it has now, in order. */
  readonly fresh: readonly Link[];
  /** The ids whose stored rows no longer count. */
  readonly outdated: { has(id: string): boolean };
}

export interface Walk {
  readonly lookback: number;
  step(rows: readonly Values[], start: number, since: string | null): Step;
  /** Hears of each row that the walk has passed, with its step if one started there. */
  passed(link: Link, step: Step | undefined, rows: readonly Values[]): void;
}

const FIRST_READ = 8;
const LONGEST_READ = 256;
const STEPS_AT_ONCE = 256;

export class Mending {
  readonly #changes: PartitionChanges;
  readonly #walk: Walk;
  /** The rows that have been read, as they are now. */
  #links: Link[] = [];
  #rows: Values[] = [];
  /** Every row below this rank is among them, from where they begin. */
  #readUpTo = '';
  #freshTaken = 0;
  #marksPassed = 0;

  constructor(changes: PartitionChanges, walk: Walk) {
    this.#changes = changes;
    this.#walk = walk;
  }

  *run(): Reading {
    while (this.#marksPassed < this.#changes.marks.length)
      yield* this.#mendFrom(at(this.#changes.marks, this.#marksPassed));
  }

  *#mendFrom(mark: string): Reading {
    const start = yield* this.#restartBefore(mark);
    // For the rows from `mark` on: the start that first looked beyond each.
    const froms: string[] = [];
    for (let [place, looked, steps] = [start, start, 0]; ; ) {
      while (place >= this.#links.length && this.#readUpTo !== LAST_RANK) yield* this.#readOn(place);
      if (place >= this.#links.length) break;
      const step = yield* this.#stepAt(place);
      for (looked = Math.max(looked, place); looked < step.reach; looked++)
        froms[looked] = at(this.#links, place).rank;
      const wasSame = this.#pass(place, step, (own) =>
        at(this.#links, own).rank < mark ? undefined : (froms[own] ?? null),
      );
      place = step.next;
      if (wasSame && this.#hasLeftChanges(place - 1)) return;
      if (step.failure || ++steps % STEPS_AT_ONCE === 0) yield undefined;
    }
    this.#marksPassed = this.#changes.marks.length;
  }

  /** Reads the rows that the walk needs before its restart, and gives the place of that. */
  *#restartBefore(mark: string): Reading<number> {
    const { lookback } = this.#walk;
    let earlier = yield { direction: 'desc', from: '', to: mark, limit: Math.max(lookback, 1) };
    const from = earlier[0]?.memo.from ?? mark;
    if (from !== mark)
      earlier = lookback > 0 ? yield { direction: 'desc', from: '', to: from, limit: lookback } : [];
    this.#links = earlier.toReversed();
    this.#rows = this.#links.map(({ values }) => values);
    this.#readUpTo = from;
    const { fresh } = this.#changes;
    this.#freshTaken = firstIndex(fresh.length, (index) => at(fresh, index).rank >= from);
    return earlier.length;
  }

  /** A step that has run out of rows is taken again with twice as many. */
  *#stepAt(place: number): Reading<Step> {
    for (;;) {
      const step = this.#walk.step(this.#rows, place, this.#links[place - 1]?.memo.since ?? null);
      if (step.reach < this.#rows.length || this.#readUpTo === LAST_RANK) return step;
      yield* this.#readOn(place);
    }
  }

  *#readOn(place: number): Reading {
    const [{ fresh, outdated }, { length }] = [this.#changes, this.#links];
    const limit = Math.max(FIRST_READ, Math.min(length, LONGEST_READ), length - place);
    const stored = yield { direction: 'asc', from: this.#readUpTo, to: LAST_RANK, limit };
    this.#readUpTo = stored.length < limit ? LAST_RANK : justAfter(at(stored, limit - 1).rank);
    const links = stored.filter(({ id }) => !outdated.has(id));
    for (; (fresh[this.#freshTaken]?.rank ?? LAST_RANK) < this.#readUpTo; this.#freshTaken++)
      links.push(at(fresh, this.#freshTaken));
    for (const link of links.sort(byRank)) {
      this.#links.push(link);
      this.#rows.push(link.values);
    }
  }

  /** `fromAt` is undefined for a row whose `from` no change can have touched. Says whether the last row's memo is as it was. */
  #pass(start: number, step: Step, fromAt: (place: number) => string | null | undefined): boolean {
    let isSame = false;
    for (let place = start; place < step.next; place++) {
      const [link, from, since] = [at(this.#links, place), fromAt(place), step.since ?? null];
      isSame = !link.isFresh && from === link.memo.from && since === link.memo.since;
      Object.assign(link.memo, { since }, from === undefined ? {} : { from });
      this.#walk.passed(link, place === start ? step : undefined, this.#rows);
    }
    return isSame;
  }

  /** Whether every change so far lies before all that bears on the rows after this one, and the next beyond all that has been read. */
  #hasLeftChanges(place: number): boolean {
    const [links, { marks }] = [this.#links, this.#changes];
    const { from } = at(links, place).memo;
    const restart =
      from === null ? place + 1 : firstIndex(links.length, (index) => at(links, index).rank >= from);
    const earliest = links[Math.min(restart - this.#walk.lookback, place)]?.rank ?? '';
    const passed = firstIndex(marks.length, (index) => at(marks, index) >= earliest);
    if ((marks[passed] ?? LAST_RANK) < this.#readUpTo) return false;
    this.#marksPassed = passed;
    return true;
  }
}

export function byRank(one: Pick<Link, 'rank'>, other: Pick<Link, 'rank'>): number {
  return one.rank < other.rank ? -1 : 1;
}
