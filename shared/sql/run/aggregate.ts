import { at } from '../../core/collections.ts';
import { canonicalKey } from '../../core/values/text.ts';
import type { Value } from '../../core/values/types.ts';
import type { Expression } from '../expression.ts';
import type { Aggregate } from '../functions/definition.ts';
import { groupByKey } from './alasql.ts';
import type { Execution } from './execution.ts';
import { mergeOrigins, NOTHING_CARRIED, type Relation, type SqlRow } from './relation.ts';

export interface AggregateCall {
  /** Where its result goes in the group's row, after the input's columns. */
  readonly slot: number;
  readonly aggregate: Aggregate;
  readonly distinct: boolean;
  readonly filter: Expression | undefined;
}

export interface Grouping {
  readonly keys: readonly Expression[];
  /** With `rollup` and its kin, the rows are grouped once for each of these lists of positions in `keys`. */
  readonly sets: readonly (readonly number[])[] | undefined;
}

/** Where a group's row has the number of the grouping set that made it. */
export function groupingSetSlot(inputColumns: readonly unknown[]): number {
  return inputColumns.length;
}

/** A group's row is its first member's values, of which only the keys may be read, then the results. */
export function aggregate(
  input: Relation,
  { keys, sets }: Grouping,
  calls: readonly AggregateCall[],
  execution: Execution,
): Relation {
  const summarize = execution.guard(
    ({ members, origin, set }: { members: SqlRow[]; origin: SqlRow['origin']; set: number }): SqlRow => {
      const values: Value[] = [...(members[0]?.values ?? input.columns.map(() => null))];
      if (sets) values[groupingSetSlot(input.columns)] = set;
      for (const call of calls) {
        const accumulator = call.aggregate.start();
        for (const args of argumentRows(call, members, execution)) if (args) accumulator.add(args);
        values[call.slot] = accumulator.result();
      }
      return { values, origin, carried: NOTHING_CARRIED };
    },
  );
  const keyLists = sets?.map((positions) => positions.map((position) => at(keys, position))) ?? [keys];
  return {
    columns: input.columns,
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

/** For each row, the arguments that the aggregate is given, or undefined if the row is left out. */
export function argumentRows(
  { aggregate, distinct, filter }: Omit<AggregateCall, 'slot'>,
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
