import type { Values } from '../expression.ts';
import { keysComparator, type SortKey } from '../types/ordering.ts';
import type { Execution } from './execution.ts';
import type { Relation, SqlRow } from './relation.ts';

export interface Sorter {
  /** The rows in order, each with the values that it was sorted by. Equal rows keep their order. */
  sort<Input extends SqlRow>(rows: readonly Input[]): { readonly row: Input; readonly key: Values }[];
  compare(left: Values, right: Values): number;
}

export function sorter(keys: readonly SortKey[], execution: Execution): Sorter {
  const compareKeys = keysComparator(keys);
  const keyOf = execution.guard((row: SqlRow) =>
    keys.map(({ expression }) => expression.evaluate(row.values)),
  );
  const compare = (left: Values, right: Values): number => {
    // A comparison is no row looked at, but its time counts.
    execution.spend(0);
    return compareKeys(left, right);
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
  const order = sorter(keys, execution);
  return { ...input, run: () => order.sort(input.run()).map(({ row }) => row) };
}

export function slice(input: Relation, offset: number, limit: number): Relation {
  return { ...input, run: () => input.run().slice(offset, offset + limit) };
}
