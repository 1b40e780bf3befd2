import { at, firstIndex, groupBy } from '../../core/collections.ts';
import { InvalidExpression, RowError } from '../../core/errors.ts';
import { canonicalKey } from '../../core/values/text.ts';
import { type DataType, isTemporal, type Present, type Value } from '../../core/values/types.ts';
import { constant, constantValue, type Expression, type Values } from '../expression.ts';
import { saturate } from '../types/cast.ts';
import { arrayOf, DOUBLE, LONG } from '../types/coercion.ts';
import { isCounted, withAllFields } from '../types/intervals.ts';
import { keyComparator, type SortKey } from '../types/ordering.ts';
import { collecting } from './accumulate.ts';
import {
  type Aggregate,
  aggregateFunction,
  type Bind,
  type CallContext,
  type FunctionDefinition,
} from './definition.ts';
import { countAsDouble } from './interval-arithmetic.ts';
import { coerce, integer, numeric, onlyArgument, requireCount } from './signature.ts';

/** The aggregates that pick from their values in order. */

/** Sorted values, each of which may stand for many. */
interface Distribution {
  readonly size: number;
  valueAt(rank: number): Present;
}

type Picker = (values: Distribution, fraction: number) => Value;

const ONCE = constant(LONG, 1n);

const ascending = (expression: Expression): SortKey => ({ expression, descending: false, nullsFirst: true });

function distributionOf(
  rows: readonly Values[],
  compare: (left: Value, right: Value) => number,
): Distribution {
  const sorted = rows.toSorted(([left = null], [right = null]) => compare(left, right));
  let size = 0;
  const ends = sorted.map(([, frequency]) => {
    if (Number(frequency) < 0)
      throw new RowError('BAD_ARGUMENT', "A percentile's frequency cannot be negative.");
    size += Number(frequency);
    return size;
  });
  return {
    size,
    valueAt: (rank) =>
      at(
        sorted,
        firstIndex(ends.length, (index) => at(ends, index) > rank),
      )[0] as Present,
  };
}

/** One percentile, or an array of them for an array of fractions. */
function percentiles(
  key: SortKey,
  fractions: Expression,
  frequency: Expression,
  type: DataType,
  pick: Picker,
  context: CallContext,
): Aggregate {
  const isList = fractions.type.kind === 'array';
  const given = constantValue(
    isList ? context.cast(fractions, arrayOf(DOUBLE)) : coerce(fractions, 'double', context),
    'The fraction',
  );
  const wanted = [given].flat() as number[];
  if (!wanted.every((fraction) => fraction !== null && fraction >= 0 && fraction <= 1))
    throw new InvalidExpression('A percentile is from 0 to 1.');
  const compare = keyComparator(key);
  return collecting([key.expression, frequency], isList ? arrayOf(type) : type, (rows) => {
    const values = distributionOf(rows, compare);
    if (values.size === 0 || wanted.length === 0) return null;
    const results = wanted.map((fraction) => pick(values, fraction));
    return isList ? results : at(results, 0);
  });
}

const interpolated: Picker = ({ size, valueAt }, fraction) => {
  const position = (size - 1) * fraction;
  const [below, above] = [Math.floor(position), Math.ceil(position)];
  const [low, high] = [valueAt(below) as number, valueAt(above) as number];
  return low === high ? low : (above - position) * low + (position - below) * high;
};

/** The first value with at least that share of the values up to it. */
const nearestRank: Picker = ({ size, valueAt }, fraction) =>
  valueAt(Math.max(Math.ceil(size * fraction) - 1, 0));

/** Spark works these out in doubles, even for intervals. */
function exact(
  key: SortKey,
  fractions: Expression,
  frequency: Expression,
  pick: Picker,
  context: CallContext,
): Aggregate {
  const { type } = key.expression;
  if (!isCounted(type))
    return percentiles(
      { ...key, expression: coerce(key.expression, 'double', context) },
      fractions,
      frequency,
      DOUBLE,
      pick,
      context,
    );
  const asInterval: Picker = (values, fraction) => saturate(pick(values, fraction) as number, 'long');
  return percentiles(
    { ...key, expression: countAsDouble(key.expression) },
    fractions,
    frequency,
    withAllFields(type),
    asInterval,
    context,
  );
}

const percentile: Bind<Aggregate> = (args, context) => {
  requireCount(args, context, 2, 3);
  return exact(
    ascending(at(args, 0)),
    at(args, 1),
    args[2] ? integer(args[2], context) : ONCE,
    interpolated,
    context,
  );
};

const median: Bind<Aggregate> = (args, context) =>
  percentile([onlyArgument(args, context), constant(DOUBLE, 0.5)], context);

function onlyOrder(context: CallContext): SortKey {
  const [key, another] = context.withinGroup();
  if (!key || another)
    throw new InvalidExpression(`"${context.name}" needs one key in "within group (order by ...)".`);
  return key;
}

function withinGroup(pick: Picker): Bind<Aggregate> {
  return (args, context) => exact(onlyOrder(context), onlyArgument(args, context), ONCE, pick, context);
}

const approximate: Bind<Aggregate> = (args, context) => {
  requireCount(args, context, 2, 3);
  if (args[2] && !(Number(constantValue(integer(args[2], context), 'The accuracy')) > 0))
    throw new InvalidExpression('The accuracy is at least 1.');
  const given = at(args, 0);
  const values = isTemporal(given.type) || isCounted(given.type) ? given : numeric(given, context);
  return percentiles(ascending(values), at(args, 1), ONCE, values.type, nearestRank, context);
};

/** Of values that are equally common, it gives the first in order. */
const mode: Bind<Aggregate> = (args, context) => {
  requireCount(args, context, 0, context.withinGroup().length > 0 ? 0 : 2);
  if (args[1] && constantValue(args[1], 'Whether a tie is decided') !== true)
    throw new InvalidExpression(
      'A tie is never left to chance here. Write mode(x, true), which gives the least value.',
    );
  const key = args[0] ? ascending(args[0]) : onlyOrder(context);
  const compare = keyComparator(key);
  return collecting([key.expression], key.expression.type, (rows) => {
    const sorted = rows.map(([value = null]) => value).sort(compare);
    const runs = [...groupBy(sorted, (value) => canonicalKey([value])).values()];
    return runs.reduce((longest, run) => (run.length > longest.length ? run : longest), [])[0] ?? null;
  });
};

const takesWithinGroup = true;

export const PERCENTILES: readonly FunctionDefinition[] = [
  aggregateFunction('median(x)', 'The median, as a double or an interval.', median),
  aggregateFunction(
    'percentile(x, fraction[, frequency])',
    'An exact percentile, or an array of them for an array of fractions.',
    percentile,
  ),
  aggregateFunction(
    'percentile_cont(fraction) within group (order by x)',
    'A percentile, which may lie between two values.',
    withinGroup(interpolated),
    { takesWithinGroup },
  ),
  aggregateFunction(
    'percentile_disc(fraction) within group (order by x)',
    'A percentile that is one of the values.',
    withinGroup(nearestRank),
    { takesWithinGroup },
  ),
  aggregateFunction(
    'percentile_approx(x, fraction[, accuracy])',
    'The same, in the type of x. It is exact, whatever the accuracy.',
    approximate,
    { names: ['approx_percentile'] },
  ),
  aggregateFunction(
    'mode(x[, true])',
    'The commonest value. A tie goes to the least, or to the first by "mode() within group (order by x)".',
    mode,
    { takesWithinGroup },
  ),
];
