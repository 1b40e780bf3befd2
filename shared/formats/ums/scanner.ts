import { Decimal } from '../../values/decimal.ts';
import { HALF_DIGITS, joinedHalves } from '../../values/digits.ts';

const codeOf = (character: string): number => character.charCodeAt(0);
const QUOTE = codeOf('"');
const BACKSLASH = codeOf('\\');
const COMMA = codeOf(',');
const POINT = codeOf('.');
const ZERO = codeOf('0');
const NINE = codeOf('9');
const FIRST_PRINTABLE = codeOf(' ');
const LAST_ASCII = 127;

/**
 * Reads JSON's strings and punctuation from valid UTF-8. Each method moves past what it gives, and stays where
 * it is if something else comes next.
 */
export class Scanner {
  readonly #bytes: Buffer;
  /** One character for each byte, so that an ASCII string is a slice of it. */
  readonly #text: string;
  #position: number;

  constructor(bytes: Buffer, start: number) {
    this.#bytes = bytes;
    this.#text = bytes.toString('latin1');
    this.#position = start;
  }

  get isAtEnd(): boolean {
    return this.#position === this.#bytes.length;
  }

  skip(expected: string): boolean {
    for (let index = 0; index < expected.length; index++)
      if (this.#bytes[this.#position + index] !== expected.charCodeAt(index)) return false;
    this.#position += expected.length;
    return true;
  }

  skipComma(): boolean {
    if (this.#bytes[this.#position] !== COMMA) return false;
    this.#position++;
    return true;
  }

  /** A string of this length and spelling, which must allow only printable ASCII without escapes. */
  spelt(length: number, spelling: RegExp): string | undefined {
    const end = this.#position + 1 + length;
    if (this.#bytes[this.#position] !== QUOTE || this.#bytes[end] !== QUOTE) return undefined;
    const text = this.#text.slice(this.#position + 1, end);
    if (!spelling.test(text)) return undefined;
    this.#position = end + 1;
    return text;
  }

  /** A string of so few digits that they surely fit the type. A decimal's may have a point among them. */
  quotedNumber(type: 'int' | 'long' | 'decimal'): number | bigint | Decimal | undefined {
    const bytes = this.#bytes;
    if (bytes[this.#position] !== QUOTE) return undefined;
    let high = 0;
    let low = 0;
    let count = 0;
    let point = -1;
    let end = this.#position + 1;
    for (; end < bytes.length; end++) {
      const byte = bytes[end] as number;
      if (byte < ZERO || byte > NINE) {
        if (byte !== POINT || point >= 0 || type !== 'decimal') break;
        point = count;
      } else if (count++ < HALF_DIGITS) high = (high * 10 + byte - ZERO) | 0;
      else low = (low * 10 + byte - ZERO) | 0;
    }
    if (bytes[end] !== QUOTE || count === 0 || count > (type === 'int' ? 1 : 2) * HALF_DIGITS)
      return undefined;
    this.#position = end + 1;
    if (type === 'int') return high;
    const digits = joinedHalves(high, low, count);
    return type === 'long' ? digits : new Decimal(digits, point < 0 ? 0 : count - point);
  }

  /** @throws SyntaxError if it has an escape that JSON does not know. */
  string(): string | undefined {
    const bytes = this.#bytes;
    if (bytes[this.#position] !== QUOTE) return undefined;
    const start = this.#position + 1;
    for (let end = start; end < bytes.length; end++) {
      const byte = bytes[end] as number;
      if (byte === QUOTE) {
        this.#position = end + 1;
        return this.#text.slice(start, end);
      }
      if (byte < FIRST_PRINTABLE || byte > LAST_ASCII || byte === BACKSLASH) break;
    }
    return this.#decodedString(start);
  }

  #decodedString(start: number): string | undefined {
    const bytes = this.#bytes;
    let hasEscapes = false;
    for (let end = start; end < bytes.length; end++) {
      const byte = bytes[end] as number;
      if (byte < FIRST_PRINTABLE) break;
      if (byte === BACKSLASH) {
        hasEscapes = true;
        end++;
      } else if (byte === QUOTE) {
        this.#position = end + 1;
        const text = bytes.toString('utf8', start, end);
        return hasEscapes ? JSON.parse(`"${text}"`) : text;
      }
    }
    return undefined;
  }
}
