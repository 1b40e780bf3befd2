import { at, groupBy } from '../../core/collections.ts';
import type { Value } from '../../core/values/types.ts';
import { onlyTests } from '../plan/build.ts';
import { joinKeyOf, type SplitCondition, splitCondition } from '../plan/join-keys.ts';
import { type JoinRange, type Span, spanIndex, spanOf } from '../plan/join-range.ts';
import type { Join, Plan } from '../plan/plan.ts';
import type { Side } from '../plan/term.ts';
import { joinKeys } from './alasql.ts';
import type { Execution } from './execution.ts';
import { carriedBy, derive, mergeOrigins, NOTHING_CARRIED, type Relation, type SqlRow } from './relation.ts';

/** A joined row carries the system fields of its left row, or of its right one if the left has none. */
export function join(plan: Join, left: Relation, right: Relation, execution: Execution): Relation {
  const [{ type }, condition] = [plan, splitCondition(plan)];
  const nulls = ({ columns }: Plan): Value[] => columns.map(() => null);
  return {
    carries: left.carries || (right.carries && !onlyTests(type)),
    run() {
      const [leftRows, rightRows] = [left.run(), right.run()];
      const pairs = matchingPairs(leftRows, rightRows, condition, execution);
      const matches = groupBy(pairs, ({ l }) => l);
      if (onlyTests(type)) return leftRows.filter((_, index) => matches.has(index) === (type === 'semi'));

      const rows = leftRows.flatMap((row, index) => {
        const partners = matches.get(index)?.map(({ r }) => combine(row, at(rightRows, r)));
        return (
          partners ??
          (type === 'left' || type === 'full' ? [derive(row, [...row.values, ...nulls(plan.right)])] : [])
        );
      });
      if (type !== 'right' && type !== 'full') return rows;
      const matched = new Set(pairs.map(({ r }) => r));
      const unmatched = rightRows.filter((_, index) => !matched.has(index));
      return rows.concat(unmatched.map((row) => derive(row, [...nulls(plan.left), ...row.values])));
    },
    narrow: (wanted) =>
      [...wanted].every((index) => index < plan.left.columns.length) ? left.narrow?.(wanted) : undefined,
  };
}

/** It stands for one of the two rows, so that its failure is that row's alone. */
function combine(left: SqlRow, right: SqlRow): SqlRow {
  const values = [...left.values, ...right.values];
  const owner = [left, right].find((row) => carriedBy(row) !== NOTHING_CARRIED);
  return owner
    ? derive(owner, values)
    : { values, origin: mergeOrigins([left, right]), carried: NOTHING_CARRIED };
}

function matchingPairs(
  left: readonly SqlRow[],
  right: readonly SqlRow[],
  { keys, residual, range }: SplitCondition,
  execution: Execution,
): readonly { l: number; r: number }[] {
  const keysOf = (rows: readonly SqlRow[], side: Side): (string | null)[] => {
    const keyOf = execution.guard((row: SqlRow) => joinKeyOf(keys, side, row.values));
    return rows.map((row) => keyOf(row) ?? null);
  };
  const [leftKeys, rightKeys] = [keysOf(left, 'left'), keysOf(right, 'right')];
  const holds = execution.guard(({ values }: SqlRow) =>
    residual.every(({ evaluate }) => evaluate(values) === true),
  );
  let found = 0;
  const meet = (leftIndex: number, rightIndex: number): boolean => {
    if (residual.length === 0) return true;
    const { values, origin } = at(left, leftIndex);
    const isMatch = holds({ values: values.concat(at(right, rightIndex).values), origin }) === true;
    if (isMatch) execution.requireRoom(++found);
    return isMatch;
  };
  if (range) {
    const near = nearRows(right, rightKeys, range);
    return left.flatMap(({ values }, l) => {
      const candidates = near(leftKeys[l] ?? null, spanOf(range, 'left', values));
      execution.spend(candidates.length + 1);
      return candidates.flatMap((r) => (meet(l, r) ? { l, r } : []));
    });
  }
  const candidates = countCandidates(leftKeys, rightKeys);
  execution.spend(candidates + left.length + right.length);
  if (residual.length === 0) execution.requireRoom(candidates);
  return joinKeys(leftKeys, rightKeys, meet);
}

/** Gives a search for the places, in order, of the right rows that have a key and overlap a span. */
function nearRows(
  rows: readonly SqlRow[],
  keys: readonly (string | null)[],
  range: JoinRange,
): (key: string | null, span: Span | undefined) => number[] {
  const spans = rows.map(({ values }) => spanOf(range, 'right', values));
  const byKey = groupBy(
    [...rows.keys()].filter((place) => keys[place] !== null && spans[place]),
    (place) => keys[place],
  );
  const searches = new Map(
    [...byKey].map(([key, places]) => [key, spanIndex(places, (place) => spans[place] as Span)]),
  );
  return (key, span) =>
    (span &&
      searches
        .get(key)?.(span)
        .sort((one, other) => one - other)) ??
    [];
}

/** Known before the join runs, so that one that is too large is refused at once. */
function countCandidates(left: readonly (string | null)[], right: readonly (string | null)[]): number {
  const byKey = groupBy(right, (key) => key);
  return left.reduce((total, key) => total + (key === null ? 0 : (byKey.get(key)?.length ?? 0)), 0);
}
