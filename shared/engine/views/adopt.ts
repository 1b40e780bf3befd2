import { areSameKeys } from '../../spec/view.ts';
import type { StateTransaction } from '../../stores/view-state.ts';
import { ALERTS, basisOf } from './alerts.ts';
import {
  type Head,
  idOfSpec,
  type StoredGeneration,
  type StoredInput,
  storedRows,
  type ViewSpec,
} from './head.ts';
import { endWait } from './history.ts';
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
  await adoptInputs(transaction, head, wanted, awaitsHistory);
  await startAlerts(transaction, head, basisOf(head));
  return head;
}

/** The serving generation goes on until the next has been built, unless its sink is no longer the view's. */
export async function adopt(transaction: StateTransaction, head: Head, wanted: ViewSpec): Promise<void> {
  const isEdited = idOfSpec(head.wanted) !== idOfSpec(wanted);
  // Alerts owe a sink nothing but those that are yet to be sent, and those go to whichever it has now.
  const staysAlert = [head.wanted, wanted].every(({ alertAfterMs }) => alertAfterMs !== undefined);
  if (
    staysAlert ? !areSameKeys(head.wanted.query.keys, wanted.query.keys) : !hasSameSink(head.wanted, wanted)
  ) {
    for (const generation of [head.serving, head.building, head.cutover?.retired])
      await dropGeneration(transaction, generation);
    Object.assign(head, { serving: undefined, building: undefined, cutover: undefined });
  }
  if (!staysAlert && !hasSameSink(head.wanted, wanted)) {
    await transaction.drop(OUTBOX.name);
    await transaction.create([OUTBOX]);
  }
  await adoptInputs(transaction, head, wanted, storedRows(head) > 0);
  // The next plan may drop other rows.
  if (head.expiry && isEdited) head.expiry.sweep = undefined;
  await startAlerts(transaction, head, '');
}

/** Its table stays if the view stops sending alerts, so that none is sent again if it takes that up again. */
async function startAlerts(transaction: StateTransaction, head: Head, basis: string): Promise<void> {
  if (head.alerts || head.wanted.alertAfterMs === undefined) return;
  await transaction.create([ALERTS]);
  head.alerts = { basis };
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

/** An input that is no longer read would miss changes, so its rows go, unless they are needed to check its successor's. */
async function adoptInputs(
  transaction: StateTransaction,
  head: Head,
  wanted: ViewSpec,
  awaitsHistory: boolean,
): Promise<void> {
  const { inputs } = head;
  const replacedByName = new Map<string, StoredInput['replaced']>();
  for (const [id, stored] of Object.entries(inputs)) {
    if (wanted.inputs.some((input) => input.id === id && mayHaveKeys(stored, input.keys))) continue;
    delete inputs[id];
    if (stored.replaced) await transaction.drop(stored.table);
    const earlier = stored.replaced ?? { id, input: stored };
    const name = head.wanted.inputs.find((input) => input.id === id)?.name;
    const successor = wanted.inputs.find((input) => input.name === name && !inputs[input.id]);
    if (successor && mayHaveKeys(earlier.input, successor.keys)) replacedByName.set(successor.name, earlier);
    else await transaction.drop(earlier.input.table);
  }
  head.wanted = wanted;
  for (const { id, name, keys, startEmpty } of wanted.inputs) {
    const replaced = replacedByName.get(name);
    // An edit that is taken back finds its rows again, and lacks only the changes since.
    if (replaced?.id === id) inputs[id] = { ...replaced.input, awaitsHistory: true };
    if (!inputs[id]) {
      inputs[id] = {
        table: `input${++head.counter}_rows`,
        columns: [],
        rows: 0,
        awaitsHistory: awaitsHistory || !!replaced?.input.rows,
        replaced,
      };
      await transaction.create([{ name: inputs[id].table }]);
    }
    inputs[id].keys ??= keys;
    if (startEmpty || !inputs[id].awaitsHistory) await endWait(transaction, inputs[id]);
  }
}

function mayHaveKeys(stored: StoredInput, keys: readonly string[] | undefined): boolean {
  return !keys || !stored.keys || areSameKeys(keys, stored.keys);
}
