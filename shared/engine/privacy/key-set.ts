import { createHmac } from 'node:crypto';
import { Decimal } from '../../core/values/decimal.ts';
import { hasLeadingZero, valueText } from '../../core/values/text.ts';
import { type DataType, isTemporal, type Present } from '../../core/values/types.ts';

/** The keys of some rows of one table, as people name them: by the text of a few columns. */
export interface KeySet {
  /** In lower case, and in order of name. */
  readonly columns: readonly string[];
  /** `texts` are from `keyText`, in the order of the columns. */
  has(texts: readonly string[]): boolean;
}

/** One spelling for each value, whichever of the types that can hold it a message gives it. */
export function keyText(value: Present, type: DataType): string {
  if (value instanceof Decimal) return value.withoutTrailingZeros().toString();
  const text = valueText(value, type);
  return isTemporal(type) ? text.replace(/\.?0*$/, (end) => (text.includes('.') ? '' : end)) : text;
}

/** A person gives no types, so a key stands both for its text and for the number, time or UUID that it spells. */
export function spellingsOf(texts: readonly string[]): string[][] {
  const typed = texts.map((text) => {
    if (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text)) return text.toLowerCase();
    if (/^\d{4}-\d\d-\d\d[T ][\d:.]+$/.test(text))
      return keyText(text.replace('T', ' '), { kind: 'datetime' });
    const number = /^-?\d+\.\d+$/.test(text) && !hasLeadingZero(text) ? Decimal.parse(text) : undefined;
    return number ? keyText(number, { kind: 'decimal' }) : text;
  });
  return typed.every((text, index) => text === texts[index]) ? [typed] : [[...texts], typed];
}

export function plainKeys(columns: readonly string[], keys: readonly (readonly string[])[]): KeySet {
  const known = new Set(keys.map((texts) => JSON.stringify(texts)));
  return { columns, has: (texts) => known.has(JSON.stringify(texts)) };
}

/** What is remembered of an erased key. */
export function keyDigest(salt: string, texts: readonly string[]): string {
  return createHmac('sha256', salt).update(JSON.stringify(texts)).digest('base64url').slice(0, 22);
}
