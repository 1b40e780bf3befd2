import type { LetterSummary } from '../../shared/runners/recovery/letter-summary.ts';
import { rowCount } from '../../shared/storage/set-aside.ts';
import { print, printNextPage } from './print.ts';
import { formatTable } from './table.ts';
import { plural } from './text.ts';

/** `errorRows` is how many a view has. */
export function printLetters(
  letters: readonly LetterSummary[],
  next: string | undefined,
  options: { readonly json?: boolean },
  errorRows?: number,
): void {
  const rows = letters.map(({ id, topic, partition, offset, failures }) => [
    id,
    `${topic}/${partition}/${offset}`,
    String(rowCount(failures)),
    failures[0]?.reason ?? '',
  ]);
  print(options, { letters, next, errorRows }, () =>
    rows.length > 0 || next
      ? formatTable(['id', 'position', 'rows', 'reason'], rows)
      : 'There are no dead letters.',
  );
  printNextPage(options, next);
}

export function printDiscarded(rows: number, options: { readonly json?: boolean }): void {
  print(options, { discarded: rows }, () => `Discarded ${plural(rows, 'row')}.`);
}
