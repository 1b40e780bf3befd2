import { Decimal } from '../../core/values/decimal.ts';
import type { Present, Value } from '../../core/values/types.ts';
import type { SortKey } from './ordering.ts';

/**
 * ASCII text that sorts as values of one type do, so that a database's index can order any of them. No such text is
 * the start of another, so those of several keys can be joined. Views store it, so it cannot change.
 */

const END = '!';
const [FIRST_CODE, LAST_CODE] = [33, 125];
/** Makes the exponent of every decimal and double a number of four digits. */
const EXPONENT_BIAS = 5000;

export function orderText(
  value: Value,
  { descending, nullsFirst }: Omit<SortKey, 'expression'> = ASCENDING,
): string {
  if (value === null) return nullsFirst ? '0' : '2';
  return `1${descending ? reversed(textOf(value)) : textOf(value)}`;
}

const ASCENDING = { descending: false, nullsFirst: true };

export function reversed(text: string): string {
  let mirror = '';
  for (let index = 0; index < text.length; index++)
    mirror += String.fromCharCode(FIRST_CODE + LAST_CODE - text.charCodeAt(index));
  return mirror;
}

function textOf(value: Present): string {
  if (typeof value === 'boolean') return value ? '1' : '0';
  if (typeof value === 'bigint') return numberText(value, 0);
  if (typeof value === 'number') return floatingText(value);
  if (value instanceof Decimal) return numberText(value.unscaled, value.scale);
  if (typeof value === 'string' || Buffer.isBuffer(value))
    return Buffer.from(value as string).toString('hex') + END;
  return value.map((element) => orderText(element)).join('') + END;
}

function floatingText(value: number): string {
  if (!Number.isFinite(value)) return value < 0 ? 'M' : value > 0 ? 'Q' : 'R';
  const { unscaled, scale } = Decimal.parse(String(value)) as Decimal;
  return numberText(unscaled, scale);
}

function numberText(unscaled: bigint, scale: number): string {
  if (unscaled === 0n) return 'O';
  const digits = String(unscaled < 0n ? -unscaled : unscaled);
  const size = `${EXPONENT_BIAS + digits.length - scale}${digits.replace(/0+$/, '')}${END}`;
  return unscaled < 0n ? `N${reversed(size)}` : `P${size}`;
}
