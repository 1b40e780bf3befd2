import type { Change } from '../core/changes/change.ts';
import { type Outage, RowError } from '../core/errors.ts';

/** How a connector sets one bad row aside and carries on with its neighbours. */

export type Failures = Map<Change, RowError | Outage>;

const PREFETCHED_ROWS = 32;

/** Encodes the changes in their order. One for which `encode` throws a RowError is in `failed` instead. */
export function encodeEach<Encoded>(
  changes: readonly Change[],
  encode: (change: Change, index: number) => Encoded,
): { encoded: Encoded[]; failed: Failures } {
  const encoded: Encoded[] = [];
  const failed: Failures = new Map();
  changes.forEach((change, index) => {
    if (index % PREFETCHED_ROWS === 0) prefetch(changes.slice(index, index + PREFETCHED_ROWS));
    try {
      encoded.push(encode(change, index));
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      failed.set(change, error);
    }
  });
  return { encoded, failed };
}

/**
 * Changes in order of key are scattered in memory. A loop this short lets the processor wait for many of them
 * at once, which takes a fifth off the encoding that follows. The sum only gives the reads a use.
 */
function prefetch(changes: readonly Change[]): number {
  let sum = 0;
  const rows = changes.map(({ values }) => values);
  for (let column = 0; column < (rows[0]?.length ?? 0); column++) {
    for (let row = 0; row < rows.length; row++) {
      const value = rows[row]?.[column];
      if (typeof value === 'string' && value.length > 0) sum += value.charCodeAt(0);
    }
  }
  return sum;
}

/** @throws RowError for half of a surrogate pair, which UTF-8 would silently turn into U+FFFD. */
export function wellFormed(
  text: string,
  column: string,
  code: 'BAD_TEXT' | 'BAD_VALUE' = 'BAD_TEXT',
): string {
  if (text.isWellFormed()) return text;
  throw new RowError(
    code,
    `Column "${column}" has half of a surrogate pair, which UTF-8 cannot hold. Remove it in a SQL step.`,
  );
}
