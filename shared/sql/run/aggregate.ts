import { at } from '../../core/collections.ts';
import { canonicalKey } from '../../core/values/text.ts';
import type { Value } from '../../core/values/types.ts';
import type { Expression, Values } from '../expression.ts';
import type { AggregateCall, Aggregation } from '../plan/plan.ts';
import { groupByKey } from './alasql.ts';
import type { Execution } from './execution.ts';
import { mergeOrigins, NOTHING_CARRIED, type Relation, type SqlRow } from './relation.ts';

export function aggregate(plan: Aggregation, input: Relation, execution: Execution): Relation {
  const { keys, sets, calls } = plan;
  const summarize = execution.guard(
    ({ members, origin, set }: { members: SqlRow[]; origin: SqlRow['origin']; set: number }): SqlRow => {
      const values: Value[] = [...(members[0]?.values ?? plan.input.columns.map(() => null))];
      if (sets) values[sets.slot] = set;
      for (const call of calls) {
        const accumulator = call.aggregate.start();
        for (const args of argumentRows(call, members, execution)) if (args) accumulator.add(args);
        values[call.slot] = accumulator.result();
      }
      return { values, origin, carried: NOTHING_CARRIED };
    },
  );
  const keyLists = sets?.lists.map((positions) => positions.map((position) => at(keys, position))) ?? [keys];
  return {
    carries: false,
    run() {
      const rows = input.run();
      let groupCount = 0;
      return keyLists.flatMap((own, set) => {
        execution.spend(rows.length);
        const groups = keys.length === 0 && !sets ? [[...rows]] : grouped(rows, own, execution);
        groupCount += groups.length;
        execution.requireRoom(groupCount);
        return groups.flatMap((members) => summarize({ members, origin: mergeOrigins(members), set }) ?? []);
      });
    },
  };
}

function grouped(rows: readonly SqlRow[], keys: readonly Expression[], execution: Execution): SqlRow[][] {
  const keyOf = execution.guard((row: SqlRow) =>
    canonicalKey(keys.map(({ evaluate }) => evaluate(row.values))),
  );
  return groupByKey(rows, (row) => keyOf(row) ?? null);
}

export type AggregateUse = Pick<AggregateCall, 'aggregate' | 'distinct' | 'filter'>;

/** For each row, the arguments that the aggregate is given, or undefined if the row is left out. */
export function argumentRows(
  { aggregate, distinct, filter }: AggregateUse,
  rows: readonly SqlRow[],
  execution: Execution,
): (Value[] | undefined)[] {
  const seen = new Set<string>();
  // Guarded row by row, so that one bad row does not take its whole group with it.
  return rows.map(
    execution.guard(({ values }: SqlRow) => {
      if (filter && filter.evaluate(values) !== true) return undefined;
      const args = aggregate.args.map(({ evaluate }) => evaluate(values));
      if (!distinct) return args;
      const key = canonicalKey(args);
      return seen.size < seen.add(key).size ? args : undefined;
    }),
  );
}

/** Null for a row that the call's filter leaves out. */
export function argumentsOf({ aggregate, filter }: AggregateUse, row: Values): Values | null {
  return filter && filter.evaluate(row) !== true ? null : aggregate.args.map(({ evaluate }) => evaluate(row));
}

export function resultOver({ aggregate, distinct }: AggregateUse, rows: readonly (Values | null)[]): Value {
  const [accumulator, seen] = [aggregate.start(), new Set<string>()];
  for (const args of rows)
    if (args && (!distinct || seen.size < seen.add(canonicalKey(args)).size)) accumulator.add(args);
  return accumulator.result();
}
