import { at } from '../../core/collections.ts';
import { isFloating } from '../../core/values/types.ts';
import { type Expression, nullStrict } from '../expression.ts';
import { saturate } from '../types/cast.ts';
import { BOOLEAN, DOUBLE } from '../types/coercion.ts';
import { isCounted } from '../types/intervals.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import { countAsDouble } from './interval-arithmetic.ts';
import { coerce, onlyArgument, requireCount, strict, unify } from './signature.ts';

const unary = (compute: (value: number) => number): Bind<Expression> => strict(['double'], 'double', compute);

/** Outside their domain, Spark's logarithms give null and not NaN. */
const logarithm = (compute: (value: number) => number, lowest = 0): Bind<Expression> =>
  strict(['double'], 'double', (value) => (value <= lowest ? null : compute(value)));

const log = strict(['double', 'double?'], 'double', (first, second) => {
  if (first <= 0 || (second !== undefined && second <= 0)) return null;
  return second === undefined ? Math.log(first) : Math.log(second) / Math.log(first);
});

function roundToEven(value: number): number {
  const rounded = Math.round(value);
  return Math.abs(value % 1) === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

function factorial(count: number): bigint | null {
  if (count < 0 || count > 20) return null;
  return count === 0 ? 1n : BigInt(count) * (factorial(count - 1) ?? 0n);
}

const isNan: Bind<Expression> = (args, context) => {
  const { evaluate } = coerce(onlyArgument(args, context), 'double', context);
  return { type: BOOLEAN, evaluate: (row) => Number.isNaN(evaluate(row)) };
};

const ifNan: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const unified = unify(
    args.map((argument) => (isFloating(argument.type) ? argument : coerce(argument, 'double', context))),
    context,
  );
  const [first, second] = [at(unified.args, 0), at(unified.args, 1)];
  return {
    type: unified.type,
    evaluate(row) {
      const value = first.evaluate(row);
      return Number.isNaN(value) ? second.evaluate(row) : value;
    },
  };
};

const sign: Bind<Expression> = (args, context) =>
  isCounted(onlyArgument(args, context).type)
    ? nullStrict(DOUBLE, args, (count: bigint) => Math.sign(Number(count)))
    : unary(Math.sign)(args, context);

function bucketOf(value: number, from: number, to: number, count: bigint): bigint | null {
  if (count <= 0n || count === 2n ** 63n - 1n || Number.isNaN(value)) return null;
  if (from === to || !Number.isFinite(from) || !Number.isFinite(to)) return null;
  if (from < to ? value < from : value > from) return 0n;
  if (from < to ? value >= to : value <= to) return count + 1n;
  return saturate((Number(count) * (value - from)) / (to - from), 'long') + 1n;
}

const widthBucket: Bind<Expression> = (args, context) => {
  const bounds = args.slice(0, 3);
  const counts = bounds.some(({ type }) => isCounted(type))
    ? unify(bounds, context).args.map(countAsDouble)
    : bounds;
  return strict(
    ['double', 'double', 'double', 'long'],
    'long',
    bucketOf,
  )([...counts, ...args.slice(3)], context);
};

const SQUARES_OVERFLOW = Math.sqrt(Number.MAX_VALUE);

/** Spark's own formulas, which round differently from JavaScript's near zero. */
const INVERSE_HYPERBOLIC: Readonly<Record<string, (value: number) => number>> = {
  asinh: (value) =>
    Math.abs(value) < SQUARES_OVERFLOW ? Math.log(value + Math.sqrt(value * value + 1)) : Math.asinh(value),
  acosh: (value) =>
    value < SQUARES_OVERFLOW ? Math.log(value + Math.sqrt(value * value - 1)) : Math.acosh(value),
  atanh: (value) => 0.5 * (Math.log1p(value) - Math.log1p(-value)),
};

const RECIPROCALS = { cot: 'tan', sec: 'cos', csc: 'sin' } as const;

const TRIGONOMETRY = ['sin', 'cos', 'tan', 'asin', 'acos', 'atan', 'sinh', 'cosh', 'tanh'] as const;

export const MATHS: readonly FunctionDefinition[] = [
  scalar('sign(x)', '-1, 0 or 1, as a double.', sign, { names: ['signum'] }),
  scalar('rint(x)', 'The nearest whole double, with halves to even.', unary(roundToEven)),
  scalar('sqrt(x)', 'The square root.', unary(Math.sqrt)),
  scalar('cbrt(x)', 'The cube root.', unary(Math.cbrt)),
  scalar(
    'pow(x, y)',
    'x to the power y.',
    strict(['double', 'double'], 'double', (base, exponent) => base ** exponent),
    { names: ['power'] },
  ),
  scalar('exp(x)', 'e to the power x.', unary(Math.exp)),
  scalar('expm1(x)', 'exp(x) - 1.', unary(Math.expm1)),
  scalar('ln(x)', 'The natural logarithm; null unless x is positive.', logarithm(Math.log)),
  scalar('log([base, ]x)', 'The logarithm, natural by default.', log),
  scalar('log10(x)', 'The logarithm to base 10.', logarithm(Math.log10)),
  scalar(
    'log2(x)',
    'The logarithm to base 2.',
    logarithm((value) => Math.log(value) / Math.LN2),
  ),
  scalar('log1p(x)', 'ln(1 + x).', logarithm(Math.log1p, -1)),
  ...TRIGONOMETRY.map((name) => scalar(`${name}(x)`, 'Trigonometry, in radians.', unary(Math[name]))),
  ...Object.entries(INVERSE_HYPERBOLIC).map(([name, compute]) =>
    scalar(`${name}(x)`, `The inverse of ${name.slice(1)}.`, unary(compute)),
  ),
  ...Object.entries(RECIPROCALS).map(([name, of]) =>
    scalar(
      `${name}(x)`,
      `1 / ${of}(x).`,
      unary((value) => 1 / Math[of](value)),
    ),
  ),
  scalar(
    'atan2(y, x)',
    'The angle of a point.',
    strict(['double', 'double'], 'double', (y, x) => Math.atan2(y + 0, x + 0)),
  ),
  scalar(
    'hypot(x, y)',
    'The distance of a point from the origin.',
    strict(['double', 'double'], 'double', (x, y) => Math.hypot(x, y)),
  ),
  scalar(
    'degrees(radians)',
    'Radians as degrees.',
    unary((radians) => radians * (180 / Math.PI)),
  ),
  scalar(
    'radians(degrees)',
    'Degrees as radians.',
    unary((degrees) => degrees * (Math.PI / 180)),
  ),
  scalar(
    'pi()',
    'π.',
    strict([], 'double', () => Math.PI),
  ),
  scalar(
    'e()',
    "Euler's number.",
    strict([], 'double', () => Math.E),
  ),
  scalar('factorial(n)', 'n!, for n from 0 to 20.', strict(['int'], 'long', factorial)),
  scalar(
    'width_bucket(x, from, to, count)',
    'Which of that many equal buckets x is in, from 1; 0 or count + 1 outside them.',
    widthBucket,
  ),
  scalar('isnan(x)', 'Whether x is NaN.', isNan),
  scalar('nanvl(x, y)', 'x, or y if x is NaN.', ifNan),
  scalar('rand()', 'A random double from 0 up to 1.', strict([], 'double', Math.random), {
    names: ['random'],
    isVolatile: () => true,
  }),
];
