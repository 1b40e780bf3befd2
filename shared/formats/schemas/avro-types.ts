import { isUtf8 } from 'node:buffer';
import avsc, { type Type } from 'avsc';
import { ExactNumber } from '../../core/values/json.ts';
import { LAST_ASCII } from '../json-parser.ts';
import { budget, deeper } from './codec.ts';

/** Avro's values through avsc's cursor, made exact for longs and safe for bytes that are corrupt. */

/** The library's cursor, which it gives to a type's `_read`. Past the end of its bytes it gives nothing. */
export interface Tap {
  readonly buf: Buffer;
  pos: number;
  /** Our own addition: one character for each byte. */
  latin1?: string;
  readLong(): number;
  readFloat(): number;
  readDouble(): number;
  readString(): string;
  readBytes(): Buffer;
  readFixed(size: number): Buffer;
}

/** Gives a value as Kafka Connect's JSON would have it. @throws anything, if the bytes do not fit. */
export type Read = (tap: Tap, depth: number) => unknown;

/** For writing. */
export const LONG: Type = avsc.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer(whole: bigint) {
    const bytes = Buffer.alloc(8);
    bytes.writeBigInt64LE(whole);
    return bytes;
  },
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (whole: unknown) => typeof whole === 'bigint',
  compare: (left: bigint, right: bigint) => Number(left > right) - Number(left < right),
});

/** The library checks that the value takes up just the bytes that there are. */
export function wholeMessage(read: Read): (bytes: Buffer) => unknown {
  const type: Type = Object.create(avsc.Type.forSchema('null'), {
    _read: { value: (tap: Tap) => read(tap, 0) },
  });
  return (bytes) => type.fromBuffer(bytes);
}

/** Of a long's groups of seven bits, so many always fit 32 bits. */
const GROUPS_IN_LOW_PART = 4;
const MAX_LONG_BYTES = 10;

/** The library would round one beyond 2^52. */
export function readLong(tap: Tap): number | ExactNumber {
  const start = tap.pos;
  const rounded = tap.readLong();
  if (Math.abs(rounded) < 2 ** 52) return rounded;
  if (tap.pos - start > MAX_LONG_BYTES) throw new TypeError('The number is no long.');
  let low = 0;
  let high = 0;
  for (let index = tap.pos - start - 1; index >= 0; index--) {
    const group = (tap.buf[start + index] as number) & 0x7f;
    if (index < GROUPS_IN_LOW_PART) low = low * 128 + group;
    else high = high * 128 + group;
  }
  // The lowest bit is the sign.
  const size = (BigInt(high) << 27n) + BigInt(low >> 1);
  return new ExactNumber(low & 1 ? -size - 1n : size);
}

/** The library would take any byte but zero for true. */
export function readBoolean(tap: Tap): boolean {
  const byte = tap.buf[tap.pos++];
  if (byte === 0 || byte === 1) return byte === 1;
  throw new TypeError('The byte is no boolean.');
}

/** The library would turn broken bytes into U+FFFD. */
export function readText(tap: Tap): string {
  const start = tap.pos;
  const ascii = readAscii(tap);
  if (ascii !== undefined) return ascii;
  tap.pos = start;
  const text = tap.readString();
  if (!text.includes('\uFFFD')) return text;
  tap.pos = start;
  if (isUtf8(tap.readBytes())) return text;
  throw new TypeError('The text is not UTF-8.');
}

/** A slice of one text for the whole message costs a third of decoding each string. See `detached`. */
function readAscii(tap: Tap): string | undefined {
  const length = tap.readLong();
  const { buf: bytes, pos: start } = tap;
  if (!(length >= 0 && start + length <= bytes.length))
    throw new TypeError('The length is outside the message.');
  for (let index = start; index < start + length; index++)
    if ((bytes[index] as number) > LAST_ASCII) return undefined;
  tap.latin1 ??= bytes.toString('latin1');
  tap.pos += length;
  return tap.latin1.slice(start, tap.pos);
}

export function readBase64(tap: Tap): string {
  const length = tap.readLong();
  if (!(length >= 0)) throw new TypeError('The length is negative.');
  tap.pos += length;
  return tap.buf.toString('base64', tap.pos - length, tap.pos);
}

/** The items of an array, or the entries of a map. The library would make room for as many as a block claims. */
export function readBlocks(tap: Tap, depth: number, readItem: Read): unknown[] {
  const items: unknown[] = [];
  for (let count = tap.readLong(); count !== 0; count = tap.readLong()) {
    budget.spend(Math.abs(count));
    // A negative count is followed by the block's size.
    if (count < 0) tap.readLong();
    for (let left = Math.abs(count); left > 0; left--) items.push(readItem(tap, deeper(depth)));
  }
  return items;
}
