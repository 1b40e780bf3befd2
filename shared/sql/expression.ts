import { InvalidExpression, RowError } from '../core/errors.ts';
import type { Column, DataType, Present, Value } from '../core/values/types.ts';

export type Values = readonly Value[];

/** A typed function of one row. Binding turns SQL into these; no user's text is ever run as code. */
export interface Expression {
  readonly type: DataType;
  /** @throws RowError when it fails for this row. */
  readonly evaluate: (row: Values) => Value;
  /** It gives the same value for every row of every batch. */
  readonly isConstant?: boolean;
  /** It was written as a literal, which Spark types more narrowly beside a decimal. */
  readonly isLiteral?: boolean;
  /** It is nothing but this input column. */
  readonly column?: Column;
  /** It is nothing but the value at this position of the row. */
  readonly position?: number;
}

export function constant(type: DataType, value: Value): Expression {
  return { type, evaluate: () => value, isConstant: true };
}

export function columnAt(index: number, type: DataType): Expression {
  return { type, evaluate: (row) => row[index] ?? null, position: index };
}

/** Computes a constant expression once. One that fails is left to fail on a row, if any row reaches it. */
export function folded(expression: Expression): Expression {
  try {
    return constant(expression.type, expression.evaluate([]));
  } catch (error) {
    if (error instanceof RowError) return { ...expression, isConstant: false };
    throw error;
  }
}

/** The value of an expression that has to be a constant. `what` starts the refusal if it is not. */
export function constantValue(expression: Expression, what: string): Value {
  if (!expression.isConstant) throw new InvalidExpression(`${what} must be a constant.`);
  return expression.evaluate([]);
}

/** An expression that is null when any argument is, as most are. */
export function nullStrict<Arguments extends Present[]>(
  type: DataType,
  args: readonly Expression[],
  compute: (...values: Arguments) => Value,
): Expression {
  const apply = compute as unknown as (...values: Present[]) => Value;
  const evaluators = args.map(({ evaluate }) => evaluate);
  const [first, second] = evaluators;
  // One and two arguments are by far the commonest, and need no array for each row.
  if (first && args.length === 1) {
    return {
      type,
      evaluate(row) {
        const value = first(row);
        return value === null ? null : apply(value);
      },
    };
  }
  if (first && second && args.length === 2) {
    return {
      type,
      evaluate(row) {
        const left = first(row);
        const right = left === null ? null : second(row);
        return left === null || right === null ? null : apply(left, right);
      },
    };
  }
  return {
    type,
    evaluate(row) {
      const values: Present[] = [];
      for (const evaluate of evaluators) {
        const value = evaluate(row);
        if (value === null) return null;
        values.push(value);
      }
      return apply(...values);
    },
  };
}
