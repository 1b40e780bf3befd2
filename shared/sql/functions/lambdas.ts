import { at, getOrCreate } from '../../core/collections.ts';
import { InvalidExpression, RowError } from '../../core/errors.ts';
import { canonicalKey } from '../../core/values/text.ts';
import { type DataType, typeName, type Value } from '../../core/values/types.ts';
import { type Expression, nullStrict, type Values } from '../expression.ts';
import { arrayOf, BOOLEAN, commonType, INT, NULL, sameShape } from '../types/coercion.ts';
import { sortNullsLast, zipped } from './arrays.ts';
import { quantified } from './comparison.ts';
import { type Bind, type BoundLambda, type FunctionDefinition, scalar } from './definition.ts';
import { type Entry, mapOf } from './maps.ts';
import { requireArrayRoom, requireStringRoom } from './room.ts';
import { elementType, type MapType, mapType, onlyArgument, onlyLambda, requireCount } from './signature.ts';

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
    const test = onlyLambda(context, [elementType(array, context), INT]);
    requireResult(test, BOOLEAN);
    return overItems(array, result ?? array.type, (items, row) =>
      compute(
        items,
        items.map((item, index) => test.apply(row, item, index)),
      ),
    );
  };
}

function quantifier(deciding: boolean): Bind<Expression> {
  return testing(BOOLEAN, (_, verdicts) => quantified(verdicts, deciding));
}

function requireResult(lambda: BoundLambda, type: DataType): void {
  if (sameShape(lambda.type, type) || lambda.type.kind === 'null') return;
  throw new InvalidExpression(`The lambda must give ${typeName(type)}, but gives ${typeName(lambda.type)}.`);
}

const transform: Bind<Expression> = (args, context) => {
  const array = onlyArgument(args, context);
  const map = onlyLambda(context, [elementType(array, context), INT]);
  return overItems(array, arrayOf(map.type), (items, row) =>
    applied(
      map,
      row,
      items.map((item, index) => [item, index]),
    ),
  );
};

/** The lambda's result for each list of parameters. */
function applied(lambda: BoundLambda, row: Values, parameterLists: readonly Values[]): Value[] {
  let size = 0;
  return parameterLists.map((parameters) => {
    const result = lambda.apply(row, ...parameters);
    // Each result is within its own limit, but together they could still exhaust memory.
    size += canonicalKey([result]).length;
    requireStringRoom(size);
    return result;
  });
}

const reduce: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const [array, start] = [at(args, 0), at(args, 1)];
  const [first, second, third] = context.lambdas;
  if (!first || third) throw new InvalidExpression(`"${context.name}" takes one or two lambdas.`);
  const [merge, finish] = [first([start.type, elementType(array, context)]), second?.([start.type])];
  requireResult(merge, start.type);
  return overItems(array, finish?.type ?? start.type, (items, row) => {
    const result = items.reduce((total, item) => merge.apply(row, total, item), start.evaluate(row));
    return finish ? finish.apply(row, result) : result;
  });
};

const sortWith: Bind<Expression> = (args, context) => {
  if (context.lambdas.length === 0) return sortNullsLast(args, context);
  const array = onlyArgument(args, context);
  const element = elementType(array, context);
  const compare = onlyLambda(context, [element, element]);
  requireResult(compare, INT);
  return overItems(array, array.type, (items, row) =>
    items.toSorted((left, right) => {
      const order = compare.apply(row, left, right);
      if (order === null)
        throw new RowError('BAD_ARGUMENT', "array_sort's lambda must give a number, not null.");
      return order as number;
    }),
  );
};

/** Two arrays or two maps in a list, or null if either is. */
function both(args: readonly Expression[]): Expression {
  return nullStrict(arrayOf(NULL), args, (left: Values, right: Values) => [left, right]);
}

const zipWith: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const merge = onlyLambda(
    context,
    args.map((array) => elementType(array, context)),
  );
  return overItems(both(args), arrayOf(merge.type), (arrays, row) =>
    applied(merge, row, zipped(arrays as Values[])),
  );
};

/** A function of a map, and of its lambda's result for each key and value. */
function overEntries(
  typeOf: (map: MapType, lambda: BoundLambda) => DataType,
  compute: (entries: readonly Entry[], results: Values) => Value,
): Bind<Expression> {
  return (args, context) => {
    const map = onlyArgument(args, context);
    const type = mapType(map, context);
    const lambda = onlyLambda(context, [type.key, type.value]);
    return overItems(map, typeOf(type, lambda), (entries, row) =>
      compute(entries as Entry[], applied(lambda, row, entries as Entry[])),
    );
  };
}

const filterMap = overEntries(
  (map, test) => {
    requireResult(test, BOOLEAN);
    return map;
  },
  (entries, verdicts) => entries.filter((_, index) => verdicts[index] === true),
);

const transformKeys = overEntries(
  (map, { type }) => ({ ...map, key: type }),
  (entries, keys) => mapOf(entries.map(([, value], index) => [keys[index] ?? null, value])),
);

const transformValues = overEntries(
  (map, { type }) => ({ ...map, value: type }),
  (entries, values) => entries.map(([key], index) => [key, values[index] ?? null]),
);

/** Each key of either map, with its value in the one and in the other. */
function alignedEntries(maps: readonly (readonly Entry[])[]): Values[] {
  const aligned = new Map<string, Value[]>();
  for (const [side, entries] of maps.entries())
    for (const [key, value] of entries)
      getOrCreate(aligned, canonicalKey([key]), () => [key, null, null])[side + 1] = value;
  requireArrayRoom(aligned.size);
  return [...aligned.values()];
}

const zipMapsWith: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const types = args.map((map) => mapType(map, context));
  const key = commonType(
    types.map((type) => type.key),
    "The maps' keys",
  );
  const merge = onlyLambda(context, [key, ...types.map((type) => type.value)]);
  const maps = args.map((map, index) => context.cast(map, { ...at(types, index), key }));
  return overItems(both(maps), { kind: 'map', key, value: merge.type }, (pair, row) => {
    const entries = alignedEntries(pair as Entry[][]);
    return applied(merge, row, entries).map((value, index) => [at(entries, index)[0] ?? null, value]);
  });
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
  scalar(
    'aggregate(array, start, (total, x) -> next[, total -> result])',
    'Folds the elements into one value.',
    reduce,
    {
      names: ['reduce'],
      takesLambda,
    },
  ),
  scalar(
    'array_sort(array[, (a, b) -> order])',
    'Sorted with nulls last, or by a lambda that is negative if a comes first.',
    sortWith,
    { takesLambda },
  ),
  scalar(
    'zip_with(a, b, (x, y) -> z)',
    'The result of a lambda for the two elements at each position.',
    zipWith,
    { takesLambda },
  ),
];

export const MAP_LAMBDAS: readonly FunctionDefinition[] = [
  scalar('map_filter(map, (key, value) -> test)', 'The entries that pass.', filterMap, { takesLambda }),
  scalar('transform_keys(map, (key, value) -> newKey)', 'With other keys.', transformKeys, { takesLambda }),
  scalar('transform_values(map, (key, value) -> newValue)', 'With other values.', transformValues, {
    takesLambda,
  }),
  scalar(
    'map_zip_with(a, b, (key, x, y) -> value)',
    'The keys of both maps, each with the result of a lambda.',
    zipMapsWith,
    { takesLambda },
  ),
];
