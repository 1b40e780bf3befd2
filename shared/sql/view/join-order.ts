import { at } from '../../core/collections.ts';
import { NotForViews, type Position } from '../errors.ts';
import { columnTerms, filter, join, reshaped } from '../plan/build.ts';
import { splitCondition } from '../plan/join-keys.ts';
import { rangeOf } from '../plan/join-range.ts';
import type { Join, Plan } from '../plan/plan.ts';
import { conjuncts, relocated, sideOf, type Term } from '../plan/term.ts';
import { areUnique } from './dependencies.ts';

/** Gives a view's joins their keys, wherever the query has written them. */

/** Rewrites a plan for a view, with conditions on its rows. */
export type Rewrite = (plan: Plan, conditions: readonly Term[]) => Plan;

/** One of the tables of an inner join. */
interface Member {
  readonly plan: Plan;
  /** The positions of its columns in the join's row. */
  readonly positions: readonly number[];
  readonly at: Position;
}

export function rewriteJoin(plan: Join, conditions: readonly Term[], rewrite: Rewrite): Plan {
  if (plan.type === 'inner') return rewriteInnerJoins(plan, conditions, rewrite);
  const width = plan.left.columns.length;
  const on = plan.conditions.flatMap(withSharedEqualities);
  // A filter may go below the side whose rows are all kept, and a join's condition below the other.
  const [kept, tested] = { full: [], right: ['right', 'left'] }[plan.type as string] ?? ['left', 'right'];
  const isOn =
    (side: string | undefined) =>
    (term: Term): boolean =>
      side !== undefined && sideOf(term, width) === side;
  const below = (side: string): Term[] =>
    (side === kept ? conditions : side === tested ? on : []).filter(isOn(side));
  const left = rewrite(plan.left, below('left'));
  const right = rewrite(
    plan.right,
    below('right').map((term) => relocated(term, (position) => position - width)),
  );
  const joined = { ...plan, left, right, conditions: on.filter((term) => !isOn(tested)(term)) };
  if (!canFindPartners(joined)) throw withoutKey(plan.at);
  return filter(
    joined,
    conditions.filter((term) => !isOn(kept)(term)),
  );
}

/** In the order of the query, except that a table waits until one that it has a key with has been joined. */
function rewriteInnerJoins(plan: Join, conditions: readonly Term[], rewrite: Rewrite): Plan {
  const open = new Set<Term>();
  const tables = membersOf(plan, 0, plan.at, open);
  for (const term of conditions) open.add(term);
  for (const term of [...open].flatMap(withSharedEqualities)) open.add(term);
  const within = (positions: readonly number[]): Term[] =>
    [...open].filter(({ reads }) => [...reads].every((position) => positions.includes(position)));
  const placed = (terms: readonly Term[], positions: readonly number[]): Term[] =>
    terms.map((term) => relocated(term, (position) => positions.indexOf(position)));
  const take = (positions: readonly number[]): Term[] =>
    placed(
      within(positions).filter((term) => open.delete(term)),
      positions,
    );

  const waiting = tables.map((table) => ({ ...table, plan: rewrite(table.plan, take(table.positions)) }));
  let joined = waiting.shift() as Member;
  while (waiting.length > 0) {
    const joinWith = ({ plan: right, positions, at: position }: Member): Member & { plan: Join } => {
      const all = [...joined.positions, ...positions];
      return {
        plan: join('inner', joined.plan, right, placed(within(all), all), position),
        positions: all,
        at: position,
      };
    };
    const candidates = waiting.map(joinWith);
    const next =
      candidates.find(({ plan: own }) => hasKey(own)) ??
      candidates.find(({ plan: own }) => canFindPartners(own));
    if (!next) throw withoutKey(at(waiting, 0).at);
    waiting.splice(candidates.indexOf(next), 1);
    take(next.positions);
    joined = next;
  }
  const [{ positions }, terms] = [joined, columnTerms(joined.plan)];
  const isInOrder = positions.every((position, index) => position === index);
  return filter(
    isInOrder
      ? joined.plan
      : reshaped(joined.plan, plan.columns, (position) => terms[positions.indexOf(position)]),
    [...open],
  );
}

function membersOf(plan: Plan, first: number, position: Position, conditions: Set<Term>): Member[] {
  if (plan.kind !== 'join' || plan.type !== 'inner')
    return [{ plan, positions: plan.columns.map((_, index) => first + index), at: position }];
  const members = [
    ...membersOf(plan.left, first, plan.at, conditions),
    ...membersOf(plan.right, first + plan.left.columns.length, plan.at, conditions),
  ];
  for (const term of plan.conditions) conditions.add(relocated(term, (own) => first + own));
  return members;
}

/** The condition, and before it the equalities of two columns that every branch of its `or` has. */
function withSharedEqualities(condition: Term): Term[] {
  const nameOf = ({ operator, operands = [] }: Term): string | undefined =>
    operator === '=' && operands.every(({ position }) => position !== undefined)
      ? operands
          .map(({ position }) => position)
          .sort()
          .join()
      : undefined;
  const [first = [], ...others] = conjuncts(condition, 'or').map((branch) =>
    conjuncts(branch).filter(nameOf),
  );
  const common = first.filter((term) =>
    others.every((branch) => branch.some((own) => nameOf(own) === nameOf(term))),
  );
  return others.length > 0 ? [...common, condition] : [condition];
}

function hasKey(plan: Join): boolean {
  return splitCondition(plan).keys.length > 0;
}

/** A range needs no key, and nor does a side of one row, such as a total. */
function canFindPartners(plan: Join): boolean {
  return hasKey(plan) || rangeOf(plan) !== undefined || areUnique(plan.left, []) || areUnique(plan.right, []);
}

function withoutKey(position: Position): NotForViews {
  const fix =
    'Add an equality between the two sides, such as a.day = b.day, or a range with two ends. Other conditions may stand beside it.';
  return new NotForViews(
    `Without an equality, each change would meet every row of the other side. ${fix}`,
    position,
  );
}
