import type { DataType, Present, Value } from '../../core/values/types.ts';
import type { Expression, Values } from '../expression.ts';
import type { Aggregate } from './definition.ts';

/** The two ways in which an aggregate is computed: step by step, or from all of its rows at the end. */

/** An aggregate of one argument that skips nulls. `finish` is also told how many values there were. */
export function folding<Input extends Present, State>(
  argument: Expression,
  type: DataType,
  initial: () => State,
  step: (state: State, value: Input) => State,
  finish: (state: State, count: number) => Value,
): Aggregate {
  return {
    type,
    args: [argument],
    start() {
      let [state, count] = [initial(), 0];
      return {
        add([value = null]) {
          if (value !== null) [state, count] = [step(state, value as Input), count + 1];
        },
        result: () => finish(state, count),
      };
    },
  };
}

/** An aggregate that keeps the rows whose first argument is not null. */
export function collecting(
  args: readonly Expression[],
  type: DataType,
  finish: (rows: readonly Values[]) => Value,
): Aggregate {
  return {
    type,
    args,
    start() {
      const rows: Values[] = [];
      return {
        add(values) {
          if (values[0] !== null) rows.push(values);
        },
        result: () => finish(rows),
        resultCost: () => rows.length,
      };
    },
  };
}
