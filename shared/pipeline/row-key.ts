import { canonicalKey, canonicalText } from '../values/text.ts';
import type { Value } from '../values/types.ts';

/** Equal exactly when two keys are. The commonest key, one whole number, is itself and costs no text. */
export type RowKey = bigint | string;

const WHOLE_NUMBER = /^(?:0|-?[1-9]\d{0,18})$/;

/** The int 7, the long 7 and the text "7" give the same key, because messages may differ in their types. */
export function rowKey(values: readonly Value[]): RowKey {
  const only = values[0] ?? null;
  if (values.length > 1 || only === null) return canonicalKey(values);
  if (typeof only === 'bigint') return only;
  const text = canonicalText(only);
  const number = WHOLE_NUMBER.test(text) ? BigInt(text) : undefined;
  return number !== undefined && BigInt.asIntN(64, number) === number ? number : canonicalKey(values);
}

/** Writers that lock rows in the same order cannot deadlock. Numbers ascend, which also suits an index. */
export function compareKeys(left: RowKey, right: RowKey): number {
  if (typeof left !== typeof right) return typeof left === 'bigint' ? -1 : 1;
  return left < right ? -1 : Number(left > right);
}

/** `isRepeat` says that the key equals the one before it. */
type Visit = (position: number, isRepeat: boolean) => void;

/** Visits the keys' positions in the order of `compareKeys`. */
export function visitInOrder(keys: readonly RowKey[], visit: Visit): void {
  const packed = packedWithPositions(keys);
  let previous: RowKey | number | undefined;
  if (packed) {
    // Positive doubles are in the same order as their bits, which sort twice as fast.
    new BigUint64Array(packed.buffer).sort();
    packed.forEach((both) => {
      const distance = Math.floor(both / keys.length);
      visit(both - distance * keys.length, distance === previous);
      previous = distance;
    });
    return;
  }
  const byKey = (left: number, right: number): number =>
    compareKeys(keys[left] as RowKey, keys[right] as RowKey);
  for (const position of keys.map((_, index) => index).sort(byKey)) {
    visit(position, keys[position] === previous);
    previous = keys[position];
  }
}

/**
 * Whole numbers that lie close enough to the first share one double with their positions. Those sort without
 * a callback, which is several times faster. Undefined for any other keys.
 */
function packedWithPositions(keys: readonly RowKey[]): Float64Array | undefined {
  const [first] = keys;
  const packed = new Float64Array(keys.length);
  const reach = Math.floor(2 ** 52 / keys.length);
  for (let position = 0; position < keys.length; position++) {
    const key = keys[position];
    if (typeof key !== 'bigint' || typeof first !== 'bigint') return undefined;
    const distance = Number(key - first);
    if (Math.abs(distance) >= reach) return undefined;
    packed[position] = (distance + reach) * keys.length + position;
  }
  return packed;
}
