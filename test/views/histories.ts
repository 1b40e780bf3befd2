import { expect } from 'vitest';
import { runHistory } from './history.ts';

/** WORMHOLE_VIEW_HISTORIES=FIRST:COUNT runs other seeds than the usual ones. */
export function seedsOr(usualCount) {
  const [first, count] = process.env.WORMHOLE_VIEW_HISTORIES?.split(':').map(Number) ?? [1, usualCount];
  return Array.from({ length: count }, (_, index) => first + index);
}

export async function expectConvergence(seeds, world) {
  let withRows = 0;
  for (const seed of seeds) {
    const { sql, found, wanted } = await runHistory(seed, world);
    expect(found, `Seed ${seed}: ${sql}`).toEqual(wanted);
    withRows += Number(wanted.length > 0);
    await world.cleanUp?.(seed);
  }
  // Empty answers would prove little.
  if (seeds.length > 20) expect(withRows / seeds.length).toBeGreaterThan(0.6);
}
