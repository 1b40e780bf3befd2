import { Decimal } from '../core/values/decimal.ts';
import { canonicalKey, canonicalText } from '../core/values/text.ts';
import type { Value } from '../core/values/types.ts';

/** Equal exactly when two keys are. The commonest key, one whole number, is itself and costs no text. */
export type RowKey = bigint | string;

const WHOLE_NUMBER = /^(?:0|-?[1-9]\d{0,18})$/;

/** The int 7, the long 7 and the text "7" give the same key, because messages may differ in their types. */
export function rowKey(values: readonly Value[]): RowKey {
  const only = values[0] ?? null;
  if (values.length > 1 || only === null) return canonicalKey(values);
  if (typeof only === 'bigint') return only;
  if (only instanceof Decimal && only.scale === 0 && BigInt.asIntN(64, only.unscaled) === only.unscaled)
    return only.unscaled;
  const text = canonicalText(only);
  const number = WHOLE_NUMBER.test(text) ? BigInt(text) : undefined;
  return number !== undefined && BigInt.asIntN(64, number) === number ? number : canonicalKey(values);
}

/** Writers that lock rows in the same order cannot deadlock. Numbers ascend, which also suits an index. */
export function compareKeys(left: RowKey, right: RowKey): number {
  if (typeof left !== typeof right) return typeof left === 'bigint' ? -1 : 1;
  return left < right ? -1 : Number(left > right);
}
