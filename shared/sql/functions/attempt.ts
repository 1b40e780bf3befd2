import { RowError } from '../../core/errors.ts';
import type { Value } from '../../core/values/types.ts';
import { columnAt, type Expression } from '../expression.ts';
import type { Bind } from './definition.ts';

/** The `try_` form of a function, whose own failures of these kinds give null. One inside an argument still fails the row. */
export function attempted(
  bind: Bind<Expression>,
  codes: readonly string[] = ['BAD_ARGUMENT'],
): Bind<Expression> {
  return (args, context) => {
    const slots = args.map((argument, index) =>
      argument.isConstant ? argument : columnAt(index, argument.type),
    );
    const operation = bind(slots, context);
    return {
      type: operation.type,
      evaluate(row) {
        const values = args.map(({ evaluate }) => evaluate(row));
        return nullOnFailure(() => operation.evaluate(values), codes);
      },
    };
  };
}

export function nullOnFailure(compute: () => Value, codes: readonly string[]): Value {
  try {
    return compute();
  } catch (error) {
    if (error instanceof RowError && codes.includes(error.code)) return null;
    throw error;
  }
}
