import { isTemporal } from '../../core/values/types.ts';
import type { Expression } from '../expression.ts';
import {
  add,
  divide,
  integerDivide,
  multiply,
  negateIf,
  positiveRemainder,
  remainder,
  subtract,
} from './arithmetic.ts';
import { attempted } from './attempt.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import {
  addTimes,
  divideInterval,
  intervalRatio,
  multiplyInterval,
  negateIntervalIf,
  subtractTimes,
} from './interval-arithmetic.ts';

/** The arithmetic operators. Each is one operation on numbers, and another on dates, times and intervals. */

function overloaded(onNumbers: Bind<Expression>, onTimes: Bind<Expression>): Bind<Expression> {
  return (args, context) =>
    (args.some(({ type }) => isTemporal(type) || type.kind === 'interval') ? onTimes : onNumbers)(
      args,
      context,
    );
}

const negating = (test: (sign: number) => boolean): Bind<Expression> =>
  overloaded(negateIf(test), negateIntervalIf(test));

export const plus: Bind<Expression> = overloaded(add, addTimes);
export const minus: Bind<Expression> = overloaded(subtract, subtractTimes);
const times = overloaded(multiply, multiplyInterval);
const quotient = overloaded(divide, divideInterval);

const FAILURES = ['OVERFLOW', 'DIVISION_BY_ZERO'];

export const OPERATORS: readonly FunctionDefinition[] = [
  scalar('a + b', 'The sum; or a date moved on by days or an interval.', plus, { names: ['+'] }),
  scalar(
    'a - b',
    'The difference, which for dates and timestamps is an interval; or a date moved back.',
    minus,
    { names: ['-'] },
  ),
  scalar('a * b', 'The product.', times, { names: ['*'] }),
  scalar('a / b', 'The quotient: a decimal for decimals, else a double. Null if b is 0.', quotient, {
    names: ['/'],
  }),
  scalar(
    'a div b',
    'The whole part of the quotient, as a bigint.',
    overloaded(integerDivide, intervalRatio),
    { names: ['div'] },
  ),
  scalar('mod(a, b)', 'The remainder, with the sign of a.', remainder, { names: ['%', 'try_mod'] }),
  scalar('pmod(a, b)', 'The remainder, made positive.', positiveRemainder),
  scalar(
    'negative(x)',
    'The same as -x.',
    negating(() => true),
  ),
  scalar(
    'positive(x)',
    'The same as +x.',
    negating(() => false),
  ),
  scalar(
    'abs(x)',
    'The magnitude.',
    negating((sign) => sign < 0),
  ),
  scalar('try_add(a, b)', 'a + b, or null on overflow.', attempted(plus, FAILURES)),
  scalar('try_subtract(a, b)', 'a - b, or null on overflow.', attempted(minus, FAILURES)),
  scalar('try_multiply(a, b)', 'a * b, or null on overflow.', attempted(times, FAILURES)),
  scalar('try_divide(a, b)', 'a / b, or null on overflow.', attempted(quotient, FAILURES)),
];
