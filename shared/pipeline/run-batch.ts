import pLimit from 'p-limit';
import { groupBy } from '../collections.ts';
import { messageOf } from '../errors.ts';
import type { KafkaRecord } from '../model/record.ts';
import { type HeldRecord, type Shelf, storeHeldBatch } from '../storage/held-rows.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import type { Signal } from '../storage/signal-log.ts';
import type { CompiledFlow } from './compiled-flow.ts';
import type { Counts } from './counts.ts';
import type { FlowBatch } from './flow-batch.ts';
import type { FlowIndex } from './flow-index.ts';
import { route } from './route.ts';
import { type FlowPorts, runFlow } from './run-flow.ts';

export interface PipelinePorts extends FlowPorts {
  readonly objects: ObjectStore;
}

/** The rows of a batch that failed for one reason, and the object that holds them. */
export interface Trouble {
  readonly shelf: Shelf;
  readonly code: string;
  readonly reason: string;
  /** The first row's. It may quote that row, so it must not be logged. */
  readonly detail: string | undefined;
  readonly rows: number;
  readonly key: string;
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
 * The one pipeline. It returns only when every row is in its sink, was dropped by a rule, or is in S3.
 * @throws otherwise, once all the Flows have finished, so that the caller delivers the batch again.
 */
export async function runBatch(
  records: readonly KafkaRecord[],
  flows: FlowIndex,
  ports: PipelinePorts,
): Promise<BatchReport> {
  const { deliveries, signals, unmatched } = route(records, flows);
  const limit = pLimit(PARALLEL_FLOWS);
  const results = await Promise.allSettled(
    [...deliveries].map(([flow, share]) =>
      limit(async () => settle(flow, await runFlow(flow, share, ports), ports)),
    ),
  );
  const reports = results.map((result) => {
    if (result.status === 'rejected') throw result.reason;
    return result.value;
  });
  return { flows: reports, signals, unmatched: [...unmatched].map(([address, rows]) => ({ address, rows })) };
}

async function settle(flow: CompiledFlow, batch: FlowBatch, ports: PipelinePorts): Promise<FlowReport> {
  const { name, onOutage } = flow.definition.flow;
  const parked = batch.held('parked');
  const outage = parked[0]?.failures[0];
  if (outage && onOutage === 'block') {
    throw new Error(`Flow "${name}" has onOutage: block, and holds up its Stream. ${outage.reason}`);
  }
  const troubles = [
    ...(await shelve(flow, 'parked', parked, ports)),
    ...(await shelve(flow, 'dead-letters', batch.held('deadLettered'), ports)),
  ];
  return { project: flow.definition.project, flow: name, counts: batch.counts(), troubles };
}

async function shelve(
  { definition, revision }: CompiledFlow,
  shelf: Shelf,
  entries: readonly HeldRecord[],
  { objects, clock }: PipelinePorts,
): Promise<Trouble[]> {
  if (entries.length === 0) return [];
  const storedAt = new Date(clock.now()).toISOString();
  const held = { project: definition.project, flow: definition.flow.name, revision, storedAt, entries };
  const key = await storeHeldBatch(objects, shelf, held).catch((cause: unknown) => {
    throw new Error(`Flow "${held.flow}" cannot store its rows under ${shelf}/: ${messageOf(cause)}`, {
      cause,
    });
  });
  const byReason = groupBy(
    entries.flatMap(({ failures }) => failures),
    ({ reason }) => reason,
  );
  return [...byReason].map(([reason, alike]) => ({
    shelf,
    code: alike[0]?.code ?? '',
    reason,
    detail: alike[0]?.detail,
    rows: alike.reduce((total, { rows }) => total + (rows?.length ?? 1), 0),
    key,
  }));
}
