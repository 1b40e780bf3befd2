import { randomUUID } from 'node:crypto';
import type { AnyFlow, Move } from '../spec/flow.ts';
import type { Draft, Entry } from './configuration.ts';
import { Refusal } from './refusal.ts';

/** Every save of a Flow comes here, so that no way of changing its Stream can leave a gap. */
export function putFlow(draft: Draft, project: string, flow: AnyFlow, note?: string): Entry<'flow'> {
  const move = moveOf(draft.find('flow', project, flow.name), flow, Date.parse(draft.savedAt));
  return draft.put('flow', project, flow, { move, note });
}

function moveOf(current: Entry<'flow'> | undefined, flow: AnyFlow, nowMs: number): Move | undefined {
  if (!current || current.value.stopped || flow.stopped) return undefined;
  const { move, value } = current;
  if (flow.stream === value.stream) return move;
  if (!move) return { id: randomUUID(), from: value.stream, to: flow.stream, startedMs: nowMs };
  // The old Stream has run it all along, so going back needs no overlap.
  if (flow.stream === move.from) return undefined;
  throw new Refusal(
    'CONFLICT',
    `Flow "${flow.name}" is still moving to Stream "${move.to}". Wait for that, or move it back to "${move.from}".`,
  );
}

export type FlowState = 'running' | 'paused' | 'stopped';

export function stateOf(flow: AnyFlow): FlowState {
  if (flow.stopped) return 'stopped';
  return flow.kind !== 'backup' && flow.paused ? 'paused' : 'running';
}

export function inState(flow: AnyFlow, state: FlowState): AnyFlow {
  const stopped = state === 'stopped';
  if (flow.kind !== 'backup') return { ...flow, stopped, paused: state === 'paused' };
  if (state !== 'paused') return { ...flow, stopped };
  throw new Refusal(
    'INVALID',
    'A backup has nowhere to park its rows, so it cannot be paused. Stop it instead.',
  );
}

/** The earlier logic, where and how the Flow now runs: a rollback should not also move or restart it. */
export function rolledBack(current: Entry<'flow'> | undefined, earlier: AnyFlow): AnyFlow {
  if (!current) return earlier;
  const { name, stream } = current.value;
  return inState({ ...earlier, name, stream }, stateOf(current.value));
}
