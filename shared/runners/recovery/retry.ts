import type { Outage } from '../../core/errors.ts';
import { cautionsFor, wentBackwards } from '../../engine/cautions.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { addCounts, zeroCounts } from '../../engine/counts.ts';
import type { FlowBatch } from '../../engine/flow-batch.ts';
import type { FlowReport, PipelinePorts } from '../../engine/run-batch.ts';
import { runFlow } from '../../engine/run-flow.ts';
import { type SetAsideSummary, setAsideBatch, setRowsAside, summariesOf } from '../../engine/set-aside.ts';
import { hasUnfinishedWork } from '../../engine/write/partial-updates.ts';
import { noteSnapshots } from '../../engine/write/snapshots.ts';
import { type SetAsideKind, type SetAsideRecord, writeSetAside } from '../../storage/set-aside.ts';
import { isolate, isSuspect } from './isolate.ts';
import { mergeEntries, setAsideDeliveries } from './set-aside-rows.ts';

interface Retry {
  readonly kind: SetAsideKind;
  readonly key: string;
  readonly entries: readonly SetAsideRecord[];
  /** The object's other entries, which stay as they are. */
  readonly kept?: readonly SetAsideRecord[];
  /** How many attempts have failed before, if culprits are to be looked for. */
  readonly attempt?: number;
}

interface RetryReport extends FlowReport {
  readonly outages: readonly Outage[];
}

/**
 * Runs rows that were set aside through the Flow as it now is. Their object changes last, once each of its rows is in
 * the sink or in another object, so a crash at any point leaves at worst a row that is stored twice.
 */
export async function retrySetAside(
  flow: CompiledFlow,
  retry: Retry,
  ports: PipelinePorts,
): Promise<RetryReport> {
  const deliveries = await setAsideDeliveries(flow, retry.entries, ports);
  const first = await runFlow(flow, deliveries, ports, {
    retryOf: retry.entries.some(wentBackwards) ? 'backwards' : 'others',
    mustWait: () => hasUnfinishedWork(flow, ports, retry.kind === 'parked' ? retry.key : undefined),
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
  const remaining: Record<SetAsideKind, SetAsideRecord[]> = {
    parked: mergeEntries(finals.flatMap((batch) => batch.toSetAside('parked'))),
    'dead-letters': mergeEntries(
      [first, ...(parts ?? [])].flatMap((batch) => batch.toSetAside('dead-letters')),
    ),
  };
  await noteSnapshots(flow, deliveries, ports);
  const setAside = await storeRemaining(flow, retry, remaining, ports);
  const { project, flow: settings } = flow.definition;
  return {
    project,
    flow: settings.name,
    counts,
    setAside,
    cautions: cautionsFor(flow, first.cautions),
    outages: finals.flatMap((batch) => batch.outages()),
  };
}

async function storeRemaining(
  flow: CompiledFlow,
  { kind, key, kept = [] }: Retry,
  remaining: Record<SetAsideKind, SetAsideRecord[]>,
  ports: PipelinePorts,
): Promise<SetAsideSummary[]> {
  const other: SetAsideKind = kind === 'parked' ? 'dead-letters' : 'parked';
  const moved = await setRowsAside(flow, other, remaining[other], ports, key);
  const staying = [...kept, ...remaining[kind]];
  if (staying.length === 0) await ports.objects.delete(key);
  else await writeSetAside(ports.objects, key, setAsideBatch(flow, staying, ports.clock));
  return [...moved, ...summariesOf(kind, key, remaining[kind])];
}
