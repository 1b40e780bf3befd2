import { at } from '../../core/collections.ts';
import type { UnitContext } from './pieces.ts';
import { type Listed, Places } from './places.ts';
import { emptyTotals, type Totals, totalsFor, type UnseenUnit } from './run.ts';
import { count, emptyVerification, type Verification } from './verification.ts';

const UNCOVERED =
  'Some live rows are from times that the backup does not cover, so they were not checked. An audit of the origin checks them.';

/** For a verify against the backup. A listed row that no message accounts for is extra, unless its messages may be lost. */
export async function judgeUnseen(
  { store, plan, whole }: UnitContext,
  { unseen, within }: UnseenUnit,
): Promise<Totals> {
  const { keys } = whole.part(unseen.part).definition.flow.sink;
  const verification = checkedForExtra();
  const isBlind = ({ time }: Listed): boolean =>
    time !== null && (plan.blindSpots ?? []).some(({ from, to }) => from <= time && time < to);
  for (const row of await new Places(store, unseen.table).unseen(within)) {
    if (isBlind(row)) verification.notChecked = [UNCOVERED];
    else count(verification, 'extra', () => ({ key: namedKey(keys, row) }));
  }
  return totalsFor(unseen.table, { ...emptyTotals(), verification });
}

export function checkedForExtra(): Verification {
  const verification = emptyVerification();
  verification.keys.extra = 0;
  return verification;
}

export function namedKey(names: readonly string[], { key }: Pick<Listed, 'key'>): Record<string, string> {
  return Object.fromEntries(names.map((name, index) => [name.toLowerCase(), at(key, index)]));
}
