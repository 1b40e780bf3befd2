import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { canonicalKey } from '../../core/values/text.ts';
import { type DataType, typeName, type Value } from '../../core/values/types.ts';
import type { Expression, Values } from '../expression.ts';
import { arrayOf, BOOLEAN, INT, sameType } from '../types/coercion.ts';
import { type Bind, type BoundLambda, type FunctionDefinition, scalar } from './definition.ts';
import { requireStringRoom } from './room.ts';
import { elementType, onlyArgument, requireCount } from './signature.ts';

function overItems(
  array: Expression,
  type: DataType,
  compute: (items: Values, row: Values) => Value,
): Expression {
  return {
    type,
    evaluate(row) {
      const items = array.evaluate(row) as Values | null;
      return items && compute(items, row);
    },
  };
}

function testing(
  result: DataType | undefined,
  compute: (items: Values, verdicts: Values) => Value,
): Bind<Expression> {
  return (args, context) => {
    const array = onlyArgument(args, context);
    const test = context.lambda([elementType(array, context), INT]);
    requireResult(test, BOOLEAN);
    return overItems(array, result ?? array.type, (items, row) =>
      compute(
        items,
        items.map((item, index) => test.apply(row, item, index)),
      ),
    );
  };
}

/** Three-valued: one deciding answer settles it, and otherwise a null leaves it unknown. */
function quantifier(deciding: boolean): Bind<Expression> {
  return testing(BOOLEAN, (_, verdicts) => {
    if (verdicts.includes(deciding)) return deciding;
    return verdicts.includes(null) ? null : !deciding;
  });
}

function requireResult(lambda: BoundLambda, type: DataType): void {
  if (sameType(lambda.type, type) || lambda.type.kind === 'null') return;
  throw new InvalidExpression(`The lambda must give ${typeName(type)}, but gives ${typeName(lambda.type)}.`);
}

const transform: Bind<Expression> = (args, context) => {
  const array = onlyArgument(args, context);
  const map = context.lambda([elementType(array, context), INT]);
  return overItems(array, arrayOf(map.type), (items, row) => {
    let size = 0;
    return items.map((item, index) => {
      const result = map.apply(row, item, index);
      // Each result is within its own limit, but together they could still exhaust memory.
      size += canonicalKey([result]).length;
      requireStringRoom(size);
      return result;
    });
  });
};

const reduce: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const [array, start] = [at(args, 0), at(args, 1)];
  const merge = context.lambda([start.type, elementType(array, context)]);
  requireResult(merge, start.type);
  return overItems(array, start.type, (items, row) =>
    items.reduce((total, item) => merge.apply(row, total, item), start.evaluate(row)),
  );
};

const takesLambda = true;

export const LAMBDAS: readonly FunctionDefinition[] = [
  scalar('transform(array, (x[, index]) -> y)', 'The result of a lambda for each element.', transform, {
    takesLambda,
  }),
  scalar(
    'filter(array, (x[, index]) -> test)',
    'The elements that pass.',
    testing(undefined, (items, verdicts) => items.filter((_, index) => verdicts[index] === true)),
    { takesLambda },
  ),
  scalar('exists(array, x -> test)', 'Whether any element passes.', quantifier(true), { takesLambda }),
  scalar('forall(array, x -> test)', 'Whether every element passes.', quantifier(false), { takesLambda }),
  scalar('aggregate(array, start, (total, x) -> next)', 'Folds the elements into one value.', reduce, {
    names: ['reduce'],
    takesLambda,
  }),
];
