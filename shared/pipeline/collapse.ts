import { type Origin, sourcesOf } from '../model/row.ts';
import type { FlowChange } from './output.ts';
import { visitInOrder } from './row-key.ts';

export interface Collapsed {
  /** Each key's newest change, in order of key. */
  readonly winners: FlowChange[];
  readonly losers: FlowChange[];
}

/** The winners have to be sorted anyway, and sorting first brings the rivals together. */
export function collapse(changes: readonly FlowChange[]): Collapsed {
  const [winners, losers]: [FlowChange[], FlowChange[]] = [[], []];
  const keys = changes.map(({ key }) => key);
  visitInOrder(keys, (position, isRepeat) => {
    const change = changes[position] as FlowChange;
    const rival = isRepeat ? winners.pop() : undefined;
    const wins = !rival || beats(change, rival);
    winners.push(wins ? change : rival);
    if (rival) losers.push(wins ? rival : change);
  });
  return { winners, losers };
}

/** The greater version wins, and between equal ones the row that came later. */
export function beats(change: FlowChange, rival: FlowChange): boolean {
  if (change.version !== rival.version) return change.version > rival.version;
  return arrival(change.origin) >= arrival(rival.origin);
}

export function arrival(origin: Origin): number {
  return sourcesOf(origin).reduce((latest, source) => Math.max(latest, source), -1);
}
