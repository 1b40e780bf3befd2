import { at } from '../../shared/core/collections.ts';
import type { GivenKey } from '../../shared/runners/rows/sought.ts';
import type { CsvDialect } from '../../shared/sql/patterns/csv.ts';
import { readCells } from '../../shared/sql/patterns/csv.ts';
import { UsageError } from '../errors.ts';
import { readText } from './text-file.ts';
import type { ValuesOption } from './variables.ts';

const CSV: CsvDialect = { separator: ',', quote: '"', escape: '"', trimsStart: true, trimsEnd: true };

export interface RowOptions extends ValuesOption {
  readonly source: string;
  readonly key?: readonly string[];
  readonly url?: string;
  readonly data: string;
  readonly json?: boolean;
}

/** @throws UsageError */
export function keyIn({ key = [] }: RowOptions): GivenKey {
  const pairs = key.map((text) => text.split(/=(.*)/s, 2));
  const names = new Set(pairs.map(([name]) => name?.toLowerCase()));
  if (pairs.length === 0 || pairs.some(([name, value]) => !name || !value))
    throw new UsageError('Give each column of the key as --key COLUMN=VALUE, such as --key id=42.');
  if (names.size < pairs.length)
    throw new UsageError(
      '--key names a column twice. It gives one key, and "wormhole erase --keys FILE" takes several.',
    );
  return Object.fromEntries(pairs);
}

/** The values are not quoted in any error, since they are personal. @throws UsageError */
export async function keysInFile(path: string): Promise<GivenKey[]> {
  const lines = (await readText(path)).split(/\r?\n/).flatMap((line, index) => {
    const cells = readCells(line, CSV, Number.POSITIVE_INFINITY).map(({ text }) => text);
    return cells.some(Boolean) ? { cells, number: index + 1 } : [];
  });
  const [header, ...rows] = lines;
  if (!header || rows.length === 0)
    throw new UsageError(
      `${path} has no keys. Name the columns on its first line, and give one key on each line below.`,
    );
  return rows.map(({ cells, number }) => {
    if (cells.length !== header.cells.length || cells.includes(''))
      throw new UsageError(
        `${path}:${number}: Give one value for each column. Separate them with commas, and quote those that have one.`,
      );
    return Object.fromEntries(header.cells.map((name, index) => [name, at(cells, index)]));
  });
}
