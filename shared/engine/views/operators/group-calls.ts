import type { Values } from '../../../sql/expression.ts';
import type { Choice } from '../../../sql/functions/definition.ts';
import { orderText, reversed } from '../../../sql/types/order-text.ts';

/** What a view stores of a row that it groups: the text that breaks its ties, then each call's arguments or null. */
export type Contribution = readonly [ties: string | null, ...args: (Values | null)[]];

export function argumentsIn(contribution: Contribution, call: number): Values | null {
  return (contribution[1 + call] ?? null) as Values | null;
}

/** The row with the least of these is the one that the aggregate takes. Null for a row that it cannot take. */
export function orderAmong(
  { by, ofEquals, skipsNulls }: Choice,
  id: string,
  contribution: Contribution,
  call: number,
): string | null {
  const last = argumentsIn(contribution, call)?.at(-1);
  if (last === undefined || (skipsNulls && last === null)) return null;
  const ties = ofEquals ? (contribution[0] ?? '') : '';
  return (
    (by ? orderText(last, { descending: by === 'greatest', nullsFirst: true }) : '') +
    (ofEquals === 'last' ? reversed(ties) : ties) +
    id
  );
}
