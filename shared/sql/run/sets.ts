import { at } from '../../core/collections.ts';
import { canonicalKey } from '../../core/values/text.ts';
import type { Values } from '../expression.ts';
import type { Match } from '../plan/plan.ts';
import { groupByKey } from './alasql.ts';
import type { Execution } from './execution.ts';
import { carriedBy, mergeOrigins, type Relation, type SqlRow } from './relation.ts';

/** The `ums_id_` of an input row, where it has one. */
export type VersionOf = (carried: Values) => bigint | undefined;

/** Equal rows become one, which carries the system fields of the newest of them. */
export function distinct(input: Relation, versionOf: VersionOf): Relation {
  const newer = (best: SqlRow, row: SqlRow): SqlRow => {
    const [bestVersion, version] = [versionOf(carriedBy(best)), versionOf(carriedBy(row))];
    return bestVersion === undefined || (version !== undefined && version >= bestVersion) ? row : best;
  };
  const merge = (rows: SqlRow[]): SqlRow => {
    if (rows.length === 1) return at(rows, 0);
    const newest = rows.reduce(newer);
    return { values: newest.values, origin: mergeOrigins(rows), carried: carriedBy(newest) };
  };
  return { ...input, run: () => groupByKey(input.run(), ({ values }) => canonicalKey(values)).map(merge) };
}

export function unionAll(left: Relation, right: Relation, execution: Execution): Relation {
  const concatenate = (first: readonly SqlRow[], second: readonly SqlRow[]): SqlRow[] => {
    execution.requireRoom(first.length + second.length);
    return first.concat(second);
  };
  return {
    carries: left.carries || right.carries,
    run: () => concatenate(left.run(), right.run()),
    narrow(wanted) {
      const [first, second] = [left.narrow?.(wanted), right.narrow?.(wanted)];
      if (!first || !second) return undefined;
      return {
        reads: new Set([...first.reads, ...second.reads]),
        run: () => concatenate(first.run(), second.run()),
      };
    },
  };
}

export function matchRows({ keepsMatches, all }: Match, left: Relation, right: Relation): Relation {
  return {
    ...left,
    run() {
      const counts = new Map<string, number>();
      for (const key of right.run().map(({ values }) => canonicalKey(values)))
        counts.set(key, (counts.get(key) ?? 0) + 1);
      return left.run().filter(({ values }) => {
        const key = canonicalKey(values);
        const count = counts.get(key) ?? 0;
        // With "all", each right row answers for one left row only.
        if (all && count > 0) counts.set(key, count - 1);
        return count > 0 === keepsMatches;
      });
    },
  };
}
