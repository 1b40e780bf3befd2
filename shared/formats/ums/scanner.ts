import { isRealDate } from '../../core/values/calendar.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { HALF_DIGITS, joinedHalves } from '../../core/values/digits.ts';
import { BACKSLASH, COMMA, LAST_ASCII, NINE, POINT, QUOTE, SPACE, ZERO } from '../json-parser.ts';

/** A zero stands for any digit. */
const DATE_FORM = Buffer.from('"0000-00-00"');
const DATETIME_FORM = Buffer.from('"0000-00-00 00:00:00.000000"');
const TIME_START = '0000-00-00 '.length;

/**
 * Reads JSON's strings and punctuation from valid UTF-8. Each method moves past what it gives, and stays where
 * it is if something else comes next.
 */
export class Scanner {
  readonly #bytes: Buffer;
  /** One character for each byte, so that an ASCII string is a slice of it. See `detached`. */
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

  /** A string with a real day or moment in its canonical spelling. */
  quotedTime(type: 'date' | 'datetime'): string | undefined {
    const form = type === 'date' ? DATE_FORM : DATETIME_FORM;
    const start = this.#position + 1;
    if (!this.#hasForm(form) || !this.#isDay(start)) return undefined;
    if (type === 'datetime' && !this.#isTimeOfDay(start + TIME_START)) return undefined;
    this.#position += form.length;
    return this.#text.slice(start, this.#position - 1);
  }

  #hasForm(form: Uint8Array): boolean {
    const [bytes, start] = [this.#bytes, this.#position];
    if (start + form.length > bytes.length) return false;
    for (let index = 0; index < form.length; index++) {
      const byte = bytes[start + index] as number;
      const wanted = form[index];
      if (wanted === ZERO ? byte < ZERO || byte > NINE : byte !== wanted) return false;
    }
    return true;
  }

  #isDay(start: number): boolean {
    const year = this.#twoDigits(start) * 100 + this.#twoDigits(start + 2);
    return (
      year > 0 && isRealDate({ year, month: this.#twoDigits(start + 5), day: this.#twoDigits(start + 8) })
    );
  }

  #isTimeOfDay(start: number): boolean {
    return this.#twoDigits(start) < 24 && this.#twoDigits(start + 3) < 60 && this.#twoDigits(start + 6) < 60;
  }

  #twoDigits(start: number): number {
    return ((this.#bytes[start] as number) - ZERO) * 10 + (this.#bytes[start + 1] as number) - ZERO;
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
      if (byte < SPACE || byte > LAST_ASCII || byte === BACKSLASH) break;
    }
    return this.#decodedString(start);
  }

  #decodedString(start: number): string | undefined {
    const bytes = this.#bytes;
    let hasEscapes = false;
    for (let end = start; end < bytes.length; end++) {
      const byte = bytes[end] as number;
      if (byte < SPACE) break;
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
