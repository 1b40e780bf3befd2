import { at } from '../../core/collections.ts';
import { DEADLINE, RowError } from '../../core/errors.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { type Delivery, FlowBatch } from '../../engine/flow-batch.ts';
import type { FlowPorts } from '../../engine/flow-ports.ts';
import { runFlow } from '../../engine/run-flow.ts';
import { setAsideDeliveries, singleRows } from './set-aside-rows.ts';

const PROBES = 8;

/** Many Flows are retried in one process, and a batch that needs longer is cut into parts. */
export const RETRY = { retryOf: 'others', budgetMs: 5000 } as const;

/**
 * Finds the rows that keep a batch from landing. It first tries a few single rows: if none of them lands,
 * the fault is no row's own, and it gives undefined. Otherwise its batches hold every row exactly once.
 */
export async function isolate(
  flow: CompiledFlow,
  failed: FlowBatch,
  ports: FlowPorts,
  attempt: number,
): Promise<FlowBatch[] | undefined> {
  const rows = singleRows(await setAsideDeliveries(flow, failed.toSetAside('parked'), ports));
  if (rows.length < 2) return undefined;
  const count = Math.min(PROBES, rows.length);
  for (let probe = 0; probe < count; probe++) {
    // Other rows on each attempt, in case these all happen to be culprits.
    const index = (attempt + Math.floor((probe * rows.length) / count)) % rows.length;
    const batch = await runFlow(flow, [at(rows, index)], ports, RETRY);
    const { written, stale, parked } = batch.counts();
    if (parked > 0 && !isSuspect(batch)) return undefined;
    if (written + stale > 0) return [batch, ...(await halve(flow, rows.toSpliced(index, 1), ports))];
  }
  return undefined;
}

/** Whether its rows were parked for a reason that could be their own. */
export function isSuspect(batch: FlowBatch): boolean {
  return (
    batch.outages().some((outage) => outage.mayBeRows && outage !== DEADLINE) &&
    !batch.outages().some(({ storeDown }) => storeDown)
  );
}

async function halve(flow: CompiledFlow, rows: readonly Delivery[], ports: FlowPorts): Promise<FlowBatch[]> {
  const batch = await runFlow(flow, rows, ports, RETRY);
  if (!isSuspect(batch)) return [batch];
  if (rows.length === 1) return [await convict(flow, rows, ports)];
  const half = rows.length >> 1;
  return [
    ...(await halve(flow, rows.slice(0, half), ports)),
    ...(await halve(flow, rows.slice(half), ports)),
  ];
}

/** One more try, so that a passing fault does not cost a good row its place. */
async function convict(flow: CompiledFlow, row: readonly Delivery[], ports: FlowPorts): Promise<FlowBatch> {
  const again = await runFlow(flow, row, ports, RETRY);
  const [outage] = again.outages();
  if (!outage || !isSuspect(again)) return again;
  const setAside = new FlowBatch(row);
  const reason = `The row keeps failing, although its neighbours land. ${outage.message}`;
  setAside.fail(0, new RowError('KEEPS_FAILING', reason, outage.detail));
  return setAside;
}
