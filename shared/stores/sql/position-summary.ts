import { chunks } from '../../core/collections.ts';
import { MAX_ROWS_PER_MESSAGE } from '../../core/row.ts';

/** A block's ranges are folded into one row for its partition and week, where neighbours join into long runs. */

export const OFFSETS_PER_BLOCK = 256;

export interface Block {
  readonly cluster: string;
  readonly topic: string;
  readonly partition: number;
  readonly firstOffset: number;
  /** Of Kafka's timestamp. A topic that is made again repeats its offsets, but in later hours. */
  readonly hour: number;
}

/** First and last slots of each range in turn, in rising order. */
export type Ranges = readonly number[];

interface Run {
  readonly hour: number;
  /** Slots, counted from the partition's start. */
  readonly first: bigint;
  readonly last: bigint;
}

export const HOUR_MS = 3_600_000;
const HOURS_PER_SUMMARY = 168;
/** Each batch rewrites the summary. Beyond this, a block stays a row of its own. */
const MAX_RUNS = 500;
const SLOTS_PER_BLOCK = BigInt(OFFSETS_PER_BLOCK * MAX_ROWS_PER_MESSAGE);
/** A slot is stored as three numbers, since Postgres's column holds 32-bit integers. */
const SHIFTS = [60n, 30n, 0n];
const NUMBERS_PER_RUN = 1 + 2 * SHIFTS.length;

/** Where the block's summary is stored. No block has this offset. */
export function summaryPlaceOf(block: Block): Block {
  return { ...block, firstOffset: -1, hour: weekOf(block.hour) };
}

export function weekOf(hour: number): number {
  return Math.floor(hour / HOURS_PER_SUMMARY) * HOURS_PER_SUMMARY;
}

export class Summary {
  #runs: readonly Run[];

  constructor(stored: Ranges = []) {
    this.#runs = chunks(stored, NUMBERS_PER_RUN).map(([hour = 0, ...digits]) => ({
      hour,
      first: joined(digits.slice(0, SHIFTS.length)),
      last: joined(digits.slice(SHIFTS.length)),
    }));
  }

  get stored(): Ranges {
    return this.#runs.flatMap(({ hour, first, last }) => [hour, ...split(first), ...split(last)]);
  }

  rangesIn(block: Block): Ranges {
    const start = startOf(block);
    const end = start + SLOTS_PER_BLOCK - 1n;
    return (
      this.#runs
        .filter(({ hour, first, last }) => hour === block.hour && first <= end && last >= start)
        // biome-ignore lint/complexity/useMathMinMax: Math takes no bigint.
        .flatMap(({ first, last }) => [first < start ? start : first, last > end ? end : last])
        .map((slot) => Number(slot - start))
    );
  }

  /** False, and no change, if there is no room for them. */
  take(block: Block, ranges: Ranges): boolean {
    const start = startOf(block);
    const added = chunks(ranges, 2).map(([first = 0, last = 0]) => ({
      hour: block.hour,
      first: start + BigInt(first),
      last: start + BigInt(last),
    }));
    const runs = merged([...this.#runs, ...added]);
    if (runs.length <= MAX_RUNS) this.#runs = runs;
    return runs.length <= MAX_RUNS;
  }
}

/** Runs of different hours stay apart, or one could hide a row of a topic that was made again. */
function merged(runs: Run[]): Run[] {
  const result: Run[] = [];
  for (const run of runs.sort((left, right) => left.hour - right.hour || Number(left.first - right.first))) {
    const before = result.at(-1);
    if (before?.hour !== run.hour || run.first > before.last + 1n) result.push(run);
    else if (run.last > before.last) result[result.length - 1] = { ...before, last: run.last };
  }
  return result;
}

function startOf({ firstOffset }: Block): bigint {
  return BigInt(firstOffset) * BigInt(MAX_ROWS_PER_MESSAGE);
}

function split(slot: bigint): number[] {
  return SHIFTS.map((shift) => Number(BigInt.asUintN(30, slot >> shift)));
}

function joined(digits: readonly number[]): bigint {
  return digits.reduce((slot, digit) => (slot << 30n) + BigInt(digit), 0n);
}
