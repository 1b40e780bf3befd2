import { beats } from '../../core/changes/newest.ts';
import type { FlowChange } from '../output.ts';
import { visitInOrder } from './key-order.ts';

export interface Collapsed {
  /** Each key's newest change, in order of key. */
  readonly winners: FlowChange[];
  /** For each of the given changes, 1 if it is among the winners. */
  readonly wins: Uint8Array;
}

/** The winners have to be sorted anyway, and sorting first brings the rivals together. */
export function collapse(changes: readonly FlowChange[]): Collapsed {
  const winners: FlowChange[] = [];
  const wins = new Uint8Array(changes.length);
  let leader = 0;
  const keys = changes.map(({ key }) => key);
  visitInOrder(keys, (position, isRepeat) => {
    const change = changes[position] as FlowChange;
    if (isRepeat) {
      if (!beats(change, changes[leader] as FlowChange)) return;
      winners.pop();
      wins[leader] = 0;
    }
    winners.push(change);
    wins[position] = 1;
    leader = position;
  });
  return { winners, wins };
}
