import { type Block, HOUR_MS, type Ranges, weekOf } from './position-summary.ts';

/** The hour before which a writer's positions are forgotten. It never goes back, even if the setting does. */
export interface Horizon {
  readonly hour: number;
  /** No row of an earlier hour is left. */
  readonly isSwept: boolean;
}

/** No block has this offset, and no horizon reaches this hour. */
export const HORIZON_PLACE: Block = { cluster: '', topic: '', partition: 0, firstOffset: -2, hour: 2 ** 27 };
/** So that no batch takes long over it. */
export const ROWS_PER_SWEEP = 1000;

/** It moves by whole weeks, since that is what a summary holds. */
export function horizonOf([hour = 0, isSwept = 1]: Ranges, keptDays: number | undefined): Horizon {
  const wanted = keptDays === undefined ? 0 : weekOf(Date.now() / HOUR_MS - keptDays * 24);
  return wanted > hour ? { hour: wanted, isSwept: false } : { hour, isSwept: isSwept === 1 };
}
