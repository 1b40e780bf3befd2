import { at, groupBy } from '../../core/collections.ts';
import type { Value } from '../../core/values/types.ts';
import { onlyTests } from '../plan/build.ts';
import { joinKeyOf, type Side, type SplitCondition, splitCondition } from '../plan/join-keys.ts';
import type { Join, Plan } from '../plan/plan.ts';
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
  { keys, residual }: SplitCondition,
  execution: Execution,
): readonly { l: number; r: number }[] {
  const keysOf = (rows: readonly SqlRow[], side: Side): (string | null)[] => {
    const keyOf = execution.guard((row: SqlRow) => joinKeyOf(keys, side, row.values));
    return rows.map((row) => keyOf(row) ?? null);
  };
  const [leftKeys, rightKeys] = [keysOf(left, 'left'), keysOf(right, 'right')];
  const candidates = countCandidates(leftKeys, rightKeys);
  execution.spend(candidates + left.length + right.length);
  if (residual.length === 0) execution.requireRoom(candidates);

  const holds = execution.guard(({ values }: SqlRow) =>
    residual.every(({ evaluate }) => evaluate(values) === true),
  );
  let found = 0;
  return joinKeys(leftKeys, rightKeys, (leftIndex, rightIndex) => {
    if (residual.length === 0) return true;
    const { values, origin } = at(left, leftIndex);
    const isMatch = holds({ values: values.concat(at(right, rightIndex).values), origin }) === true;
    if (isMatch) execution.requireRoom(++found);
    return isMatch;
  });
}

/** Known before the join runs, so that one that is too large is refused at once. */
function countCandidates(left: readonly (string | null)[], right: readonly (string | null)[]): number {
  const byKey = groupBy(right, (key) => key);
  return left.reduce((total, key) => total + (key === null ? 0 : (byKey.get(key)?.length ?? 0)), 0);
}
