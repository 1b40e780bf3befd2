import type { Clock } from '../../core/ports.ts';
import { type FlowNames, storedName } from '../../spec/mirror.ts';
import { type ItemKey, type ItemTable, updateItem } from '../../storage/item-table.ts';

/**
 * While a Job writes a Flow's table, a stored row may be older than the Flow's last change to it, or missing.
 * What builds on a stored row has to wait for the Job, so each run holds a lease on the table.
 */

interface LeasePorts {
  readonly table: ItemTable;
  readonly clock: Clock;
}

/** When each run's lease ends, in epoch milliseconds. */
type Leases = Readonly<Record<string, number>>;

/** Longer than any one task of a Job, each of which renews it. It ends by itself if the run is lost. */
const LEASE_MS = 1_200_000;

export function holdTable(flow: FlowNames, runId: string, ports: LeasePorts): Promise<void> {
  return setLease(flow, runId, ports.clock.now() + LEASE_MS, ports);
}

export function releaseTable(flow: FlowNames, runId: string, ports: LeasePorts): Promise<void> {
  return setLease(flow, runId, 0, ports);
}

export async function isBeingRebuilt(flow: FlowNames, { table, clock }: LeasePorts): Promise<boolean> {
  const leases = (await table.get<Leases>(keyOf(flow)))?.body ?? {};
  return Object.values(leases).some((untilMs) => untilMs > clock.now());
}

async function setLease(flow: FlowNames, runId: string, untilMs: number, ports: LeasePorts): Promise<void> {
  await updateItem<Leases>(ports.table, keyOf(flow), (leases) =>
    Object.fromEntries(
      Object.entries({ ...leases, [runId]: untilMs }).filter(([, ownMs]) => ownMs > ports.clock.now()),
    ),
  );
}

function keyOf(names: FlowNames): ItemKey {
  return { partition: `rebuilds#${names.project}`, sort: storedName(names) };
}
