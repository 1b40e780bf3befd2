import { at, chunks } from '../../core/collections.ts';
import { orRowError } from '../../core/errors.ts';
import type { Value } from '../../core/values/types.ts';
import { type LookupRequest, type Matches, tooManyRows } from '../lookup.ts';

const KEYS_PER_QUERY = 100;

/**
 * Each key's rows, for a store that repeats a query for every key in one `union all`. `ask` gives at most
 * `maxRows` rows, each of which starts with the position of its key among those that it was asked for.
 */
export async function rowsByKey<Cell>(
  request: LookupRequest,
  ask: (part: LookupRequest) => Promise<Cell[][]>,
  readRow: (cells: readonly Cell[]) => Value[],
): Promise<Matches[]> {
  const found = request.keys.map((): Cell[][] => []);
  let room = request.maxRows;
  for (const [index, keys] of chunks(request.keys, KEYS_PER_QUERY).entries()) {
    const rows = await ask({ ...request, keys, maxRows: room + 1 });
    room -= rows.length;
    if (room < 0) throw tooManyRows();
    for (const [ordinal, ...cells] of rows) at(found, index * KEYS_PER_QUERY + Number(ordinal)).push(cells);
  }
  return found.map((rows) => orRowError(() => rows.map(readRow)));
}
