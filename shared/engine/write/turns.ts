import type { Shape } from '../../core/changes/change.ts';
import { inOrder, type Rival, supersedes } from '../../core/changes/newest.ts';
import { covers, keepsOthers } from '../../core/changes/partial-rows.ts';
import { at, groupBy } from '../../core/collections.ts';
import type { CompiledFlow } from '../compiled-flow.ts';
import type { FlowBatch } from '../flow-batch.ts';
import type { FlowChange } from '../output.ts';
import { rivalOf } from './rivals.ts';

/**
 * A sink is mostly sent only each key's newest change. Where that would give another table than the same changes
 * in batches of their own, a key's changes are spread over turns, which are written one after the other.
 */
export function inTurns(
  changes: readonly FlowChange[],
  batch: FlowBatch,
  flow: CompiledFlow,
): (readonly FlowChange[])[] {
  const shape = changes[0]?.shape;
  if (!batch.hasOrder && changes.every((change) => change.shape === shape || change.shape.keyOnly))
    return [changes];
  const turnOf = new Map<FlowChange, number>();
  for (const ofKey of groupBy(changes, ({ key }) => key).values()) {
    if (ofKey.length === 1) continue;
    const rivals = ofKey.map((change) => ({ ...rivalOf(change, batch, flow), change }));
    const stretches = stretchesOf(inOrder(rivals, batch.caution));
    if (stretches.length > 1)
      for (const [turn, stretch] of stretches.entries()) for (const own of stretch) turnOf.set(own, turn);
  }
  if (turnOf.size === 0) return [changes];
  const turns = groupBy(changes, (change) => turnOf.get(change) ?? 0);
  return Array.from({ length: turns.size }, (_, turn) => turns.get(turn) ?? []);
}

interface Stretch {
  /** Its newest whole row, which stands for the others. */
  newest?: Shape;
  readonly changes: FlowChange[];
}

/** Cuts one key's changes into stretches, of which only the newest has to be written. */
function stretchesOf(ordered: readonly (Rival & { readonly change: FlowChange })[]): FlowChange[][] {
  const stretches: Stretch[] = [];
  /** The stretches from here on have no change between them whose place needs more than its id. */
  let firstOpen = 0;
  for (let index = ordered.length - 1; index >= 0; index--) {
    const [rival, next] = [at(ordered, index), ordered[index + 1]];
    if (!next || !supersedes(next, rival)) firstOpen = stretches.push({ changes: [] }) - 1;
    stretchFor(rival.change.shape, stretches, firstOpen).changes.push(rival.change);
  }
  return stretches.map(({ changes }) => changes).reverse();
}

/** `stretches` go from the newest back. A whole row needs one of its own if it has a column that later ones lack. */
function stretchFor(shape: Shape, stretches: Stretch[], firstOpen: number): Stretch {
  const oldest = at(stretches, stretches.length - 1);
  if (keepsOthers(shape)) return oldest;
  oldest.newest ??= shape;
  for (let index = stretches.length - 1; index >= firstOpen; index--) {
    const stretch = at(stretches, index);
    if (stretch.newest && covers(stretch.newest, shape)) return stretch;
  }
  return at(stretches, stretches.push({ newest: shape, changes: [] }) - 1);
}
