import { getHeapStatistics, setFlagsFromString } from 'node:v8';

/** A function of 1,024 MB has this much heap. A smaller one has no memory to trade for time. */
const ROOMY_HEAP_BYTES = 900 * 2 ** 20;

/**
 * V8's defaults suit a program whose objects last, and a batch's all die with it. These two settings save about
 * a quarter of the CPU. They are made here because Lambda starts Node itself, and NODE_OPTIONS takes neither.
 */
export function tuneHeapForBatches(): void {
  // Having seen rows survive one collection, V8 would put the next batch's straight among the old objects.
  setFlagsFromString('--no-allocation-site-pretenuring');
  if (getHeapStatistics().heap_size_limit >= ROOMY_HEAP_BYTES)
    setFlagsFromString('--heap-growing-percent=300');
}
