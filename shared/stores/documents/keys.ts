import type { Change, Shape } from '../../core/changes/change.ts';
import { at } from '../../core/collections.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { valueText } from '../../core/values/text.ts';
import type { DataType, Present } from '../../core/values/types.ts';

/** A key as text, for stores that name a row by one string. */

/** Equal for equal values, so the decimal 2.50 meets 2.5, and 7.0 meets the integer 7. */
export function keyPartText(value: Present, type: DataType): string {
  return valueText(value instanceof Decimal ? value.withoutTrailingZeros() : value, type);
}

/**
 * The original joins a key's parts with "_", which confuses ("a_b", "c") with ("a", "b_c"). `escaped` puts
 * a "\" before each "_" and "\" in a composite key, and is otherwise the same text.
 */
export function joinedKey(parts: readonly string[], spelling: 'escaped' | 'original'): string {
  const escapes = spelling === 'escaped' && parts.length > 1;
  return parts.map((part) => (escapes ? part.replace(/[\\_]/g, '\\$&') : part)).join('_');
}

export function keyParts({ columns, keys }: Shape, { values }: Change): string[] {
  return keys.map((index) => keyPartText(values[index] as Present, at(columns, index).type));
}

/** The parts of an escaped key. One in the original's spelling cannot be taken apart for sure. */
export function splitKey(key: string, count: number): string[] {
  if (count === 1) return [key];
  return [...`${key}_`.matchAll(/((?:\\.|[^\\_])*)_/gs)].map(([, part = '']) =>
    part.replace(/\\(.)/gs, '$1'),
  );
}
