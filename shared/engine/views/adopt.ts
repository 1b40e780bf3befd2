import { areSameKeys } from '../../spec/view.ts';
import type { StateTransaction } from '../../stores/view-state.ts';
import { type Head, type StoredGeneration, storedRows, type ViewSpec } from './head.ts';
import { OUTBOX } from './outbox.ts';

/** Makes a view's settings those that its state is to follow. */

export async function newHead(
  transaction: StateTransaction,
  wanted: ViewSpec,
  awaitsHistory: boolean,
): Promise<Head> {
  const lock = { sinceMs: Number(transaction.nowMicros / 1000n), heldMs: 0 };
  const head: Head = { version: '0', counter: 0, wanted, round: 0, inputs: {}, holds: {}, lock };
  await transaction.create([OUTBOX]);
  await adoptInputs(transaction, head, awaitsHistory);
  return head;
}

/** The serving generation goes on until the next has been built, unless its sink is no longer the view's. */
export async function adopt(transaction: StateTransaction, head: Head, wanted: ViewSpec): Promise<void> {
  if (!hasSameSink(head.wanted, wanted)) {
    for (const generation of [head.serving, head.building, head.cutover?.retired])
      await dropGeneration(transaction, generation);
    Object.assign(head, { serving: undefined, building: undefined, cutover: undefined });
    await transaction.drop(OUTBOX.name);
    await transaction.create([OUTBOX]);
  }
  head.wanted = wanted;
  await adoptInputs(transaction, head, storedRows(head) > 0);
}

export function hasSameSink(spec: ViewSpec, other: ViewSpec): boolean {
  return spec.sink === other.sink && areSameKeys(spec.query.keys, other.query.keys);
}

export async function dropGeneration(
  transaction: StateTransaction,
  generation: StoredGeneration | undefined,
): Promise<void> {
  if (generation) await transaction.drop(generation.prefix);
}

/** An input that is no longer read would miss changes, so its rows go at once. */
async function adoptInputs(transaction: StateTransaction, head: Head, awaitsHistory: boolean): Promise<void> {
  const { inputs, wanted } = head;
  for (const [id, stored] of Object.entries(inputs)) {
    const input = wanted.inputs.find((own) => own.id === id);
    if (input && areSameKeys(input.keys ?? stored.keys ?? [], stored.keys ?? input.keys ?? [])) continue;
    await transaction.drop(stored.table);
    delete inputs[id];
  }
  for (const { id, keys, startEmpty } of wanted.inputs) {
    if (!inputs[id]) {
      inputs[id] = { table: `input${++head.counter}_rows`, columns: [], rows: 0, awaitsHistory };
      await transaction.create([{ name: inputs[id].table }]);
    }
    inputs[id].keys ??= keys;
    inputs[id].awaitsHistory &&= !startEmpty;
  }
}
