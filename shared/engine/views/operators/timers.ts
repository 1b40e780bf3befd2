import { LAST_RANK, type RankedRow, type StateRow, type StateTable } from '../../../stores/view-state.ts';
import { numberIn, numberRank } from './encoding.ts';

/** Rows that wait for a time, in a table with one rank. */

const KEY = 'due';

export function timer(timeMs: number, payload: string): StateRow {
  return { key: KEY, ranks: [numberRank(timeMs)], payload };
}

/** The earliest first. */
export function timersUpTo(table: StateTable, timeMs: number, limit: number): Promise<RankedRow[]> {
  return table.ranked([{ key: KEY, from: '', to: numberRank(timeMs + 1), limit }], 'asc');
}

/** Undefined if no row waits. */
export async function timeAt(table: StateTable, end: 'first' | 'last'): Promise<number | undefined> {
  const [row] = await table.ranked(
    [{ key: KEY, from: '', to: LAST_RANK, limit: 1 }],
    end === 'first' ? 'asc' : 'desc',
  );
  return row && numberIn(row.rank);
}
