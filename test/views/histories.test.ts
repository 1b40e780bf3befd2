import { it } from 'vitest';
import { getOrCreate } from '../../shared/core/collections.ts';
import { systemClock } from '../../shared/core/ports.ts';
import { memoryState } from '../../shared/stores/memory-state.ts';
import { expectConvergence, seedsOr } from './histories.ts';

it("the sink ends as the batch engine's answer, whatever the query, the order and the crashes", {
  timeout: 7_200_000,
}, async () => {
  const states = new Map();
  await expectConvergence(seedsOr(300), {
    nameOf: (seed) => `view${seed}`,
    state: (name) => getOrCreate(states, name, () => memoryState(systemClock)),
    cleanUp: () => states.clear(),
  });
});
