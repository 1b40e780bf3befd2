import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { isFloating } from '../../core/values/types.ts';
import { type Expression, nullStrict } from '../expression.ts';
import { BOOLEAN } from '../types/coercion.ts';
import { add, divide, multiply, subtract } from './arithmetic.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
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

/** Shifting works on bits, so it does not count as an overflow when some fall off the end. */
function shift(compute: (value: bigint, distance: bigint, bits: number) => bigint): Bind<Expression> {
  return (args, context) => {
    requireCount(args, context, 2);
    const [kind, bits] = at(args, 0).type.kind === 'long' ? (['long', 64] as const) : (['int', 32] as const);
    const operands = [coerce(at(args, 0), kind, context), coerce(at(args, 1), 'int', context)];
    return nullStrict({ kind }, operands, (value: number | bigint, distance: number) => {
      const result = BigInt.asIntN(bits, compute(BigInt(value), BigInt(distance & (bits - 1)), bits));
      return kind === 'long' ? result : Number(result);
    });
  };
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

/** An operator whose own overflow gives null. A failure inside an operand still fails the row. */
function attempted(bind: Bind<Expression>): Bind<Expression> {
  return (args, context) => {
    const slots = args.map(
      (argument, index): Expression =>
        argument.isConstant ? argument : { type: argument.type, evaluate: (values) => values[index] ?? null },
    );
    const operation = bind(slots, context);
    return {
      type: operation.type,
      evaluate(row) {
        const values = args.map(({ evaluate }) => evaluate(row));
        try {
          return operation.evaluate(values);
        } catch (error) {
          if (error instanceof RowError && error.code === 'OVERFLOW') return null;
          throw error;
        }
      },
    };
  };
}

const TRIGONOMETRY = ['sin', 'cos', 'tan', 'asin', 'acos', 'atan', 'sinh', 'cosh', 'tanh'] as const;

export const MATHS: readonly FunctionDefinition[] = [
  scalar('sign(x)', '-1, 0 or 1, as a double.', unary(Math.sign), { names: ['signum'] }),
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
    'shiftleft(x, bits)',
    'Shifts left.',
    shift((value, distance) => value << distance),
  ),
  scalar(
    'shiftright(x, bits)',
    'Shifts right, keeping the sign.',
    shift((value, distance) => value >> distance),
  ),
  scalar(
    'shiftrightunsigned(x, bits)',
    'Shifts right, filling with zeros.',
    shift((value, distance, bits) => BigInt.asUintN(bits, value) >> distance),
  ),
  scalar('isnan(x)', 'Whether x is NaN.', isNan),
  scalar('nanvl(x, y)', 'x, or y if x is NaN.', ifNan),
  scalar('try_add(a, b)', 'a + b, or null on overflow.', attempted(add)),
  scalar('try_subtract(a, b)', 'a - b, or null on overflow.', attempted(subtract)),
  scalar('try_multiply(a, b)', 'a * b, or null on overflow.', attempted(multiply)),
  scalar('try_divide(a, b)', 'a / b, or null on overflow.', attempted(divide)),
  scalar('rand()', 'A random double from 0 up to 1.', strict([], 'double', Math.random), {
    names: ['random'],
    isVolatile: () => true,
  }),
];
