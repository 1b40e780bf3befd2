import type { Outage } from '../../core/errors.ts';
import { cautionsFor, creationIn, wentBackwards } from '../../engine/cautions.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { addCounts, zeroCounts } from '../../engine/counts.ts';
import type { Delivery, FlowBatch } from '../../engine/flow-batch.ts';
import type { FlowReport, PipelinePorts } from '../../engine/run-batch.ts';
import { runFlow } from '../../engine/run-flow.ts';
import { heldAs, setAsideBatch, setRowsAside, summariesOf } from '../../engine/set-aside.ts';
import { hasUnfinishedWork, holdersOf } from '../../engine/write/partial-updates.ts';
import { noteSnapshots } from '../../engine/write/snapshots.ts';
import { flowNames } from '../../spec/flow.ts';
import { holderOf, type SetAsideKind, type SetAsideRecord, writeSetAside } from '../../storage/set-aside.ts';
import { isolate, isSuspect, RETRY } from './isolate.ts';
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

export interface RetryReport extends FlowReport {
  readonly outages: readonly Outage[];
  /** The stored name under which the rows were set aside. */
  readonly holder: string;
}

interface Tried extends Omit<RetryReport, 'setAside' | 'holder'> {
  readonly remaining: Record<SetAsideKind, SetAsideRecord[]>;
}

/**
 * Runs rows that were set aside through the Flow as it now is, with a report for each table of a mirror. Their object
 * changes last, once each of its rows is in the sink or in another object, so a crash at any point leaves at worst a
 * row that is stored twice.
 */
export async function retrySetAside(
  flow: CompiledFlow,
  retry: Retry,
  ports: PipelinePorts,
): Promise<RetryReport[]> {
  const { kind, key, entries, kept = [] } = retry;
  const other: SetAsideKind = kind === 'parked' ? 'dead-letters' : 'parked';
  const [reports, staying]: [RetryReport[], SetAsideRecord[]] = [[], [...kept]];
  for (const [own, deliveries] of await flow.shareOut(
    await setAsideDeliveries(flow, entries, ports),
    ports,
  )) {
    const { remaining, ...report } = await retryShare(own, deliveries, retry, ports);
    const moved = await setRowsAside(own, other, remaining[other], ports, key);
    // A record's table may show only now, when its schema is at hand or the mirror has been edited.
    const stays = own.definition.flow.name === holderOf(key);
    if (stays) for (const entry of remaining[kind]) staying.push(entry);
    const left = stays
      ? summariesOf(kind, key, remaining[kind])
      : await setRowsAside(own, kind, remaining[kind], ports, key);
    reports.push({ ...report, setAside: [...moved, ...left], holder: holderOf(key) });
  }
  if (staying.length === 0) await ports.objects.delete(key);
  else
    await writeSetAside(ports.objects, key, setAsideBatch(heldAs(flow, holderOf(key)), staying, ports.clock));
  return reports;
}

async function retryShare(
  flow: CompiledFlow,
  deliveries: readonly Delivery[],
  retry: Retry,
  ports: PipelinePorts,
): Promise<Tried> {
  const startMs = ports.clock.now();
  const first = await runFlow(flow, deliveries, ports, {
    ...RETRY,
    retryOf: retry.entries.some(wentBackwards) ? 'backwards' : 'others',
    mustWait: () =>
      hasUnfinishedWork(
        flow,
        holdersOf(flow, deliveries),
        ports,
        retry.kind === 'parked' ? retry.key : undefined,
      ),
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
  return {
    ...flowNames(flow.definition),
    counts,
    remaining,
    cautions: cautionsFor(flow, first.cautions),
    ...creationIn(first.cautions, startMs),
    outages: finals.flatMap((batch) => batch.outages()),
  };
}
