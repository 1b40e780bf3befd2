import { createHash } from 'node:crypto';
import { Decimal } from '../../../core/values/decimal.ts';
import type { Value } from '../../../core/values/types.ts';
import type { Values } from '../../../sql/expression.ts';

/** How a view stores its ids and its values. This is part of the state's format. */

type Encoded = null | boolean | number | string | readonly Encoded[];

const MAX_ID_LENGTH = 120;
/** An index entry has a limit too. Ranks that are equal this far are all read, and put in order afterwards. */
const MAX_RANK_LENGTH = 400;
const NUMBER_RANK_LENGTH = 11;

/** Text that a store can index. One that is too long, or not printable ASCII, is hashed. */
export function idOf(text: string): string {
  if (text.length <= MAX_ID_LENGTH && !/[^ -~]/.test(text)) return text;
  return `#${createHash('sha256').update(text, 'utf16le').digest('base64url')}`;
}

/** For one of several rows that are made of one. */
export function madeId(id: string, index: number): string {
  return idOf(`${id}x${index}`);
}

export function keyOf(canonical: string): string {
  return idOf(`k${canonical}`);
}

export function rankOf(order: string): string {
  return order.slice(0, MAX_RANK_LENGTH);
}

/** For a whole number of less than 2^52 either way. */
export function numberRank(number: number): string {
  return (number + 2 ** 52).toString(36).padStart(NUMBER_RANK_LENGTH, '0');
}

export function numberIn(rank: string): number {
  return Number.parseInt(rank.slice(0, NUMBER_RANK_LENGTH), 36) - 2 ** 52;
}

export function packed(values: Values): string {
  return JSON.stringify(values.map(encoded));
}

export function unpacked(payload: string): Value[] {
  return (JSON.parse(payload) as Encoded[]).map(decoded);
}

/** The reverse of `pick`: a row of this width, with nulls elsewhere. */
export function spread(values: Values, positions: readonly number[], width: number): Value[] {
  const row = new Array<Value>(width).fill(null);
  for (let index = 0; index < positions.length; index++)
    row[positions[index] as number] = values[index] ?? null;
  return row;
}

function encoded(value: Value | undefined): Encoded {
  if (typeof value === 'string') return `s${value}`;
  if (typeof value === 'bigint') return `l${value}`;
  if (typeof value === 'number')
    return Object.is(value, -0) ? 'n-0' : Number.isFinite(value) ? value : `n${value}`;
  if (typeof value !== 'object' || value === null) return value ?? null;
  if (value instanceof Decimal) return `d${value.scale}:${value.unscaled}`;
  return Buffer.isBuffer(value) ? `b${value.toString('base64')}` : value.map(encoded);
}

function decoded(cell: Encoded): Value {
  if (typeof cell !== 'string') return typeof cell === 'object' && cell !== null ? cell.map(decoded) : cell;
  const text = cell.slice(1);
  switch (cell[0]) {
    case 's':
      return text;
    case 'l':
      return BigInt(text);
    case 'n':
      return Number(text);
    case 'd':
      return new Decimal(BigInt(text.slice(text.indexOf(':') + 1)), Number.parseInt(text, 10));
    default:
      return Buffer.from(text, 'base64');
  }
}
