import { at } from '../../core/collections.ts';
import { datetimeOfWallMs, wallMs } from '../../core/values/calendar.ts';
import type { StoredRow } from '../../stores/view-state.ts';
import { ALERTS, forgetAlerts } from './alerts.ts';
import { eventTimesOf, reachMs } from './freezing.ts';
import type { Head, StoredGeneration, StoredInput } from './head.ts';
import { Horizon } from './horizon.ts';
import type { ViewPlan } from './plans.ts';
import type { Session } from './session.ts';

/** Moves the horizon of `retain`, and drops the rows behind it. They leave the operators as any deleted row does. */

/** A sweep reads all of an input, so it waits until there is this share of the retention to drop. */
const LEAST_SHARE = 1 / 4;

/** The horizon follows the events and not the clock, so that a Stream which has fallen behind loses none. */
function nextHorizonMs({ expiry, wanted }: Head, { retention }: ViewPlan): number | undefined {
  if (!expiry?.newestMs || !retention || wanted.retainMs === undefined) return undefined;
  const lineMs = Math.max(expiry.newestMs - wanted.retainMs, 0);
  return Math.max(
    retention.lastEnd ? wallMs(retention.lastEnd(datetimeOfWallMs(lineMs))) : lineMs,
    expiry.horizonMs ?? 0,
  );
}

function isWorthSweeping({ expiry, wanted }: Head, lineMs: number): boolean {
  return (
    lineMs > (expiry?.droppedBeforeMs ?? Number.NEGATIVE_INFINITY) + (wanted.retainMs ?? 0) * LEAST_SHARE
  );
}

/** When every row that the view has now will have met its deadlines, and have been sent. */
function settledMs({ head: { serving, wanted }, clockMs }: Session): number {
  const lasts = Object.values(serving?.clock?.due ?? {}).map((times) => times?.[1] ?? 0);
  return Math.max(clockMs, ...lasts) + (wanted.alertAfterMs ?? 0);
}

/** A window that lacks an error row must stay open until that row is corrected. Half of a sweep can make such rows itself. */
async function sweptPlan(session: Session): Promise<ViewPlan | undefined> {
  const { serving, expiry } = session.head;
  const isUnderWay = expiry?.sweep !== undefined && expiry.sweep.lineMs === expiry.droppedBeforeMs;
  return serving?.age && (isUnderWay || Object.keys(serving.faults).length === 0)
    ? session.planOf(serving)
    : undefined;
}

export async function sweepDueMs(session: Session): Promise<number | undefined> {
  const [{ head }, plan] = [session, await sweptPlan(session)];
  const horizonMs = plan && nextHorizonMs(head, plan);
  if (!plan || horizonMs === undefined) return undefined;
  const { dueMs } = head.expiry?.sweep ?? {};
  // A sweep is looked at again when the row that it waited for has gone.
  if (dueMs !== undefined) return dueMs > settledMs(session) ? session.clockMs : dueMs;
  return isWorthSweeping(head, horizonMs - reachMs(plan, head.wanted.query)) ? session.clockMs : undefined;
}

/** Does the next piece of the work, and says whether there was any. */
export async function sweep(session: Session, pageRows: number): Promise<boolean> {
  const [{ head, clockMs }, plan] = [session, await sweptPlan(session)];
  const [{ expiry, wanted }, horizonMs] = [head, plan && nextHorizonMs(head, plan)];
  if (!plan || !expiry || horizonMs === undefined) return false;
  expiry.horizonMs = horizonMs;
  const [lineMs, times] = [horizonMs - reachMs(plan, wanted.query), eventTimesOf(plan)];
  const unread = [...times.keys(), ...(head.alerts ? [ALERTS.name] : [])];
  if (isWorthSweeping(head, lineMs))
    expiry.sweep ??= { lineMs, dueMs: settledMs(session), unread, afterId: '' };
  const own = expiry.sweep;
  if (own) own.dueMs = Math.min(own.dueMs, settledMs(session));
  if (!own || own.dueMs > clockMs) return false;

  expiry.droppedBeforeMs = own.lineMs;
  for (const [stored, [{ columns }, position]] of times) expiry.columns[stored] = at(columns, position).name;
  const table = at(own.unread, 0);
  const page = await session.rowsOf({ table }).scan(own.afterId, pageRows);
  await (table === ALERTS.name
    ? forgetAlerts(session.transaction, page, own.lineMs)
    : dropOld(session, table, page, own.lineMs));
  if (page.length === pageRows) own.afterId = at(page, pageRows - 1).id;
  else Object.assign(own, { unread: own.unread.slice(1), afterId: '' });
  if (own.unread.length === 0) expiry.sweep = undefined;
  return true;
}

async function dropOld(
  session: Session,
  table: string,
  page: readonly StoredRow[],
  lineMs: number,
): Promise<void> {
  const { inputs, serving } = session.head;
  const input = Object.values(inputs).find((own) => own.table === table) as StoredInput;
  const horizon = (await Horizon.of(session, input)) as Horizon;
  const old = page.filter((row) => {
    const time = horizon.timeOf(row);
    return time !== null && wallMs(time) < lineMs;
  });
  const generation = await session.open(serving as StoredGeneration);
  const ids =
    (await generation?.spare(
      table,
      old.map(({ id }) => id),
      datetimeOfWallMs(lineMs),
    )) ?? [];
  const rows = [...(await session.rowsOf(input).get(ids)).values()];
  await session.rowsOf(input).put(rows.map((before) => ({ id: before.id, before, after: undefined })));
  input.rows -= rows.length;
  await generation?.push(table, new Map(rows.map(({ id }) => [id, undefined])));
}
