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

/** The positions of the keys, in the order of `compareKeys`. */
export function sortedPositions(keys: readonly RowKey[]): ArrayLike<number> {
  return (
    sortedAsNumbers(keys) ??
    keys
      .map((_, index) => index)
      .sort((left, right) => compareKeys(keys[left] as RowKey, keys[right] as RowKey))
  );
}

/**
 * Whole numbers that lie close enough together share one double with their positions. Those sort without
 * a callback, which is several times faster. Undefined for any other keys.
 */
function sortedAsNumbers(keys: readonly RowKey[]): Float64Array | undefined {
  const [first] = keys;
  const packed = new Float64Array(keys.length);
  const reach = 2 ** 52 / keys.length;
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index];
    if (typeof key !== 'bigint' || typeof first !== 'bigint') return undefined;
    const distance = Number(key - first);
    if (Math.abs(distance) >= reach) return undefined;
    packed[index] = distance * keys.length + index;
  }
  return packed.sort().map((both) => both - Math.floor(both / keys.length) * keys.length);
}
