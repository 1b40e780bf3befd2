import { type Decimal, MAX_DECIMAL_DIGITS } from '../../core/values/decimal.ts';
import {
  type DataType,
  type DecimalBounds,
  type DecimalType,
  isInteger,
  isText,
  typeName,
} from '../../core/values/types.ts';
import { overflow } from '../errors.ts';

/**
 * Spark's rules for the precision and scale of a result. They apply when both operands have bounds.
 * A message's decimals have none, so arithmetic on them is exact, and only division has to round.
 */

export const MAX_PRECISION = 38;
const MIN_ADJUSTED_SCALE = 6;
/** The scale of decimal(38,18), which the original Wormhole gave every decimal. */
export const UNBOUNDED_QUOTIENT_SCALE = 18;

const INTEGER_DIGITS = { byte: 3, short: 5, int: 10, long: 20 } as const;

export const UNBOUNDED: DecimalType = { kind: 'decimal' };

export function decimalType(precision: number, scale: number): DecimalType {
  return {
    kind: 'decimal',
    bounds: { precision: Math.min(precision, MAX_PRECISION), scale: Math.min(scale, MAX_PRECISION) },
  };
}

/** The decimal type that holds an integer type, or a decimal type itself. */
export function asDecimalType(type: DataType): DecimalType {
  if (isInteger(type)) return decimalType(INTEGER_DIGITS[type.kind], 0);
  return type.kind === 'decimal' ? type : UNBOUNDED;
}

/** The type that Spark gives a number, or text, that is passed where a decimal is wanted. */
export function implicitDecimalType(type: DataType): DecimalType {
  if (isText(type)) return decimalType(38, 18);
  if (type.kind === 'float') return decimalType(14, 7);
  return type.kind === 'double' ? decimalType(30, 15) : asDecimalType(type);
}

export function widerDecimalType({ bounds: left }: DecimalType, { bounds: right }: DecimalType): DecimalType {
  if (!left || !right) return UNBOUNDED;
  const whole = Math.max(left.precision - left.scale, right.precision - right.scale);
  const scale = Math.min(Math.max(left.scale, right.scale), MAX_PRECISION - whole);
  return decimalType(whole + scale, scale);
}

export type DecimalOperator = '+' | '-' | '*' | '/' | '%';

export function decimalResultType(
  operator: DecimalOperator,
  left: DecimalType,
  right: DecimalType,
): DecimalType {
  if (!left.bounds || !right.bounds) return UNBOUNDED;
  const [whole, scale] = idealDigits(operator, left.bounds, right.bounds);
  if (whole + scale <= MAX_PRECISION) return decimalType(whole + scale, scale);
  // Digits before the point matter most, but a few are always kept after it.
  return decimalType(MAX_PRECISION, Math.max(MAX_PRECISION - whole, Math.min(scale, MIN_ADJUSTED_SCALE)));
}

function idealDigits(operator: DecimalOperator, left: DecimalBounds, right: DecimalBounds): [number, number] {
  const [leftWhole, rightWhole] = [left.precision - left.scale, right.precision - right.scale];
  const scale = Math.max(left.scale, right.scale);
  if (operator === '*') return [leftWhole + rightWhole + 1, left.scale + right.scale];
  if (operator === '/')
    return [leftWhole + right.scale, Math.max(MIN_ADJUSTED_SCALE, left.scale + right.precision + 1)];
  if (operator === '%') return [Math.min(leftWhole, rightWhole), scale];
  return [Math.max(leftWhole, rightWhole) + 1, scale];
}

/** Rounds to a type's scale. Null if the value then has too many digits. */
export function fitDecimal(value: Decimal, { bounds }: DecimalType): Decimal | null {
  if (!bounds) return value.scale <= MAX_DECIMAL_DIGITS && isWithinDigitLimit(value) ? value : null;
  const rounded = value.toScale(bounds.scale);
  return rounded.fitsDigits(bounds.precision) ? rounded : null;
}

/** Whether some decimal type of Spark's holds the whole part, beside the places that Spark never gives up. */
export function fitsSpark(value: Decimal): boolean {
  return value.fitsDigits(MAX_PRECISION + Math.max(value.scale - MIN_ADJUSTED_SCALE, 0));
}

export function checkedDecimal(value: Decimal, type: DecimalType, operation: string): Decimal {
  const fitted = fitDecimal(value, type);
  if (fitted === null) throw overflow(operation, typeName(type));
  return fitted;
}

function isWithinDigitLimit(value: Decimal): boolean {
  return value.fitsDigits(MAX_PRECISION) || value.fitsDigits(MAX_DECIMAL_DIGITS);
}
