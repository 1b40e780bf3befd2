import type { Outage } from '../../core/errors.ts';
import { cautionsFor, wentBackwards } from '../../engine/cautions.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { addCounts, zeroCounts } from '../../engine/counts.ts';
import type { FlowBatch } from '../../engine/flow-batch.ts';
import type { FlowReport, PipelinePorts } from '../../engine/run-batch.ts';
import { runFlow } from '../../engine/run-flow.ts';
import { heldBatch, shelve, type Trouble, troublesOf } from '../../engine/set-aside.ts';
import { hasUnfinishedWork } from '../../engine/write/partial-updates.ts';
import { noteSnapshots } from '../../engine/write/snapshots.ts';
import { type HeldRecord, type Shelf, writeHeldBatch } from '../../storage/set-aside.ts';
import { isolate, isSuspect } from './isolate.ts';
import { heldDeliveries, mergeEntries } from './set-aside-rows.ts';

interface Retry {
  readonly shelf: Shelf;
  readonly key: string;
  readonly entries: readonly HeldRecord[];
  /** The object's other entries, which stay as they are. */
  readonly kept?: readonly HeldRecord[];
  /** How many attempts have failed before, if culprits are to be looked for. */
  readonly attempt?: number;
}

interface RetryReport extends FlowReport {
  readonly outages: readonly Outage[];
}

/**
 * Runs held rows through the Flow as it now is. Their object changes last, once each of its rows is in
 * the sink or in another object, so a crash at any point leaves at worst a row that is held twice.
 */
export async function retryHeld(
  flow: CompiledFlow,
  retry: Retry,
  ports: PipelinePorts,
): Promise<RetryReport> {
  const deliveries = heldDeliveries(flow, retry.entries);
  const first = await runFlow(flow, deliveries, ports, {
    retryOf: retry.entries.some(wentBackwards) ? 'backwards' : 'others',
    mustWait: () => hasUnfinishedWork(flow, ports, retry.shelf === 'parked' ? retry.key : undefined),
  });
  // Looking for culprits tries rows out of order.
  const parts =
    retry.attempt !== undefined && isSuspect(first) && !first.hasPartialRows
      ? await isolate(flow, first, ports, retry.attempt)
      : undefined;
  const finals: readonly FlowBatch[] = parts ?? [first];

  const counts = zeroCounts();
  if (parts)
    addCounts(counts, { ...first.counts(), read: first.counts().read - first.counts().parked, parked: 0 });
  for (const batch of finals) addCounts(counts, batch.counts());
  const held: Record<Shelf, HeldRecord[]> = {
    parked: mergeEntries(finals.flatMap((batch) => batch.held('parked'))),
    'dead-letters': mergeEntries([first, ...(parts ?? [])].flatMap((batch) => batch.held('deadLettered'))),
  };
  await noteSnapshots(flow, deliveries, ports);
  const troubles = await reshelve(flow, retry, held, ports);
  const { project, flow: settings } = flow.definition;
  return {
    project,
    flow: settings.name,
    counts,
    troubles,
    cautions: cautionsFor(flow, first.cautions),
    outages: finals.flatMap((batch) => batch.outages()),
  };
}

async function reshelve(
  flow: CompiledFlow,
  { shelf, key, kept = [] }: Retry,
  held: Record<Shelf, HeldRecord[]>,
  ports: PipelinePorts,
): Promise<Trouble[]> {
  const other: Shelf = shelf === 'parked' ? 'dead-letters' : 'parked';
  const moved = await shelve(flow, other, held[other], ports, key);
  const staying = [...kept, ...held[shelf]];
  if (staying.length === 0) await ports.objects.delete(key);
  else await writeHeldBatch(ports.objects, key, heldBatch(flow, staying, ports.clock));
  return [...moved, ...troublesOf(shelf, key, held[shelf])];
}
