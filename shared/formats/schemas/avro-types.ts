import { isUtf8 } from 'node:buffer';
import avsc, { type Type } from 'avsc';
import { budget } from './codec.ts';

/** The types of avsc, made exact for longs and safe for bytes that are corrupt. */

/** The library's cursor, which it gives to a type's `_read`. */
interface Tap {
  readonly buf: Buffer;
  pos: number;
  readLong(): number;
  readBytes(): Buffer | undefined;
}

interface Reading {
  _read(tap: Tap): unknown;
}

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

/** A type that reads otherwise, and is like the given one in all else. */
function reading(type: Type, read: Reading['_read']): Type {
  return Object.create(type, { _read: { value: read } });
}

const PLAIN_TEXT = avsc.Type.forSchema('string') as Type & Reading;

/** The library would turn broken bytes into U+FFFD. */
export const TEXT: Type = reading(PLAIN_TEXT, (tap) => {
  const start = tap.pos;
  const text = PLAIN_TEXT._read(tap) as string | undefined;
  if (!text?.includes('\uFFFD')) return text;
  tap.pos = start;
  if (isUtf8(tap.readBytes() as Buffer)) return text;
  throw new TypeError('The text is not UTF-8.');
});

/** The library would take any byte but zero for true. */
export const BOOLEAN: Type = reading(avsc.Type.forSchema('boolean'), (tap) => {
  const byte = tap.buf[tap.pos++];
  if (byte === 0 || byte === 1) return byte === 1;
  throw new TypeError('The byte is no boolean.');
});

/** A field of no bytes, by which a record pays for its others. */
export function meter(fields: number): Type {
  return reading(avsc.Type.forSchema('null'), () => budget.spend(fields + 1));
}

/** The library makes room for as many items as a block claims. A map is read as a list of its entries. */
export function listOf(kind: 'array' | 'map', item: Type): Type {
  const shape = avsc.Type.forSchema(
    kind === 'map' ? { type: kind, values: 'null' } : { type: kind, items: 'null' },
  );
  return reading(shape, (tap) => {
    const [items, type]: [unknown[], Reading] = [[], item as Type & Reading];
    for (let count = tap.readLong(); count !== 0; count = tap.readLong()) {
      budget.spend(Math.abs(count));
      // A negative count is followed by the block's size.
      if (count < 0) tap.readLong();
      for (let left = Math.abs(count); left > 0; left--)
        items.push(kind === 'map' ? [(TEXT as Type & Reading)._read(tap), type._read(tap)] : type._read(tap));
    }
    return items;
  });
}

/** Gives the branch's position with its value, since branches of one JSON type cannot be told apart later. */
export function unionOf(branches: readonly Type[]): Type {
  return reading(avsc.Type.forSchema('null'), (tap) => {
    const index = tap.readLong();
    return [index, (branches[index] as Type & Reading)._read(tap)];
  });
}

/** For a record that contains itself. */
export function deferred(type: () => Type): Type {
  return reading(avsc.Type.forSchema('null'), (tap) => (type() as Type & Reading)._read(tap));
}
