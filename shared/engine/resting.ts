import { Misfit, type Outage } from '../core/errors.ts';
import { firstKey, type ObjectStore } from '../storage/object-store.ts';
import { setAsidePrefix } from '../storage/set-aside.ts';
import { restUntil } from '../stores/connections.ts';
import { IDS_WENT_BACKWARDS } from './cautions.ts';
import type { CompiledFlow } from './compiled-flow.ts';
import type { FlowBatch } from './flow-batch.ts';
import { AWAITS_DELETE, OUT_OF_TURN } from './write/partial-updates.ts';

/**
 * A Stream waits for all its Flows. One that has taken long and landed nothing, as on a locked table, parks its next
 * batches at once, and leaves the waiting to the drain.
 */

const SLOW_MS = 2000;

/** These say nothing of the next rows, or are already answered at once. */
const OF_ROWS = [OUT_OF_TURN, AWAITS_DELETE, IDS_WENT_BACKWARDS];

const rests = new WeakMap<CompiledFlow, { readonly outage: Outage; readonly untilMs: number }>();

export function restIfSlow(flow: CompiledFlow, batch: FlowBatch, startMs: number, nowMs: number): void {
  if (nowMs - startMs < SLOW_MS || flow.definition.flow.onOutage === 'block') return;
  const { written, stale } = batch.counts();
  const outage = batch
    .outages()
    .find((own) => !own.storeDown && !(own instanceof Misfit) && !OF_ROWS.includes(own));
  if (outage && written + stale === 0) rests.set(flow, { outage, untilMs: restUntil(startMs, nowMs) });
}

/** A rest also ends when the drain has got everything through. */
export async function reasonToRest(
  flow: CompiledFlow,
  objects: ObjectStore,
  nowMs: number,
): Promise<Outage | undefined> {
  const rest = rests.get(flow);
  if (!rest) return undefined;
  const prefix = setAsidePrefix('parked', flow.definition.project, flow.definition.flow.name);
  if (nowMs < rest.untilMs && (await firstKey(objects, prefix).catch(() => undefined))) return rest.outage;
  rests.delete(flow);
  return undefined;
}
