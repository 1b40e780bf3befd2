import { at } from '../../core/collections.ts';
import { SqlError } from '../errors.ts';
import type { Pattern } from './ast.ts';
import type { TokenCursor } from './token-cursor.ts';

const ANY = Number.POSITIVE_INFINITY;
const COUNTS = new Map<string, [least: number, most: number]>([
  ['*', [0, ANY]],
  ['+', [1, ANY]],
  ['?', [0, 1]],
]);

/** Reads what stands between the brackets of `pattern (...)`. */
export function readPattern(cursor: TokenCursor): Pattern {
  const parts = [series(cursor)];
  while (cursor.takes('|')) parts.push(series(cursor));
  return parts.length > 1 ? { form: 'choice', parts } : at(parts, 0);
}

function series(cursor: TokenCursor): Pattern {
  const parts = [repeated(cursor)];
  while (!cursor.sees('|') && !cursor.sees(')')) parts.push(repeated(cursor));
  return parts.length > 1 ? { form: 'series', parts } : at(parts, 0);
}

function repeated(cursor: TokenCursor): Pattern {
  const { position } = cursor;
  if (cursor.sees('permute ('))
    throw new SqlError('"permute" is not supported. Write each order, with | between them.', position);
  const isGroup = cursor.takes('(');
  const part: Pattern = isGroup
    ? readPattern(cursor)
    : { form: 'variable', name: cursor.name(), at: position };
  if (isGroup) cursor.expect(')');
  const counts = countsAt(cursor);
  if (!counts) return part;
  const [least, most] = counts;
  if (most < Math.max(least, 1))
    throw new SqlError('The greatest count is at least 1, and no less than the smallest.', position);
  return { form: 'repeat', part, least, most, isGreedy: !cursor.takes('?'), at: position };
}

function countsAt(cursor: TokenCursor): [least: number, most: number] | undefined {
  for (const [sign, counts] of COUNTS) if (cursor.takes(sign)) return counts;
  if (!cursor.takes('{')) return undefined;
  const least = cursor.count();
  const most = cursor.takes(',') ? (cursor.count() ?? ANY) : (least ?? cursor.refuse('a count'));
  cursor.expect('}');
  return [least ?? 0, most];
}
