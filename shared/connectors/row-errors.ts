import { type Outage, RowError } from '../errors.ts';
import type { Change } from './sink.ts';

/** How a connector sets one bad row aside and carries on with its neighbours. */

export type Failures = Map<Change, RowError | Outage>;

/** Encodes the changes in their order. One for which `encode` throws a RowError is in `failed` instead. */
export function encodeEach<Encoded>(
  changes: readonly Change[],
  encode: (change: Change, index: number) => Encoded,
): { encoded: Encoded[]; failed: Failures } {
  const encoded: Encoded[] = [];
  const failed: Failures = new Map();
  changes.forEach((change, index) => {
    try {
      encoded.push(encode(change, index));
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      failed.set(change, error);
    }
  });
  return { encoded, failed };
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
