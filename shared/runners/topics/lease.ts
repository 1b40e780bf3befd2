import type { Clock } from '../../core/ports.ts';
import type { ItemTable } from '../../storage/item-table.ts';
import { TOPICS_PARTITION } from './registry.ts';

const KEY = { partition: `${TOPICS_PARTITION}-lease`, sort: 'lease' };
const LEASE_MS = 90_000;
/** Longer than a call to Lambda with its retries, so that the last one ends inside the lease. */
const MARGIN_MS = 45_000;
const PATIENCE_MS = 2 * LEASE_MS;
const POLL_MS = 500;

/**
 * Runs one piece of work at a time in an environment, so that a pass which read the Flows or the claims
 * earlier cannot undo a later one. The work must begin no change after the time that it is given.
 * Reserved concurrency would do the same, but a new account has none to reserve.
 */
export async function withLease(
  { table, clock }: { readonly table: ItemTable; readonly clock: Clock },
  work: (deadlineMs: number) => Promise<void>,
): Promise<void> {
  const giveUpMs = clock.now() + PATIENCE_MS;
  while (clock.now() < giveUpMs) {
    const stored = await table.get<{ untilMs: number }>(KEY);
    const version = (stored?.version ?? 0) + 1;
    const untilMs = clock.now() + LEASE_MS;
    const isFree = (stored?.body.untilMs ?? 0) <= clock.now();
    if (isFree && (await table.putIfNewer({ ...KEY, version, body: { untilMs } }))) {
      try {
        return await work(untilMs - MARGIN_MS);
      } finally {
        await table.putIfNewer({ ...KEY, version: version + 1, body: { untilMs: 0 } });
      }
    }
    await clock.sleep(POLL_MS);
  }
  throw new Error(`The reconciler stayed busy for ${PATIENCE_MS / 1000} seconds. Try again.`);
}
