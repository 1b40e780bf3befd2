import pLimit from 'p-limit';
import { backUp } from '../backup/write.ts';
import type { KafkaRecord } from '../model/record.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import type { Signal } from '../storage/signal-log.ts';
import { CompiledFlow, type Reader } from './compiled-flow.ts';
import type { Counts } from './counts.ts';
import type { FlowIndex } from './flow-index.ts';
import { type AddressedDelivery, route } from './route.ts';
import { type FlowPorts, runFlow } from './run-flow.ts';
import { shelve, type Trouble } from './shelve.ts';

export interface PipelinePorts extends FlowPorts {
  readonly objects: ObjectStore;
}

export interface FlowReport {
  readonly project: string;
  readonly flow: string;
  readonly counts: Counts;
  readonly troubles: readonly Trouble[];
}

export interface BatchReport {
  /** Only the Flows that had a share in the batch. */
  readonly flows: readonly FlowReport[];
  readonly signals: readonly Signal[];
  readonly unmatched: readonly { readonly address: string; readonly rows: number }[];
}

/** Enough that a slow store does not hold up the others, and few enough to bound memory. */
const PARALLEL_FLOWS = 8;

/**
 * It returns only when every row is in its sink, was dropped by a rule, or is in S3.
 * @throws otherwise, once all the Flows have finished, so that the caller delivers the batch again.
 */
export async function runBatch(
  records: readonly KafkaRecord[],
  flows: FlowIndex,
  ports: PipelinePorts,
): Promise<BatchReport> {
  const { deliveries, signals, unmatched } = route(records, flows);
  const limit = pLimit(PARALLEL_FLOWS);
  // A backup has nowhere to park, so it does not wait its turn behind slow stores.
  const results = await Promise.allSettled(
    [...deliveries].map(([flow, share]) =>
      flow instanceof CompiledFlow ? limit(runShare, flow, share, ports) : runBackup(flow, share, ports),
    ),
  );
  const reports = results.map((result) => {
    if (result.status === 'rejected') throw result.reason;
    return result.value;
  });
  return { flows: reports, signals, unmatched: [...unmatched].map(([address, rows]) => ({ address, rows })) };
}

async function runBackup(
  { definition }: Reader,
  share: readonly AddressedDelivery[],
  ports: PipelinePorts,
): Promise<FlowReport> {
  const { project, flow } = definition;
  return { project, flow: flow.name, counts: await backUp(project, share, ports.objects), troubles: [] };
}

async function runShare(
  flow: CompiledFlow,
  share: readonly AddressedDelivery[],
  ports: PipelinePorts,
): Promise<FlowReport> {
  const { name, onOutage } = flow.definition.flow;
  const batch = await runFlow(flow, share, ports);
  const [outage] = batch.outages();
  if (outage && onOutage === 'block' && !flow.hold) {
    throw new Error(`Flow "${name}" has onOutage: block, and holds up its Stream. ${outage.message}`);
  }
  const troubles = [
    ...(await shelve(flow, 'parked', batch.held('parked'), ports)),
    ...(await shelve(flow, 'dead-letters', batch.held('deadLettered'), ports)),
  ];
  return { project: flow.definition.project, flow: name, counts: batch.counts(), troubles };
}
