/** What became of a Flow's source rows. Each has exactly one outcome, so the others add up to `read`. */
export interface Counts {
  read: number;
  written: number;
  /** Lost to a newer version, in the sink or in the same batch. */
  stale: number;
  filtered: number;
  /** Before-images and tombstones. */
  skipped: number;
  deadLettered: number;
  parked: number;
}

export type Outcome = Exclude<keyof Counts, 'read'>;

export function zeroCounts(): Counts {
  return { read: 0, written: 0, stale: 0, filtered: 0, skipped: 0, deadLettered: 0, parked: 0 };
}

export function addCounts(total: Counts, more: Counts): void {
  for (const name of Object.keys(total) as (keyof Counts)[]) total[name] += more[name];
}
