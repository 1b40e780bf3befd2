import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { Decimal } from '../../core/values/decimal.ts';
import type { DecimalType } from '../../core/values/types.ts';
import { decimalType, fitDecimal, MAX_PRECISION } from '../types/decimal-types.ts';

/** The formats of `to_number` and `to_char`, such as `S$9,999.00`. */
export interface NumberPattern {
  readonly signBefore: 'S' | 'MI' | 'PR' | undefined;
  readonly hasDollar: boolean;
  /** The runs of digits between the separators. One that starts with 0 must be full. */
  readonly groups: readonly string[];
  /** Undefined without a decimal point. */
  readonly places: number | undefined;
  readonly signAfter: 'S' | 'MI' | 'PR' | undefined;
  readonly type: DecimalType;
}

const SHAPE = /^(S|MI)?(\$)?((?:[09]+(?:[,G][09]+)*)?)(?:[.D]([09]*))?(S|MI|PR)?$/;
const MAX_PATTERN_LENGTH = 100;

export function readNumberPattern(pattern: string): NumberPattern {
  const [, before, dollar, whole = '', fraction, after] =
    (pattern.length <= MAX_PATTERN_LENGTH && SHAPE.exec(pattern.toUpperCase())) || [];
  const groups = whole === '' ? [] : whole.split(/[,G]/);
  const precision = groups.join('').length + (fraction?.length ?? 0);
  if (precision === 0 || precision > MAX_PRECISION || (before && after))
    throw new InvalidExpression(
      `A number format is like S$9,999.00: up to ${MAX_PRECISION} digits, and one sign, which is S or MI at either end, or PR at the end.`,
    );
  return {
    signBefore: (after === 'PR' ? after : before) as NumberPattern['signBefore'],
    hasDollar: dollar !== undefined,
    groups,
    places: fraction?.length,
    signAfter: after as NumberPattern['signAfter'],
    type: decimalType(precision, fraction?.length ?? 0),
  };
}

/** Gives null for text that does not fit the pattern. */
export function numberParser({
  signBefore,
  hasDollar,
  groups,
  places,
  signAfter,
  type,
}: NumberPattern): (text: string) => Decimal | null {
  const sign = (kind: NumberPattern['signAfter'], bracket: string): string =>
    kind ? `(${{ S: '[+-]', MI: '-', PR: bracket }[kind]}?)` : '()';
  const fraction = places === undefined ? '()' : String.raw`(?:\.([\d\s]*))?`;
  const shape = new RegExp(
    String.raw`^${sign(signBefore, '<')}${hasDollar ? '\\$' : ''}([\d\s,]*)${fraction}${sign(signAfter, '>')}$`,
  );
  return (text) => {
    const [, before, whole, decimals = '', after] =
      shape.exec(text)?.map((part) => part?.replace(/\s/g, '')) ?? [];
    if (whole === undefined || (before === '<') !== (after === '>')) return null;
    if (!fitsGroups(whole.split(','), groups) || decimals.length > (places ?? 0)) return null;
    const value = Decimal.parse(
      `${/[-<]/.test(`${before}${after}`) ? '-' : ''}${whole.replaceAll(',', '')}.${decimals}`,
    );
    return value ? fitDecimal(value, type) : null;
  };
}

/** The two are matched from the right. */
function fitsGroups(written: readonly string[], groups: readonly string[]): boolean {
  if (groups.length === 0) return written.join() === '';
  return (
    written.length <= groups.length &&
    groups.every((group, index) => {
      const { length } = written[index + written.length - groups.length] ?? '';
      return group.startsWith('0') ? length === group.length : length <= group.length;
    })
  );
}

export function formatNumberAs(value: Decimal, pattern: NumberPattern): string {
  const { signBefore, hasDollar, groups, places, signAfter } = pattern;
  const isNegative = value.sign < 0;
  const [whole, fraction] = digitsOf(value, groups.join('').length, places ?? 0);
  let text = (signBefore ? signText(signBefore, isNegative, '<') : '') + (hasDollar ? '$' : '');
  let next = 0;
  for (const [index, group] of groups.entries()) {
    if (index > 0) text = appended(text, /\d$/.test(text) ? ',' : ' ');
    for (const _ of group)
      text = appended(text, at(whole, next++).replace(' ', group.startsWith('0') ? '0' : ' '));
  }
  if (places !== undefined) text = `${text.replace(/ $/, '0')}${places > 0 ? '.' : ' '}${fraction}`;
  // A sign after the digits stands close to them, and any spaces follow it.
  if (signAfter)
    text = text.replace(
      / *$/,
      (spaces) => (signAfter === 'PR' && !isNegative ? '  ' : signText(signAfter, isNegative, '>')) + spaces,
    );
  return text;
}

/** The digits on each side of the point, filled to their widths. A number that does not fit is all `#`. */
function digitsOf(value: Decimal, width: number, places: number): [string, string] {
  const [whole = '', fraction = ''] = value.withoutTrailingZeros().toString().replace(/^-?0?/, '').split('.');
  const fits = whole.length <= width && fraction.length <= places;
  return fits
    ? [whole.padStart(width), fraction.padEnd(places, '0')]
    : ['#'.repeat(width), '#'.repeat(places)];
}

function signText(kind: 'S' | 'MI' | 'PR', isNegative: boolean, bracket: string): string {
  if (kind === 'PR') return isNegative ? bracket : '';
  return isNegative ? '-' : kind === 'S' ? '+' : ' ';
}

/** A sign before the digits stands close to them, so a space goes in front of it. */
function appended(text: string, character: string): string {
  return character === ' ' ? text.replace(/[-+<]?$/, ' $&') : text + character;
}
