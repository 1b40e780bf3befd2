import type { RankedRow, StateRow, StateTable } from '../../../stores/view-state.ts';
import { LAST_RANK } from '../../../stores/view-state.ts';
import { numberIn, numberRank } from './encoding.ts';

/** Rows that wait for a time, in a table with one rank. */

const KEY = 'due';

/** The time is in the payload too, since only a changed payload is written. */
export function timer(timeMs: number, payload: string): StateRow {
  return { key: KEY, ranks: [numberRank(timeMs)], payload };
}

/** The earliest first. */
export function timersUpTo(table: StateTable, timeMs: number, limit: number): Promise<RankedRow[]> {
  return table.ranked([{ key: KEY, from: '', to: numberRank(timeMs + 1), limit }], 'asc');
}

export async function firstTime(table: StateTable): Promise<number | undefined> {
  const [first] = await table.ranked([{ key: KEY, from: '', to: LAST_RANK, limit: 1 }], 'asc');
  return first && numberIn(first.rank);
}
