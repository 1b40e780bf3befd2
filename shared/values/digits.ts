/** The number in `text[start, end)`, or NaN if that is not all digits. It allocates nothing. */
export function digitsAt(text: string, start: number, end: number): number {
  let value = 0;
  for (let index = start; index < end; index++) {
    const digit = text.charCodeAt(index) - 48;
    if (!(digit >= 0 && digit <= 9)) return Number.NaN;
    value = value * 10 + digit;
  }
  return value;
}

const HALF_DIGITS = 9;

/**
 * Undefined unless the text is 1 to 18 digits, which always fit 64 bits. Several times faster than `BigInt`.
 * The character at `skipped`, such as a decimal point, is passed over.
 */
export function bigintOf(text: string, skipped = -1): bigint | undefined {
  let left = skipped < 0 ? text.length : text.length - 1;
  if (left === 0 || left > 2 * HALF_DIGITS) return undefined;
  let high = 0;
  let low = 0;
  for (let index = 0; index < text.length; index++) {
    if (index === skipped) continue;
    const digit = text.charCodeAt(index) - 48;
    if (digit < 0 || digit > 9) return undefined;
    if (left-- > HALF_DIGITS) high = (high * 10 + digit) | 0;
    else low = (low * 10 + digit) | 0;
  }
  // The casts to 32 and 64 bits tell V8 that machine integers will do.
  return BigInt.asIntN(64, BigInt(high) * 1_000_000_000n + BigInt(low));
}
