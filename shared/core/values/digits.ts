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

/** So many digits always fit 32 bits, and twice as many fit 64. */
export const HALF_DIGITS = 9;
const POWERS_OF_TEN = Int32Array.from({ length: HALF_DIGITS + 1 }, (_, exponent) => 10 ** exponent);

/** The number of `count` digits, of which `high` has the first nine and `low` any others. */
export function joinedHalves(high: number, low: number, count: number): bigint {
  if (count <= HALF_DIGITS) return BigInt(high);
  // The casts to 32 and 64 bits tell V8 that machine integers will do.
  const shift = (POWERS_OF_TEN[count - HALF_DIGITS] as number) | 0;
  return BigInt.asIntN(64, BigInt(high) * BigInt(shift) + BigInt(low));
}

/**
 * Undefined unless the text is 1 to 18 digits. Several times faster than `BigInt`.
 * The character at `skipped`, such as a decimal point, is passed over.
 */
export function bigintOf(text: string, skipped = -1): bigint | undefined {
  if (text.length > 2 * HALF_DIGITS + 1) return undefined;
  let high = 0;
  let low = 0;
  let count = 0;
  for (let index = 0; index < text.length; index++) {
    if (index === skipped) continue;
    const digit = text.charCodeAt(index) - 48;
    if (digit < 0 || digit > 9) return undefined;
    if (count++ < HALF_DIGITS) high = (high * 10 + digit) | 0;
    else low = (low * 10 + digit) | 0;
  }
  return count === 0 || count > 2 * HALF_DIGITS ? undefined : joinedHalves(high, low, count);
}

const BASE64_DIGITS = new Int8Array(128).fill(-1);
for (const [value, digit] of [
  ...'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/',
].entries())
  BASE64_DIGITS[digit.charCodeAt(0)] = value;

/** The signed number in up to six bytes, which are given as padded Base64. It spares making a Buffer of them. */
export function smallBase64(text: string): number | undefined {
  if (text.length !== 4 && text.length !== 8) return undefined;
  const padding = text.endsWith('=') ? (text.endsWith('==') ? 2 : 1) : 0;
  let value = 0;
  for (let index = 0; index < text.length - padding; index++) {
    const digit = BASE64_DIGITS[text.charCodeAt(index)] ?? -1;
    if (digit < 0) return undefined;
    value = value * 64 + (index === 0 && digit >= 32 ? digit - 64 : digit);
  }
  return Math.floor(value / (1 << (2 * padding)));
}
