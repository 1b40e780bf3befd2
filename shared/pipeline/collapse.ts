import { type Origin, sourcesOf } from '../model/row.ts';
import type { FlowChange } from './output.ts';
import { sortedPositions } from './row-key.ts';

export interface Collapsed {
  /** Each key's newest change, in order of key. */
  readonly winners: FlowChange[];
  readonly losers: FlowChange[];
}

/** The winners have to be sorted anyway, and sorting first brings the rivals together. */
export function collapse(changes: readonly FlowChange[]): Collapsed {
  const order = sortedPositions(changes.map(({ key }) => key));
  const [winners, losers]: [FlowChange[], FlowChange[]] = [[], []];
  let rival: FlowChange | undefined;
  for (let place = 0; place < order.length; place++) {
    const change = changes[order[place] as number] as FlowChange;
    if (rival?.key !== change.key) winners.push(change);
    else if (beats(change, rival)) {
      losers.push(rival);
      winners[winners.length - 1] = change;
    } else losers.push(change);
    rival = winners[winners.length - 1];
  }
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
