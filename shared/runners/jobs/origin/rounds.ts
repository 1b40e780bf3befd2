import { groupBy } from '../../../core/collections.ts';
import { settleMsOf } from '../../../spec/job.ts';
import type { UnitContext } from '../pieces.ts';
import { emptyTotals, type Totals } from '../run.ts';

/** An audit gives the stream time to bring the changes that were on their way during its first look. */

export const KEYS_AT_ONCE = 1000;

const MORE_ROUNDS = 3;
const MAX_ROUND_MS = 15_000;

/** A piece of its own, so that a worker can hand over after it. */
export async function settle({ plan: { settledMs = 0 }, ports: { clock } }: UnitContext): Promise<Totals> {
  if (settledMs > clock.now()) await clock.sleep(settledMs - clock.now());
  return emptyTotals();
}

/** While some rows come right between two looks, the stream is still catching up, so the others get more time. */
export async function inRounds<Given, Case extends Given>(
  { plan: { settledMs = 0 }, ports: { clock }, run }: UnitContext,
  given: readonly Given[],
  look: (open: readonly Given[]) => Promise<Case[]>,
  isStuck: (own: Case) => boolean,
): Promise<Case[]> {
  const decided: Case[] = [];
  for (let [round, open] = [1, given]; ; round++) {
    const sides = groupBy(await look(open), isStuck);
    const [stuck, moved] = [sides.get(true) ?? [], sides.get(false) ?? []];
    const waitMs = settledMs + round * Math.min(settleMsOf(run.definition.job), MAX_ROUND_MS) - clock.now();
    decided.push(...moved);
    if (stuck.length === 0 || moved.length === 0 || round > MORE_ROUNDS) return [...decided, ...stuck];
    if (waitMs > 0) await clock.sleep(waitMs);
    open = stuck;
  }
}

/** A sink's id may be anything that a person has put there. */
export function greatest(id: bigint, others: readonly (string | null)[]): bigint {
  return others.reduce(
    (most: bigint, own) => (own && /^-?\d+$/.test(own) && BigInt(own) > most ? BigInt(own) : most),
    id,
  );
}
