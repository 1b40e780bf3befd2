import { at, distinctBy } from '../../core/collections.ts';
import { Decimal, divideRounded } from '../../core/values/decimal.ts';
import { canonicalKey } from '../../core/values/text.ts';
import { type DataType, isInteger, type Value } from '../../core/values/types.ts';
import { constantValue, type Expression, type Values } from '../expression.ts';
import { fitInteger } from '../types/cast.ts';
import { arrayOf, BOOLEAN, DOUBLE, LONG } from '../types/coercion.ts';
import { checkedDecimal, decimalType } from '../types/decimal-types.ts';
import { type CountedInterval, checkedInterval, isCounted, withAllFields } from '../types/intervals.ts';
import { comparator, keysComparator } from '../types/ordering.ts';
import { collecting, folding } from './accumulate.ts';
import { checkedLong, divideDecimals } from './arithmetic.ts';
import { nullOnFailure } from './attempt.ts';
import {
  type Aggregate,
  aggregateFunction,
  type Bind,
  type CallContext,
  type Choice,
  type FunctionDefinition,
} from './definition.ts';
import { joined, requireArrayRoom } from './room.ts';
import { coerce, integer, MANY, numeric, onlyArgument, requireCount } from './signature.ts';
import { counting, DECIMAL, FLOATING, totalling, WHOLE } from './totals.ts';

export const count: Bind<Aggregate> = (args, context) => {
  requireCount(args, context, 1, MANY);
  return counting(
    args,
    LONG,
    (values) => Number(values.includes(null)),
    ([whole]) => BigInt(whole ?? 0),
  );
};

function intervalTotal(
  argument: Expression,
  type: CountedInterval,
  finish: (total: bigint, count: bigint) => bigint,
): Aggregate {
  return totalling(argument, type, WHOLE, (total, size) =>
    finish(checkedInterval(total, type, 'a sum'), BigInt(size)),
  );
}

/** A timestamp counts as its epoch seconds. */
function summable(argument: Expression, context: CallContext): Expression {
  return argument.type.kind === 'datetime' ? context.cast(argument, DOUBLE) : numeric(argument, context);
}

const sum: Bind<Aggregate> = (args, context) => {
  const given = onlyArgument(args, context);
  if (isCounted(given.type)) return intervalTotal(given, given.type, (total) => total);
  const argument = summable(given, context);
  if (isInteger(argument.type))
    return totalling(context.cast(argument, LONG), LONG, WHOLE, (total) => checkedLong(total, '"sum"'));
  if (argument.type.kind !== 'decimal')
    return totalling(context.cast(argument, DOUBLE), DOUBLE, FLOATING, (total) => total);
  const { bounds } = argument.type;
  const type = bounds ? decimalType(bounds.precision + 10, bounds.scale) : argument.type;
  return totalling(argument, type, DECIMAL, (total) => checkedDecimal(total, type, '"sum"'));
};

export const average: Bind<Aggregate> = (args, context) => {
  const given = onlyArgument(args, context);
  if (isCounted(given.type))
    return intervalTotal(given, withAllFields(given.type), (total, size) =>
      divideRounded(total, size, 'halfUp'),
    );
  const argument = summable(given, context);
  if (argument.type.kind !== 'decimal')
    return totalling(context.cast(argument, DOUBLE), DOUBLE, FLOATING, (total, size) => total / size);
  const { bounds } = argument.type;
  const type = bounds ? decimalType(bounds.precision + 4, bounds.scale + 4) : argument.type;
  return totalling(argument, type, DECIMAL, (total, size) =>
    checkedDecimal(divideDecimals(total, new Decimal(BigInt(size)), type) as Decimal, type, '"avg"'),
  );
};

/** Keeps the first argument of the row that `prefers` likes best. */
function choosing(
  args: readonly Expression[],
  choice: Choice,
  prefers: (row: Values, best: Values | undefined) => boolean,
): Aggregate {
  return {
    type: at(args, 0).type,
    args,
    choice,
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
    const choice: Choice = {
      by: sign > 0 ? 'greatest' : 'least',
      ofEquals: argumentCount === 2 ? 'last' : undefined,
      skipsNulls: true,
    };
    return choosing(args, choice, (row, best) => {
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
      { ofEquals: end, skipsNulls: Boolean(skipsNulls) },
      ([value], best) => !(skipsNulls && value === null) && (end === 'last' || !best),
    );
  };
}

function collect(isDistinct: boolean): Bind<Aggregate> {
  return (args, context) => {
    const argument = onlyArgument(args, context);
    return collecting(args, arrayOf(argument.type), (rows) => {
      const items = rows.map(([item = null]) => item);
      const kept = isDistinct ? distinctBy(items, (item) => canonicalKey([item])) : items;
      requireArrayRoom(kept.length);
      return kept;
    });
  };
}

/** Counts the false, the true and the null. */
function byTruth(type: DataType, finish: (falses: number, trues: number) => Value): Bind<Aggregate> {
  return (args, context) =>
    counting(
      [coerce(onlyArgument(args, context), 'boolean', context)],
      type,
      ([value]) => Number(value ?? 2),
      ([falses, trues]) => finish(falses ?? 0, trues ?? 0),
    );
}

function logical(needsAll: boolean): Bind<Aggregate> {
  return byTruth(BOOLEAN, (falses, trues) =>
    falses + trues === 0 ? null : needsAll ? falses === 0 : trues > 0,
  );
}

const countIf = byTruth(LONG, (_, trues) => BigInt(trues));

function nullOnOverflow(bind: Bind<Aggregate>): Bind<Aggregate> {
  return (args, context) => {
    const aggregate = bind(args, context);
    const { running } = aggregate;
    return {
      ...aggregate,
      running: running && {
        ...running,
        result: (state) => nullOnFailure(() => running.result(state), ['OVERFLOW']),
      },
      start() {
        const { add, result } = aggregate.start();
        return { add, result: () => nullOnFailure(result, ['OVERFLOW']) };
      },
    };
  };
}

function bitwise(initial: bigint, step: (state: bigint, value: bigint) => bigint): Bind<Aggregate> {
  return (args, context) => {
    const argument = integer(onlyArgument(args, context), context);
    return folding(
      context.cast(argument, LONG),
      argument.type,
      () => initial,
      step,
      (state, size) => (size ? fitInteger(state, argument.type.kind) : null),
    );
  };
}

const listAggregate: Bind<Aggregate> = (args, context) => {
  requireCount(args, context, 1, 2);
  const kind = at(args, 0).type.kind === 'binary' ? 'binary' : 'string';
  const separator = (args[1] && constantValue(coerce(args[1], kind, context), 'The separator')) ?? '';
  const order = context.withinGroup();
  const compare = keysComparator(order);
  // Latin-1 has one character for each byte, so bytes are joined as text is.
  const text = (part: Value | undefined): string =>
    Buffer.isBuffer(part) ? part.toString('latin1') : String(part);
  const operands = [coerce(at(args, 0), kind, context), ...order.map(({ expression }) => expression)];
  return collecting(operands, { kind }, (rows) => {
    if (rows.length === 0) return null;
    const sorted = rows.toSorted((left, right) => compare(left.slice(1), right.slice(1)));
    const whole = joined(
      sorted.map(([part]) => text(part)),
      text(separator),
    );
    return kind === 'binary' ? Buffer.from(whole, 'latin1') : whole;
  });
};

export const AGGREGATES: readonly FunctionDefinition[] = [
  aggregateFunction(
    'count(*, or a, ...)',
    'The number of rows, or of those without a null among the values.',
    count,
  ),
  aggregateFunction('count_if(condition)', 'The number of rows for which it is true.', countIf),
  aggregateFunction('sum(x)', 'The total.', sum),
  aggregateFunction('avg(x)', 'The mean.', average, { names: ['mean'] }),
  aggregateFunction('min(x)', 'The least value.', extreme(-1, 1)),
  aggregateFunction('max(x)', 'The greatest value.', extreme(1, 1)),
  aggregateFunction('min_by(x, y)', 'x in the row with the least y.', extreme(-1, 2)),
  aggregateFunction('max_by(x, y)', 'x in the row with the greatest y.', extreme(1, 2)),
  aggregateFunction('first(x[, ignoreNulls])', 'x in the first row.', positional('first'), {
    names: ['first_value', 'any_value'],
  }),
  aggregateFunction('last(x[, ignoreNulls])', 'x in the last row.', positional('last'), {
    names: ['last_value'],
  }),
  aggregateFunction('collect_list(x)', 'The values as an array, without nulls.', collect(false), {
    names: ['array_agg'],
  }),
  aggregateFunction(
    'collect_set(x)',
    'The same without repeats, in order of first appearance.',
    collect(true),
  ),
  aggregateFunction('bool_and(condition)', 'Whether it is true in every row.', logical(true), {
    names: ['every'],
  }),
  aggregateFunction('bool_or(condition)', 'Whether it is true in any row.', logical(false), {
    names: ['any', 'some'],
  }),
  aggregateFunction('try_sum(x)', 'The total, or null on overflow.', nullOnOverflow(sum)),
  aggregateFunction('try_avg(x)', 'The mean, or null on overflow.', nullOnOverflow(average)),
  aggregateFunction(
    'bit_and(x)',
    'The bits that are set in every row.',
    bitwise(-1n, (state, value) => state & value),
  ),
  aggregateFunction(
    'bit_or(x)',
    'The bits that are set in any row.',
    bitwise(0n, (state, value) => state | value),
  ),
  aggregateFunction(
    'bit_xor(x)',
    'The bits that are set in an odd number of rows.',
    bitwise(0n, (state, value) => state ^ value),
  ),
  aggregateFunction(
    'listagg(x[, separator]) [within group (order by y)]',
    'The values as one string, without nulls.',
    listAggregate,
    { names: ['string_agg'], takesWithinGroup: true },
  ),
];
