import type { Value } from '../../core/values/types.ts';
import type { Expression, Values } from '../expression.ts';
import { comparator } from '../types/ordering.ts';
import type { Execution } from './execution.ts';
import type { Relation, SqlRow } from './relation.ts';

export interface SortKey {
  readonly expression: Expression;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface Sorter {
  /** The rows in order, each with the values that it was sorted by. Equal rows keep their order. */
  sort<Input extends SqlRow>(rows: readonly Input[]): { readonly row: Input; readonly key: Values }[];
  compare(left: Values, right: Values): number;
}

export function sorter(keys: readonly SortKey[], execution: Execution): Sorter {
  const comparators = keys.map(keyComparator);
  const keyOf = execution.guard((row: SqlRow) =>
    keys.map(({ expression }) => expression.evaluate(row.values)),
  );
  const compare = (left: Values, right: Values): number => {
    execution.spend(0);
    for (const [index, compareKey] of comparators.entries()) {
      const order = compareKey(left[index] ?? null, right[index] ?? null);
      if (order !== 0) return order;
    }
    return 0;
  };
  return {
    compare,
    sort: (rows) =>
      rows
        .flatMap((row) => {
          const key = keyOf(row);
          return key ? [{ row, key }] : [];
        })
        .sort((left, right) => compare(left.key, right.key)),
  };
}

export function sort(input: Relation, keys: readonly SortKey[], execution: Execution): Relation {
  if (keys.length === 0) return input;
  const order = sorter(keys, execution);
  return { ...input, run: () => order.sort(input.run()).map(({ row }) => row) };
}

export function slice(input: Relation, offset: number, limit: number): Relation {
  return { ...input, run: () => input.run().slice(offset, offset + limit) };
}

function keyComparator({
  expression,
  descending,
  nullsFirst,
}: SortKey): (left: Value, right: Value) => number {
  const compare = comparator(expression.type);
  return (left, right) => {
    if (left === null || right === null)
      return (Number(left !== null) - Number(right !== null)) * (nullsFirst ? 1 : -1);
    return descending ? compare(right, left) : compare(left, right);
  };
}
