import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { canonicalKey } from '../../core/values/text.ts';
import { type DataType, isInteger, type Present, type Value } from '../../core/values/types.ts';
import { constantValue, type Expression, type Values } from '../expression.ts';
import { arrayOf, BOOLEAN, DOUBLE, LONG } from '../types/coercion.ts';
import { checkedDecimal, decimalType } from '../types/decimal-types.ts';
import { comparator } from '../types/ordering.ts';
import { checkedLong, divideDecimals } from './arithmetic.ts';
import type { Aggregate, Bind, CallContext, FunctionDefinition } from './definition.ts';
import { requireArrayRoom } from './room.ts';
import { coerce, MANY, numeric, onlyArgument, requireCount } from './signature.ts';

/** An aggregate of one argument that skips nulls. `finish` is also told how many values there were. */
function folding<Input extends Present, State>(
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

const count: Bind<Aggregate> = (args, context) => {
  requireCount(args, context, 1, MANY);
  return {
    type: LONG,
    args,
    start() {
      let total = 0;
      return {
        add(values) {
          if (!values.includes(null)) total++;
        },
        result: () => BigInt(total),
      };
    },
  };
};

function decimalTotal(
  argument: Expression,
  type: DataType,
  finish: (total: Decimal, count: number) => Value,
): Aggregate {
  return folding(
    argument,
    type,
    () => new Decimal(0n),
    (total, value: Decimal) => total.add(value),
    (total, size) => (size ? finish(total, size) : null),
  );
}

function doubleTotal(
  argument: Expression,
  context: CallContext,
  finish: (total: number, count: number) => number,
): Aggregate {
  return folding(
    context.cast(argument, DOUBLE),
    DOUBLE,
    () => 0,
    (total, value: number) => total + value,
    (total, size) => (size ? finish(total, size) : null),
  );
}

const sum: Bind<Aggregate> = (args, context) => {
  const argument = numeric(onlyArgument(args, context), context);
  if (isInteger(argument.type)) {
    const finish = (total: bigint, size: number): Value => (size ? checkedLong(total, '"sum"') : null);
    return folding(
      context.cast(argument, LONG),
      LONG,
      () => 0n,
      (total, value: bigint) => total + value,
      finish,
    );
  }
  if (argument.type.kind !== 'decimal') return doubleTotal(argument, context, (total) => total);
  const { bounds } = argument.type;
  const type = bounds ? decimalType(bounds.precision + 10, bounds.scale) : argument.type;
  return decimalTotal(argument, type, (total) => checkedDecimal(total, type, '"sum"'));
};

const average: Bind<Aggregate> = (args, context) => {
  const argument = numeric(onlyArgument(args, context), context);
  if (argument.type.kind !== 'decimal') return doubleTotal(argument, context, (total, size) => total / size);
  const { bounds } = argument.type;
  const type = bounds ? decimalType(bounds.precision + 4, bounds.scale + 4) : argument.type;
  return decimalTotal(argument, type, (total, size) =>
    checkedDecimal(divideDecimals(total, new Decimal(BigInt(size)), type) as Decimal, type, '"avg"'),
  );
};

/** Keeps the first argument of the row that `prefers` likes best. */
function choosing(
  args: readonly Expression[],
  prefers: (row: Values, best: Values | undefined) => boolean,
): Aggregate {
  return {
    type: at(args, 0).type,
    args,
    start() {
      let best: Values | undefined;
      return {
        add(values) {
          if (prefers(values, best)) best = values;
        },
        result: () => best?.[0] ?? null,
      };
    },
  };
}

/** By the last argument. With two, a tie goes to the later row, as in Spark. */
function extreme(sign: 1 | -1, argumentCount: 1 | 2): Bind<Aggregate> {
  return (args, context) => {
    requireCount(args, context, argumentCount);
    const compare = comparator(at(args, argumentCount - 1).type);
    return choosing(args, (row, best) => {
      const [rank, bestRank] = [row.at(-1) ?? null, best?.at(-1) ?? null];
      if (rank === null || bestRank === null) return rank !== null;
      const order = sign * compare(rank, bestRank);
      return order > 0 || (order === 0 && argumentCount === 2);
    });
  };
}

function positional(end: 'first' | 'last'): Bind<Aggregate> {
  return (args, context) => {
    requireCount(args, context, 1, 2);
    const skipsNulls =
      context.ignoreNulls || (args[1] && constantValue(args[1], 'Whether to ignore nulls') === true);
    return choosing(
      args.slice(0, 1),
      ([value], best) => !(skipsNulls && value === null) && (end === 'last' || !best),
    );
  };
}

function collected<Item extends Present>(
  argument: Expression,
  type: DataType,
  finish: (items: readonly Item[]) => Value,
): Aggregate {
  const push = (items: Item[], item: Item): Item[] => {
    items.push(item);
    return items;
  };
  return folding(argument, type, (): Item[] => [], push, finish);
}

function collect(isDistinct: boolean): Bind<Aggregate> {
  return (args, context) => {
    const argument = onlyArgument(args, context);
    return collected(argument, arrayOf(argument.type), (items) => {
      const kept = isDistinct
        ? [...new Map(items.map((item) => [canonicalKey([item]), item])).values()]
        : [...items];
      requireArrayRoom(kept.length);
      return kept;
    });
  };
}

function logical(initial: boolean): Bind<Aggregate> {
  return (args, context) => {
    const step = (state: boolean, value: boolean): boolean => (initial ? state && value : state || value);
    return folding(
      coerce(onlyArgument(args, context), 'boolean', context),
      BOOLEAN,
      () => initial,
      step,
      (state, size) => (size ? state : null),
    );
  };
}

const countIf: Bind<Aggregate> = (args, context) =>
  folding(
    coerce(onlyArgument(args, context), 'boolean', context),
    LONG,
    () => 0n,
    (total, value: boolean) => total + BigInt(value),
    (total) => total,
  );

/** Welford's method, which does not lose the variance of large numbers that lie close together. */
function spread(lostDegrees: 0 | 1, finish: (variance: number) => number): Bind<Aggregate> {
  const step = ([size = 0, mean = 0, squares = 0]: number[], value: number): number[] => {
    const [distance, shift] = [value - mean, (value - mean) / (size + 1)];
    return [size + 1, mean + shift, squares + distance * (distance - shift)];
  };
  return (args, context) =>
    folding(
      coerce(onlyArgument(args, context), 'double', context),
      DOUBLE,
      (): number[] => [],
      step,
      ([, , squares = 0], size) => (size > lostDegrees ? finish(squares / (size - lostDegrees)) : null),
    );
}

function percentile(argument: Expression, fraction: Value, context: CallContext): Aggregate {
  if (typeof fraction !== 'number' || !(fraction >= 0 && fraction <= 1))
    throw new InvalidExpression('A percentile is from 0 to 1.');
  return collected<number>(coerce(argument, 'double', context), DOUBLE, (values) => {
    if (values.length === 0) return null;
    const sorted = Float64Array.from(values).sort();
    const position = (sorted.length - 1) * fraction;
    const [low, high] = [at(sorted, Math.floor(position)), at(sorted, Math.ceil(position))];
    return low === high
      ? low
      : (Math.ceil(position) - position) * low + (position - Math.floor(position)) * high;
  });
}

function define(
  usage: string,
  summary: string,
  bind: Bind<Aggregate>,
  names?: readonly string[],
): FunctionDefinition {
  return { kind: 'aggregate', usage, summary, bind, names };
}

export const AGGREGATES: readonly FunctionDefinition[] = [
  define('count(*, or a, ...)', 'The number of rows, or of those without a null among the values.', count),
  define('count_if(condition)', 'The number of rows for which it is true.', countIf),
  define('sum(x)', 'The total.', sum),
  define('avg(x)', 'The mean.', average, ['mean']),
  define('min(x)', 'The least value.', extreme(-1, 1)),
  define('max(x)', 'The greatest value.', extreme(1, 1)),
  define('min_by(x, y)', 'x in the row with the least y.', extreme(-1, 2)),
  define('max_by(x, y)', 'x in the row with the greatest y.', extreme(1, 2)),
  define('first(x[, ignoreNulls])', 'x in the first row.', positional('first'), ['first_value', 'any_value']),
  define('last(x[, ignoreNulls])', 'x in the last row.', positional('last'), ['last_value']),
  define('collect_list(x)', 'The values as an array, without nulls.', collect(false), ['array_agg']),
  define('collect_set(x)', 'The same without repeats, in order of first appearance.', collect(true)),
  define('bool_and(condition)', 'Whether it is true in every row.', logical(true), ['every']),
  define('bool_or(condition)', 'Whether it is true in any row.', logical(false), ['any', 'some']),
  define('stddev(x)', 'The standard deviation of a sample.', spread(1, Math.sqrt), ['stddev_samp', 'std']),
  define('stddev_pop(x)', 'The standard deviation of a population.', spread(0, Math.sqrt)),
  define('variance(x)', 'The variance of a sample.', spread(1, Number), ['var_samp']),
  define('var_pop(x)', 'The variance of a population.', spread(0, Number)),
  define('median(x)', 'The median, as a double.', (args, context) =>
    percentile(onlyArgument(args, context), 0.5, context),
  ),
  define('percentile(x, fraction)', 'An exact percentile, as a double.', (args, context) => {
    requireCount(args, context, 2);
    return percentile(
      at(args, 0),
      constantValue(coerce(at(args, 1), 'double', context), 'The fraction'),
      context,
    );
  }),
];
