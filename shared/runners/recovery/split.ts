import { chunks } from '../../core/collections.ts';
import type { Outage } from '../../core/errors.ts';
import { DEADLINE } from '../../core/errors.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { zeroCounts } from '../../engine/counts.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { heldAs, setRowsAside } from '../../engine/set-aside.ts';
import { fromStoredName } from '../../spec/mirror.ts';
import { ENDS_PROCESS } from '../../storage/attempts.ts';
import { holderOf, readSetAside, rowCount, type SetAsideRecord } from '../../storage/set-aside.ts';
import type { RetryReport } from './retry.ts';
import { mergeEntries, setAsideDeliveries, singleRows } from './set-aside-rows.ts';

/** Cutting up a parked batch that cannot be tried as a whole. */

/** Each round costs a process, so there should be few. */
const PARTS_OF_A_FATAL_BATCH = 32;
/** A process can also be killed from outside, more than once. */
const DEATHS_TO_CONVICT = 3;

/** A batch that a whole pass is too short for would otherwise never get through. */
export async function splitInTwo(flow: CompiledFlow, key: string, ports: PipelinePorts): Promise<void> {
  const parked = (await readSetAside(ports.objects, key))?.entries ?? [];
  const rows = singleRows(await setAsideDeliveries(flow, parked, ports));
  if (rows.length < 2) return;
  const entries = rows.map(
    ({ record, only }): SetAsideRecord => ({ record, failures: [failure(DEADLINE, only)] }),
  );
  await replace(flow, key, chunks(entries, Math.ceil(entries.length / 2)).map(mergeEntries), ports);
}

/** For a batch that has ended a process. It decodes nothing, and gives a report if the batch is now a dead letter. */
export async function splitFatal(
  flow: CompiledFlow,
  { key, deaths }: { readonly key: string; readonly deaths: number },
  ports: PipelinePorts,
): Promise<RetryReport | undefined> {
  const parked = (await readSetAside(ports.objects, key))?.entries ?? [];
  const [only, another] = parked;
  if (!only) return undefined;
  if (another)
    return void (await replace(
      flow,
      key,
      chunks(parked, Math.ceil(parked.length / PARTS_OF_A_FATAL_BATCH)),
      ports,
    ));

  const isBlamedByStream = only.failures.some(({ code }) => code === ENDS_PROCESS.code);
  if (deaths < DEATHS_TO_CONVICT && !isBlamedByStream) return undefined;
  const holder = holderOf(key);
  const letter = {
    record: only.record,
    failures: only.failures.map(({ rows }) => failure(ENDS_PROCESS, rows)),
  };
  const setAside = await setRowsAside(heldAs(flow, holder), 'dead-letters', [letter], ports, key);
  await ports.objects.delete(key);
  const rows = rowCount(letter.failures);
  const counts = { ...zeroCounts(), read: rows, deadLettered: rows };
  return {
    project: flow.definition.project,
    ...fromStoredName(holder),
    holder,
    counts,
    setAside,
    outages: [],
  };
}

function failure(
  { code, message }: Outage,
  rows: readonly number[] | undefined,
): SetAsideRecord['failures'][number] {
  return { rows, code, reason: message };
}

async function replace(
  flow: CompiledFlow,
  key: string,
  parts: readonly SetAsideRecord[][],
  ports: PipelinePorts,
): Promise<void> {
  for (const part of parts) await setRowsAside(heldAs(flow, holderOf(key)), 'parked', part, ports, key);
  await ports.objects.delete(key);
}
