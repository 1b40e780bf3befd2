import { at } from '../../core/collections.ts';
import { Decimal } from '../../core/values/decimal.ts';
import {
  type DataType,
  type DecimalType,
  INTEGER_BITS,
  isFloating,
  isInteger,
  type Value,
} from '../../core/values/types.ts';
import { overflow } from '../errors.ts';
import { type Expression, nullStrict } from '../expression.ts';
import { cast } from '../types/cast.ts';
import { commonType, DOUBLE, LONG } from '../types/coercion.ts';
import {
  asDecimalType,
  checkedDecimal,
  type DecimalOperator,
  decimalResultType,
  decimalType,
  fitDecimal,
  fitsSpark,
  MAX_PRECISION,
  UNBOUNDED,
  UNBOUNDED_QUOTIENT_SCALE,
} from '../types/decimal-types.ts';
import type { Bind, CallContext } from './definition.ts';
import { numeric, onlyArgument, requireCount, wrongType } from './signature.ts';

/** One operator in each of the three ways that numbers are held. Null stands for division by zero. */
interface Operation {
  readonly typing: DecimalOperator;
  number(left: number, right: number): number | null;
  long(left: bigint, right: bigint): bigint | null;
  decimal(left: Decimal, right: Decimal): Decimal | null;
}

const ADD: Operation = {
  typing: '+',
  number: (left, right) => left + right,
  long: (left, right) => left + right,
  decimal: (left, right) => left.add(right),
};

const SUBTRACT: Operation = {
  typing: '-',
  number: (left, right) => left - right,
  long: (left, right) => left - right,
  decimal: (left, right) => left.add(right.negate()),
};

const MULTIPLY: Operation = {
  typing: '*',
  number: (left, right) => left * right,
  long: (left, right) => left * right,
  decimal: (left, right) => left.multiply(right),
};

const REMAINDER: Operation = {
  typing: '%',
  number: (left, right) => (right === 0 ? null : left % right),
  long: (left, right) => (right === 0n ? null : left % right),
  decimal: (left, right) => (right.sign === 0 ? null : left.remainder(right)),
};

const POSITIVE_REMAINDER: Operation = {
  typing: '%',
  number: (left, right) => REMAINDER.number(left % right < 0 ? (left % right) + right : left, right),
  long: (left, right) => (right === 0n ? null : (left % right < 0n ? (left % right) + right : left) % right),
  decimal(left, right) {
    const signed = REMAINDER.decimal(left, right);
    return signed && signed.sign < 0 ? signed.add(right).remainder(right) : signed;
  },
};

export function checkedLong(value: bigint, operation: string): bigint {
  if (BigInt.asIntN(64, value) !== value) throw overflow(operation, 'bigint');
  return value;
}

/** Holds a result as its type does: floats are rounded, and an integer that does not fit fails the row. */
function checkedNumber(type: DataType, operation: string): (value: number) => number {
  if (!isInteger(type)) return type.kind === 'float' ? Math.fround : (value) => value;
  const limit = 2 ** (INTEGER_BITS[type.kind] - 1);
  return (value) => {
    if (value >= limit || value < -limit) throw overflow(operation, type.kind);
    return value | 0;
  };
}

function operands(args: readonly Expression[], context: CallContext): [Expression, Expression] {
  requireCount(args, context, 2);
  const typed = (argument: Expression, other: Expression): Expression =>
    numeric(argument.type.kind === 'null' ? cast(argument, other.type, context) : argument, context);
  return [typed(at(args, 0), at(args, 1)), typed(at(args, 1), at(args, 0))];
}

function isDecimalPair(pair: readonly Expression[]): boolean {
  return pair.some(({ type }) => type.kind === 'decimal') && !pair.some(({ type }) => isFloating(type));
}

/** Beside a decimal, an integer literal counts only the digits that it has. */
function operandType({ type, isLiteral, evaluate }: Expression): DecimalType {
  if (!isLiteral || !isInteger(type) || type.kind === 'byte') return asDecimalType(type);
  return decimalType(String(evaluate([])).replace('-', '').length, 0);
}

function decimalOperation(
  [left, right]: [Expression, Expression],
  typing: DecimalOperator,
  context: CallContext,
  compute: (left: Decimal, right: Decimal, type: DecimalType) => Decimal | null,
): Expression {
  const type = decimalResultType(typing, operandType(left), operandType(right));
  const args = [left, right].map((operand) =>
    operand.type.kind === 'decimal' ? operand : cast(operand, UNBOUNDED, context),
  );
  return nullStrict(type, args, (first: Decimal, second: Decimal) => {
    const result = compute(first, second, type);
    if (!result || type.bounds) return result && fitDecimal(result, type);
    if (result.scale <= MAX_PRECISION && result.fitsDigits(MAX_PRECISION)) return result;
    // Spark could not have held such an operand, so there is no answer of its own to agree with.
    const overflowsInSpark = !fitsSpark(result) && fitsSpark(first) && fitsSpark(second);
    return overflowsInSpark ? null : checkedDecimal(result, type, `"${context.name}"`);
  });
}

function binary(operation: Operation): Bind<Expression> {
  return (args, context) => {
    const pair = operands(args, context);
    if (isDecimalPair(pair)) return decimalOperation(pair, operation.typing, context, operation.decimal);
    const type = commonType(
      pair.map((operand) => operand.type),
      'The operands',
    );
    const converted = pair.map((operand) => cast(operand, type, context));
    const label = `"${context.name}"`;
    if (type.kind === 'long') {
      return nullStrict(type, converted, (left: bigint, right: bigint) => {
        const result = operation.long(left, right);
        return result === null ? null : checkedLong(result, label);
      });
    }
    const check = checkedNumber(type, label);
    return nullStrict(type, converted, (left: number, right: number) => {
      const result = operation.number(left, right);
      return result === null ? null : check(result);
    });
  };
}

export const add: Bind<Expression> = binary(ADD);
export const subtract: Bind<Expression> = binary(SUBTRACT);
export const multiply: Bind<Expression> = binary(MULTIPLY);
export const remainder: Bind<Expression> = binary(REMAINDER);
export const positiveRemainder: Bind<Expression> = binary(POSITIVE_REMAINDER);

export function divideDecimals(left: Decimal, right: Decimal, { bounds }: DecimalType): Decimal | null {
  if (right.sign === 0) return null;
  return left.divide(right, bounds?.scale ?? Math.max(UNBOUNDED_QUOTIENT_SCALE, left.scale));
}

export const divide: Bind<Expression> = (args, context) => {
  const pair = operands(args, context);
  if (isDecimalPair(pair)) return decimalOperation(pair, '/', context, divideDecimals);
  const doubles = pair.map((operand) => cast(operand, DOUBLE, context));
  return nullStrict(DOUBLE, doubles, (left: number, right: number) => (right === 0 ? null : left / right));
};

export const integerDivide: Bind<Expression> = (args, context) => {
  const pair = operands(args, context);
  const floating = pair.find(({ type }) => isFloating(type));
  if (floating) throw wrongType(floating, 'integers or decimals', context);
  const decimals = pair.map((operand) => cast(operand, UNBOUNDED, context));
  return nullStrict(LONG, decimals, (left: Decimal, right: Decimal) =>
    right.sign === 0 ? null : checkedLong(left.divide(right, 0, 'down').unscaled, '"div"'),
  );
};

/** Negates the values that pass a test: all of them for `-x`, the negative ones for `abs`. */
export function negateIf(test: (sign: number) => boolean): Bind<Expression> {
  return (args, context) => {
    const operand = numeric(onlyArgument(args, context), context);
    const check = checkedNumber(operand.type, `"${context.name}"`);
    return nullStrict(operand.type, [operand], (value: number | bigint | Decimal): Value => {
      if (value instanceof Decimal) return test(value.sign) ? value.negate() : value;
      if (!test(Object.is(value, -0) ? -1 : Number(value))) return value;
      return typeof value === 'bigint' ? checkedLong(-value, `"${context.name}"`) : check(-value);
    });
  };
}
