import type { LetterSummary } from '../../shared/recovery/letter-summary.ts';
import { rowCount } from '../../shared/storage/held-rows.ts';
import { print } from './print.ts';
import { formatTable, plural } from './table.ts';

export function printLetters(
  letters: readonly LetterSummary[],
  next: string | undefined,
  options: { readonly json?: boolean },
): void {
  const rows = letters.map(({ id, topic, partition, offset, failures }) => [
    id,
    `${topic}/${partition}/${offset}`,
    String(rowCount(failures)),
    failures[0]?.reason ?? '',
  ]);
  print(options, { letters, next }, () =>
    rows.length > 0 || next
      ? formatTable(['id', 'position', 'rows', 'reason'], rows)
      : 'There are no dead letters.',
  );
  if (next && !options.json) console.error(`For the next page, add: --after ${next}`);
}

export function printDiscarded(rows: number, options: { readonly json?: boolean }): void {
  print(options, { discarded: rows }, () => `Discarded ${plural(rows, 'row')}.`);
}
