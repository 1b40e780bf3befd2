import { indexOfText } from './text-search.ts';

/** Spark counts characters by code point, and JavaScript by UTF-16 unit. These follow Spark. */

const SURROGATE = /[\ud800-\udfff]/;

export function lengthOf(text: string): number {
  return SURROGATE.test(text) ? [...text].length : text.length;
}

/** The characters from `start` up to `end`, both counted from 0 and not negative. */
export function sliceOf(text: string, start: number, end?: number): string {
  return SURROGATE.test(text) ? [...text].slice(start, end).join('') : text.slice(start, end);
}

/** The position of `part` from 1, looking from the character `from`; 0 if it is not there. */
export function positionOf(part: string, text: string, from = 1): number {
  const index = indexOfText(text, part, sliceOf(text, 0, from - 1).length);
  return index < 0 ? 0 : lengthOf(text.slice(0, index)) + 1;
}

/** The bounds that `substring` means, where a position counts from 1, or from the end if negative. */
export function substringBounds(total: number, position: number, length = 2 ** 31 - 1): [number, number] {
  const start = position > 0 ? position - 1 : position < 0 ? total + position : 0;
  return [Math.max(start, 0), Math.max(start + length, start, 0)];
}
