import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';
import { Overload } from './errors.ts';
import type { Row } from './row.ts';

/** The time that all the Flows of a batch have for their steps. */
const BATCH_MS = 30_000;
const LEAST_SHARE_MS = 5000;
/** A cold process needs about this much for ordinary SQL on a full batch. */
const LEAST_MS = 1000;

/** A sink copies each value a few times as it sends it, while other Flows hold theirs. */
const MAX_BYTES = Math.floor(Math.min(getHeapStatistics().heap_size_limit, totalmem()) / 8);
const BYTES_OF_A_VALUE = 8;

/** Reading the clock costs as much as a cheap function. */
const TICKS_BETWEEN_LOOKS = 16;

/** One of so many Flows' part of a batch's time. Half of what remains of the invocation is left for the stores. */
export function shareOfTime(flows: number, remainingMs = Number.POSITIVE_INFINITY): number {
  const usual = Math.max(BATCH_MS / flows, LEAST_SHARE_MS);
  return Math.round(Math.max(Math.min(usual, remainingMs / (2 * flows)), LEAST_MS));
}

/** What one Flow's steps may use for one batch. They share a thread and a heap with the other Flows. */
export class Budget {
  /** The size of the values that the running step holds. */
  bytes = 0;
  readonly #maxMs: number;
  #leftMs: number;
  #endMs: number;
  #ticks = 0;

  constructor(maxMs = Number.POSITIVE_INFINITY) {
    this.#maxMs = maxMs;
    this.#leftMs = maxMs;
    this.#endMs = performance.now() + maxMs;
  }

  /** Only synchronous work counts, since waiting for a store holds up nobody. */
  metering<Result>(work: () => Result): Result {
    this.#endMs = performance.now() + this.#leftMs;
    this.bytes = 0;
    try {
      return work();
    } finally {
      this.#leftMs = this.#endMs - performance.now();
    }
  }

  /** For each small piece of metered work. @throws Overload */
  tick(): void {
    if (++this.#ticks % TICKS_BETWEEN_LOOKS === 0) this.requireTime();
  }

  /** @throws Overload */
  requireTime(): void {
    if (performance.now() <= this.#endMs) return;
    throw new Overload(
      'QUERY_TOO_SLOW',
      `The steps took over their ${this.#maxMs} ms for one batch. Simplify them, lower the Stream's batch size, or give the Flow a Stream of its own.`,
    );
  }

  /** For a step that does not count its values as it makes them. @throws Overload */
  requireRoomFor(rows: readonly Row[]): void {
    this.bytes = 0;
    for (const { values } of rows) this.hold(values);
  }

  /** A value that stands in many rows counts for each, as it will in the sink's request. @throws Overload */
  hold(value: unknown): void {
    this.bytes += sizeOf(value);
    if (this.bytes <= MAX_BYTES) return;
    throw new Overload(
      'QUERY_TOO_LARGE',
      `A step makes over ${Math.floor(MAX_BYTES / 1e6)} MB of values from one batch. Narrow its explodes and joins, lower the Stream's batch size, or give the Stream more memory.`,
    );
  }
}

/** It stops past the limit, since arrays that share their elements can hold more than there is time to count. */
function sizeOf(value: unknown): number {
  if (typeof value === 'string') return BYTES_OF_A_VALUE + value.length;
  if (!Array.isArray(value)) return BYTES_OF_A_VALUE + (ArrayBuffer.isView(value) ? value.byteLength : 0);
  let size = BYTES_OF_A_VALUE * value.length;
  for (let index = 0; index < value.length && size <= MAX_BYTES; index++) {
    const element = value[index];
    if (typeof element === 'string') size += element.length;
    else if (typeof element === 'object' && element !== null) size += sizeOf(element);
  }
  return size;
}
