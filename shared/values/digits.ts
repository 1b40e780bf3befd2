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

/** Undefined unless the text is 1 to 18 digits, which always fit 64 bits. Several times faster than `BigInt`. */
export function bigintOf(text: string): bigint | undefined {
  const middle = Math.max(text.length - HALF_DIGITS, 0);
  if (text === '' || middle > HALF_DIGITS) return undefined;
  const [high, low] = [digitsAt(text, 0, middle), digitsAt(text, middle, text.length)];
  if (Number.isNaN(high + low)) return undefined;
  // The two casts tell V8 that machine integers will do.
  return BigInt.asIntN(64, BigInt(high | 0) * 1_000_000_000n + BigInt(low | 0));
}
