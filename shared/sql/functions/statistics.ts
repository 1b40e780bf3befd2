import { at } from '../../core/collections.ts';
import type { Present } from '../../core/values/types.ts';
import { nullStrict } from '../expression.ts';
import { arrayOf, DOUBLE } from '../types/coercion.ts';
import { folding } from './accumulate.ts';
import { average, count } from './aggregates.ts';
import { type Aggregate, aggregateFunction, type Bind, type FunctionDefinition } from './definition.ts';
import { coerce, numeric, onlyArgument, requireCount } from './signature.ts';

/** Each is updated by Welford's method, which does not lose the spread of large numbers that lie close together. */

/** The sums of the second, third and fourth powers of the distances from the mean. */
interface Moments {
  readonly size: number;
  readonly mean: number;
  readonly squares: number;
  readonly cubes: number;
  readonly fourths: number;
}

const NO_MOMENTS: Moments = { size: 0, mean: 0, squares: 0, cubes: 0, fourths: 0 };

function withValue(before: Moments, value: number): Moments {
  const size = before.size + 1;
  const distance = value - before.mean;
  const shift = distance / size;
  const [distanceSquared, shiftSquared] = [distance * distance, shift * shift];
  const squares = before.squares + distance * (distance - shift);
  const cubes = before.cubes - 3 * shift * squares + distance * (distanceSquared - shiftSquared);
  const fourths =
    before.fourths -
    4 * shift * cubes -
    6 * shiftSquared * squares +
    distance * (distance * distanceSquared - shift * shiftSquared);
  return { size, mean: before.mean + shift, squares, cubes, fourths };
}

function ofMoments(finish: (moments: Moments) => number | null): Bind<Aggregate> {
  return (args, context) =>
    folding(
      coerce(onlyArgument(args, context), 'double', context),
      DOUBLE,
      () => NO_MOMENTS,
      withValue,
      (moments, size) => (size ? finish(moments) : null),
    );
}

function spread(lostDegrees: 0 | 1, finish: (variance: number) => number): Bind<Aggregate> {
  return ofMoments(({ size, squares }) =>
    size > lostDegrees ? finish(squares / (size - lostDegrees)) : null,
  );
}

const skewness = ofMoments(({ size, squares, cubes }) =>
  ratio(Math.sqrt(size) * cubes, Math.sqrt(squares * squares * squares)),
);
const kurtosis = ofMoments(({ size, squares, fourths }) =>
  squares === 0 ? null : (size * fourths) / (squares * squares) - 3,
);

function ratio(dividend: number, divisor: number): number | null {
  return divisor === 0 ? null : dividend / divisor;
}

/** `products` is the sum of the products of the two distances from the means. */
interface PairMoments {
  readonly y: Moments;
  readonly x: Moments;
  readonly products: number;
}

function withPair(before: PairMoments, [yValue, xValue]: readonly [number, number]): PairMoments {
  const [y, x] = [withValue(before.y, yValue), withValue(before.x, xValue)];
  return { y, x, products: before.products + (yValue - before.y.mean) * (xValue - x.mean) };
}

/** A row counts only if it has both numbers. */
function ofPairs(finish: (moments: PairMoments) => number | null): Bind<Aggregate> {
  return (args, context) => {
    requireCount(args, context, 2);
    const pair = nullStrict(
      arrayOf(DOUBLE),
      args.map((argument) => coerce(argument, 'double', context)),
      (y: number, x: number) => [y, x],
    );
    return folding(
      pair,
      DOUBLE,
      () => ({ y: NO_MOMENTS, x: NO_MOMENTS, products: 0 }),
      withPair,
      (moments, size) => (size ? finish(moments) : null),
    );
  };
}

function overPairs(bind: Bind<Aggregate>, side: 0 | 1): Bind<Aggregate> {
  return (args, context) => {
    requireCount(args, context, 2);
    const pair = args.map((argument) => numeric(argument, context));
    return bind([nullStrict(at(pair, side).type, pair, (...values: Present[]) => at(values, side))], context);
  };
}

const correlation = ({ y, x, products }: PairMoments): number | null =>
  x.size === 1 ? null : ratio(products, Math.sqrt(y.squares * x.squares));

function determination(moments: PairMoments): number | null {
  if (moments.x.squares === 0) return null;
  return (correlation(moments) ?? 1) ** 2;
}

export const STATISTICS: readonly FunctionDefinition[] = [
  aggregateFunction('stddev(x)', 'The standard deviation of a sample.', spread(1, Math.sqrt), {
    names: ['stddev_samp', 'std'],
  }),
  aggregateFunction('stddev_pop(x)', 'The standard deviation of a population.', spread(0, Math.sqrt)),
  aggregateFunction('variance(x)', 'The variance of a sample.', spread(1, Number), { names: ['var_samp'] }),
  aggregateFunction('var_pop(x)', 'The variance of a population.', spread(0, Number)),
  aggregateFunction('skewness(x)', 'The skewness of a population.', skewness),
  aggregateFunction('kurtosis(x)', 'The excess kurtosis of a population.', kurtosis),
  aggregateFunction(
    'corr(y, x)',
    "Pearson's correlation. Like those below, it skips rows that lack either number.",
    ofPairs(correlation),
  ),
  aggregateFunction(
    'covar_pop(y, x)',
    'The covariance of a population.',
    ofPairs(({ x, products }) => products / x.size),
  ),
  aggregateFunction(
    'covar_samp(y, x)',
    'The covariance of a sample.',
    ofPairs(({ x, products }) => ratio(products, x.size - 1)),
  ),
  aggregateFunction('regr_count(y, x)', 'The number of pairs.', overPairs(count, 0)),
  aggregateFunction('regr_avgx(y, x)', 'The mean of x.', overPairs(average, 1)),
  aggregateFunction('regr_avgy(y, x)', 'The mean of y.', overPairs(average, 0)),
  aggregateFunction(
    'regr_slope(y, x)',
    'The slope of the least-squares line.',
    ofPairs(({ x, products }) => ratio(products, x.squares)),
  ),
  aggregateFunction(
    'regr_intercept(y, x)',
    'Where that line has x = 0.',
    ofPairs(({ y, x, products }) => (x.squares === 0 ? null : y.mean - (products / x.squares) * x.mean)),
  ),
  aggregateFunction('regr_r2(y, x)', 'The coefficient of determination.', ofPairs(determination)),
  aggregateFunction(
    'regr_sxx(y, x)',
    'The sum of the squared distances of x from its mean.',
    ofPairs(({ x }) => x.squares),
  ),
  aggregateFunction(
    'regr_syy(y, x)',
    'The same for y.',
    ofPairs(({ y }) => y.squares),
  ),
  aggregateFunction(
    'regr_sxy(y, x)',
    'The sum of the products of both distances.',
    ofPairs(({ products }) => products),
  ),
];
