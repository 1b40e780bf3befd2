import { RowError } from '../core/errors.ts';
import { ExactNumber, type JsonObject } from '../core/values/json.ts';
import { outermostShape, type Shape } from './json-shapes.ts';
import { MAX_DEPTH, TOO_DEEP } from './limits.ts';

/** Apart and as literals, so that the bundler writes them into the loops that use them. */
export const SPACE = 0x20;
export const QUOTE = 0x22;
export const PLUS = 0x2b;
export const COMMA = 0x2c;
export const MINUS = 0x2d;
export const POINT = 0x2e;
export const ZERO = 0x30;
export const NINE = 0x39;
export const COLON = 0x3a;
export const OPEN_BRACKET = 0x5b;
export const BACKSLASH = 0x5c;
export const CLOSE_BRACKET = 0x5d;
export const SMALL_E = 0x65;
export const SMALL_N = 0x6e;
export const OPEN_BRACE = 0x7b;
export const CLOSE_BRACE = 0x7d;
export const LAST_ASCII = 0x7f;

const NULL = Buffer.from('null');
/** The last three are what Python writes for a float that JSON has no number for. */
const WORDS = [true, false, ...['NaN', 'Infinity', '-Infinity'].map((word) => new ExactNumber(word))].map(
  (value) => ({ value, spelling: Buffer.from(String(value)) }),
);

/** What a member of the outermost object has done instead of being parsed: give its value, or end the object. */
export type Shortcut = { readonly value: unknown; readonly end: number } | 'stop' | undefined;

/**
 * Reads JSON from valid UTF-8 in one pass, and rounds no number. `JSON.parse` would round them, and libraries that do
 * not are several times slower. Its methods throw a RowError.
 */
export class JsonParser {
  position: number;
  /** A shortcut has ended the outermost object early. */
  hasStopped = false;
  readonly #bytes: Buffer;
  /** One character for each byte from `#textStart` on, so that an ASCII string is a slice of it. See `detached`. */
  #text: string | undefined;
  #textStart = 0;
  /** The values of the objects that are still open. */
  readonly #stack: unknown[] = new Array(32);
  #top = 0;

  constructor(bytes: Buffer, start = 0) {
    this.#bytes = bytes;
    this.position = start;
  }

  /** The whole text. `shortcut` is asked before each member of the outermost object. */
  whole(shortcut?: (name: string, parser: JsonParser) => Shortcut): unknown {
    const value = this.#next() === OPEN_BRACE ? this.#object(outermostShape(), 1, shortcut) : this.value(0);
    if (!this.hasStopped && this.#next() !== undefined) throw this.#fault();
    return value;
  }

  /** The value that comes next, inside so many others. */
  value(depth: number): unknown {
    return this.#value(outermostShape(), depth);
  }

  #value(shape: Shape, depth: number): unknown {
    const byte = this.#next() as number;
    if (byte === QUOTE) return this.#string();
    if (byte >= ZERO && byte <= NINE) return this.#number();
    if (byte === OPEN_BRACE) return this.#object(shape.inner, depth + 1);
    if (byte === OPEN_BRACKET) return this.#array(shape, depth + 1);
    if (byte === SMALL_N && this.#skip(NULL)) return null;
    for (const { spelling, value } of WORDS) if (this.#skip(spelling)) return value;
    return this.#number();
  }

  #object(
    start: Shape,
    depth: number,
    shortcut?: (name: string, parser: JsonParser) => Shortcut,
  ): JsonObject {
    if (depth > MAX_DEPTH) throw TOO_DEEP;
    const base = this.#top;
    let shape = start;
    for (this.position++; ; ) {
      const { expected } = shape;
      const next =
        expected && this.#skip(expected.spelling as Uint8Array)
          ? expected
          : this.#member(shape, shape === start);
      if (!next) break;
      const taken = shortcut?.(next.name, this);
      this.hasStopped = taken === 'stop';
      if (taken === 'stop') break;
      const value = taken ? taken.value : this.#value(next, depth);
      if (taken) this.position = taken.end;
      this.#stack[this.#top++] = value;
      shape = next;
    }
    this.#top = base;
    return shape.objectOf(this.#stack, base);
  }

  /** Moves past a member's name and colon, or else past the object's end. */
  #member(shape: Shape, isFirst: boolean): Shape | undefined {
    const start = this.position;
    if (this.#takes(CLOSE_BRACE)) return undefined;
    if (!(isFirst || this.#takes(COMMA)) || this.#next() !== QUOTE) throw this.#fault();
    const name = this.#decodedString();
    if (!this.#takes(COLON)) throw this.#fault();
    return shape.followedBy(name, this.#bytes.subarray(start, this.position));
  }

  #array(shape: Shape, depth: number): unknown[] {
    if (depth > MAX_DEPTH) throw TOO_DEEP;
    const items: unknown[] = [];
    this.position++;
    if (this.#takes(CLOSE_BRACKET)) return items;
    do items.push(this.#value(shape, depth));
    while (this.#takes(COMMA));
    if (!this.#takes(CLOSE_BRACKET)) throw this.#fault();
    return items;
  }

  #string(): string {
    const bytes = this.#bytes;
    const start = this.position + 1;
    for (let end = start; end < bytes.length; end++) {
      const byte = bytes[end] as number;
      if (byte === QUOTE) {
        this.position = end + 1;
        return this.#slice(start, end);
      }
      if (byte < SPACE || byte > LAST_ASCII || byte === BACKSLASH) break;
    }
    return this.#decodedString();
  }

  #decodedString(): string {
    const bytes = this.#bytes;
    const start = this.position;
    let hasEscapes = false;
    let end = start + 1;
    for (; end < bytes.length && bytes[end] !== QUOTE && (bytes[end] as number) >= SPACE; end++) {
      if (bytes[end] !== BACKSLASH) continue;
      hasEscapes = true;
      end++;
    }
    this.position = end;
    if (bytes[end] !== QUOTE) throw this.#fault();
    try {
      const text = hasEscapes
        ? JSON.parse(bytes.toString('utf8', start, end + 1))
        : bytes.toString('utf8', start + 1, end);
      this.position++;
      return text;
    } catch {
      this.position = start;
      throw this.#fault();
    }
  }

  #number(): number | ExactNumber {
    const bytes = this.#bytes;
    const start = this.position;
    const first = bytes[start] === MINUS ? start + 1 : start;
    let whole = 0;
    let end = first;
    for (; end < bytes.length; end++) {
      const digit = (bytes[end] as number) - ZERO;
      if (digit < 0 || digit > 9) break;
      whole = whole * 10 + digit;
    }
    this.position = bytes[first] === ZERO ? first + 1 : end;
    if (end === first || this.position < end) throw this.#fault();
    if (bytes[end] === POINT) this.#digitsAfter(1);
    if (((bytes[this.position] as number) | SPACE) === SMALL_E) {
      const sign = bytes[this.position + 1];
      this.#digitsAfter(sign === PLUS || sign === MINUS ? 2 : 1);
    }
    const isPlain =
      this.position === end && whole <= Number.MAX_SAFE_INTEGER && (first === start || whole > 0);
    if (!isPlain) return new ExactNumber(this.#slice(start, this.position));
    return first === start ? whole : -whole;
  }

  #digitsAfter(signs: number): void {
    this.position += signs;
    const bytes = this.#bytes;
    const start = this.position;
    while ((bytes[this.position] as number) >= ZERO && (bytes[this.position] as number) <= NINE)
      this.position++;
    if (this.position === start) throw this.#fault();
  }

  #slice(start: number, end: number): string {
    if (this.#text === undefined)
      [this.#text, this.#textStart] = [this.#bytes.toString('latin1', start), start];
    return this.#text.slice(start - this.#textStart, end - this.#textStart);
  }

  /** The next byte that is not white space. */
  #next(): number | undefined {
    for (const bytes = this.#bytes; this.position < bytes.length; this.position++) {
      const byte = bytes[this.position] as number;
      if (byte > SPACE || (byte !== SPACE && byte !== 0x0a && byte !== 0x0d && byte !== 0x09)) return byte;
    }
    return undefined;
  }

  #takes(sign: number): boolean {
    if (this.#next() !== sign) return false;
    this.position++;
    return true;
  }

  #skip(expected: Uint8Array): boolean {
    const bytes = this.#bytes;
    const start = this.position;
    if (start + expected.length > bytes.length) return false;
    for (let index = 0; index < expected.length; index++)
      if (bytes[start + index] !== expected[index]) return false;
    this.position = start + expected.length;
    return true;
  }

  /** It does not quote the text around the fault, which would be a row's values. */
  #fault(): RowError {
    const character = this.#bytes.toString('utf8', 0, this.position).length + 1;
    return new RowError(
      'NOT_JSON',
      `The message is not valid JSON at character ${character}. Mend it and send it again.`,
    );
  }
}
