import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { addCounts, zeroCounts } from '../../engine/counts.ts';
import type { FlowReport, PipelinePorts } from '../../engine/run-batch.ts';
import { DEADLINE } from '../../engine/run-flow.ts';
import { heldAs, setRowsAside } from '../../engine/set-aside.ts';
import { OUT_OF_TURN } from '../../engine/write/partial-updates.ts';
import { holderOf, readSetAside, type SetAsideRecord, setAsidePrefix } from '../../storage/set-aside.ts';
import type { MonitoringPorts } from '../monitoring/recording.ts';
import { recordRetry } from '../monitoring/retries.ts';
import { retrySetAside } from './retry.ts';
import { mergeEntries, setAsideDeliveries, singleRows } from './set-aside-rows.ts';

interface DrainPorts extends PipelinePorts, MonitoringPorts {}

export interface DrainOptions {
  /** Told of each batch, so that nothing has to add up in memory. */
  report(report: FlowReport): void;
  /** Leaves out batches that were parked after this time, in epoch milliseconds. */
  readonly parkedBeforeMs?: number;
}

/** Where the last pass stopped, and how long to leave the Flow alone. */
interface Backoff {
  readonly revision: string;
  readonly failures: number;
  readonly nextMs: number;
  readonly cursor?: string;
}

const FIRST_DELAY_MS = 1000;
const MAX_DELAY_MS = 300_000;
/** So many in a row that land nothing point to a fault of the whole Flow. */
const MAX_FRUITLESS_BATCHES = 10;

/** One pass over the batches that are parked under a stored name, oldest first and one in memory at a time. */
export async function drainFlow(
  flow: CompiledFlow,
  holder: string,
  ports: DrainPorts,
  options: DrainOptions,
): Promise<void> {
  if (flow.parksAll) return;
  const key = { partition: `recovery#${flow.definition.project}`, sort: holder };
  const item = await ports.table.get<Backoff>(key);
  // An edit of the Flow may be the fix, so it ends the wait.
  const before =
    item?.body.revision === flow.revision ? item.body : { revision: flow.revision, failures: 0, nextMs: 0 };
  if (ports.clock.now() < before.nextMs) return;

  const { cursor, hasFailed } = await pass(flow, holder, before, ports, options);
  const failures = hasFailed ? before.failures + 1 : 0;
  const delayMs = hasFailed ? Math.min(FIRST_DELAY_MS * 2 ** before.failures, MAX_DELAY_MS) : 0;
  const body: Backoff = { revision: flow.revision, failures, nextMs: ports.clock.now() + delayMs, cursor };
  await ports.table.putIfNewer({ ...key, version: (item?.version ?? 0) + 1, body });
}

async function pass(
  flow: CompiledFlow,
  holder: string,
  before: Backoff,
  ports: DrainPorts,
  options: DrainOptions,
): Promise<{ cursor?: string; hasFailed: boolean }> {
  const prefix = setAsidePrefix('parked', flow.definition.project, holder);
  let [cursor, fruitless, hasFailed, isFirst] = [before.cursor, 0, false, true];
  for await (const { key } of ports.objects.list(prefix, before.cursor)) {
    const batch = await readSetAside(ports.objects, key);
    if (!batch || Date.parse(batch.storedAt) >= (options.parkedBeforeMs ?? Number.POSITIVE_INFINITY))
      continue;
    const reports = await retrySetAside(
      flow,
      { kind: 'parked', key, entries: batch.entries, attempt: before.failures },
      ports,
    );
    const total = zeroCounts();
    for (const report of reports) {
      options.report(report);
      addCounts(total, report.counts);
      await recordRetry(flow, 'parked', report, ports);
    }
    const outages = reports.flatMap((report) => report.outages);

    if (outages.some(({ storeDown }) => storeDown)) return { cursor, hasFailed: true };
    if (outages.includes(DEADLINE)) {
      if (isFirst) await splitInTwo(flow, key, ports);
      return { cursor, hasFailed: false };
    }
    const { read, parked } = total;
    // Such a batch waits for earlier ones. To stop at it would have the next pass begin after those.
    const isOutOfTurn = outages.every((outage) => outage === OUT_OF_TURN);
    [cursor, fruitless, hasFailed, isFirst] = [
      key,
      parked === read && !isOutOfTurn ? fruitless + 1 : 0,
      hasFailed || parked > 0,
      false,
    ];
    if (fruitless === MAX_FRUITLESS_BATCHES) return { cursor, hasFailed };
  }
  return { hasFailed };
}

/** A batch that a whole pass is too short for would otherwise never get through. */
async function splitInTwo(flow: CompiledFlow, key: string, ports: DrainPorts): Promise<void> {
  const parked = (await readSetAside(ports.objects, key))?.entries ?? [];
  const rows = singleRows(await setAsideDeliveries(flow, parked, ports));
  if (rows.length < 2) return;
  const entries = rows.map(
    ({ record, only }): SetAsideRecord => ({
      record,
      failures: [{ rows: only, code: DEADLINE.code, reason: DEADLINE.message }],
    }),
  );
  for (const half of [entries.slice(0, entries.length >> 1), entries.slice(entries.length >> 1)]) {
    await setRowsAside(heldAs(flow, holderOf(key)), 'parked', mergeEntries(half), ports, key);
  }
  await ports.objects.delete(key);
}
