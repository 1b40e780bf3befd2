import { bigintOf } from './digits.ts';

export type Rounding = 'halfUp' | 'halfEven' | 'down' | 'floor' | 'ceiling';

/** Far above any database's decimals, yet low enough that `1e999999999` cannot exhaust memory. */
export const MAX_DECIMAL_DIGITS = 1000;

const DECIMAL_TEXT = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;
const SMALL_POWERS = Array.from({ length: 80 }, (_, exponent) => 10n ** BigInt(exponent));

export function powerOfTen(exponent: number): bigint {
  return SMALL_POWERS[exponent] ?? 10n ** BigInt(exponent);
}

/**
 * An exact decimal: `unscaled / 10^scale`, with a scale of zero or more. Unlike the usual libraries it
 * keeps its scale, so that `2.50` stays `2.50`, which Spark's typing rules and money columns rely on.
 */
export class Decimal {
  readonly unscaled: bigint;
  readonly scale: number;

  constructor(unscaled: bigint, scale = 0) {
    this.unscaled = scale < 0 ? unscaled * powerOfTen(-scale) : unscaled;
    this.scale = Math.max(scale, 0);
  }

  /** Reads plain or exponent form. Gives undefined for anything else, or for too many digits. */
  static parse(text: string): Decimal | undefined {
    const point = text.indexOf('.');
    const plain = bigintOf(text, point);
    if (plain !== undefined) return new Decimal(plain, point < 0 ? 0 : text.length - point - 1);

    const match = DECIMAL_TEXT.exec(text);
    if (!match) return undefined;
    const fraction = match[3] ?? '';
    const digits = match[2] + fraction;
    const scale = fraction.length - Number(match[4] ?? 0);
    if (digits === '' || Math.max(digits.length - Math.min(scale, 0), scale) > MAX_DECIMAL_DIGITS) {
      return undefined;
    }
    return new Decimal(match[1] === '-' ? -BigInt(digits) : BigInt(digits), scale);
  }

  get sign(): number {
    return this.unscaled < 0n ? -1 : Number(this.unscaled > 0n);
  }

  /** Whether the value has at most this many digits, those after the point included. */
  fitsDigits(digits: number): boolean {
    const bound = powerOfTen(digits);
    return magnitude(this.unscaled) < bound;
  }

  /** Whether the value can be written with this many decimal places without rounding. */
  fitsScale(scale: number): boolean {
    return scale >= this.scale || this.unscaled % powerOfTen(this.scale - scale) === 0n;
  }

  negate(): Decimal {
    return new Decimal(-this.unscaled, this.scale);
  }

  add(other: Decimal): Decimal {
    const scale = Math.max(this.scale, other.scale);
    return new Decimal(this.#unscaledAt(scale) + other.#unscaledAt(scale), scale);
  }

  multiply(other: Decimal): Decimal {
    return new Decimal(this.unscaled * other.unscaled, this.scale + other.scale);
  }

  divide(divisor: Decimal, scale: number, rounding: Rounding = 'halfUp'): Decimal {
    const numerator = this.unscaled * powerOfTen(divisor.scale + scale);
    return new Decimal(divideRounded(numerator, divisor.unscaled * powerOfTen(this.scale), rounding), scale);
  }

  remainder(divisor: Decimal): Decimal {
    const scale = Math.max(this.scale, divisor.scale);
    return new Decimal(this.#unscaledAt(scale) % divisor.#unscaledAt(scale), scale);
  }

  /** A negative scale rounds to tens, hundreds and so on. */
  toScale(scale: number, rounding: Rounding = 'halfUp'): Decimal {
    if (scale === this.scale) return this;
    if (scale > this.scale) return new Decimal(this.#unscaledAt(scale), scale);
    return new Decimal(divideRounded(this.unscaled, powerOfTen(this.scale - scale), rounding), scale);
  }

  withoutTrailingZeros(): Decimal {
    let { unscaled, scale } = this;
    for (; scale > 0 && unscaled % 10n === 0n; scale--) unscaled /= 10n;
    return scale === this.scale ? this : new Decimal(unscaled, scale);
  }

  compare(other: Decimal): number {
    const scale = Math.max(this.scale, other.scale);
    const [left, right] = [this.#unscaledAt(scale), other.#unscaledAt(scale)];
    return left < right ? -1 : Number(left > right);
  }

  toString(): string {
    if (this.scale === 0) return this.unscaled.toString();
    const isNegative = this.unscaled < 0n;
    const digits = (isNegative ? -this.unscaled : this.unscaled).toString().padStart(this.scale + 1, '0');
    return `${isNegative ? '-' : ''}${digits.slice(0, -this.scale)}.${digits.slice(-this.scale)}`;
  }

  #unscaledAt(scale: number): bigint {
    return scale === this.scale ? this.unscaled : this.unscaled * powerOfTen(scale - this.scale);
  }
}

export function divideRounded(numerator: bigint, denominator: bigint, rounding: Rounding): bigint {
  const quotient = numerator / denominator;
  const remainder = numerator % denominator;
  if (remainder === 0n || rounding === 'down') return quotient;

  const isNegative = numerator < 0n !== denominator < 0n;
  const awayFromZero = isNegative ? quotient - 1n : quotient + 1n;
  if (rounding === 'floor') return isNegative ? awayFromZero : quotient;
  if (rounding === 'ceiling') return isNegative ? quotient : awayFromZero;

  const excess = 2n * magnitude(remainder) - magnitude(denominator);
  if (excess === 0n && rounding === 'halfEven') return quotient % 2n === 0n ? quotient : awayFromZero;
  return excess >= 0n ? awayFromZero : quotient;
}

function magnitude(value: bigint): bigint {
  return value < 0n ? -value : value;
}
