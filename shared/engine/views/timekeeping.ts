import { alertDueMs, areAlertsDue, takeDueAlerts } from './alerts.ts';
import { deadlineOf, earliest } from './generation.ts';
import { addEntry } from './outbox.ts';
import { isSettled } from './rebuild.ts';
import type { Session } from './session.ts';
import { sweep, sweepDueMs } from './sweep.ts';

/** The work that the clock brings a view. Each function does a piece of it, and says whether there was any. */

/** In epoch milliseconds. */
export async function nextDueMs(session: Session): Promise<number | undefined> {
  const { head } = session;
  const final = (await isSettled(session)) ? [alertDueMs(head), await sweepDueMs(session)] : [];
  return earliest([deadlineOf(head.serving), ...final]);
}

export async function meetDeadlines(session: Session, pageRows: number): Promise<boolean> {
  const { serving, building, wanted } = session.head;
  for (const stored of [serving, building]) {
    const isDue =
      stored?.clock &&
      (deadlineOf(stored) ?? Number.POSITIVE_INFINITY) <= Math.max(session.givenClockMs, stored.clock.nowMs);
    const generation = isDue && (await session.open(stored));
    if (!generation) continue;
    await generation.passTime(wanted.alertAfterMs ?? 0, pageRows);
    return true;
  }
  return false;
}

/** What cannot be taken back, and so waits until the view has all the rows that it knows of. */
export async function conclude(session: Session, pageRows: number): Promise<boolean> {
  if (await meetDeadlines(session, pageRows)) return true;
  return (await isSettled(session)) && ((await fireAlerts(session)) || sweep(session, pageRows));
}

async function fireAlerts(session: Session): Promise<boolean> {
  const [{ head, transaction }, { serving }] = [session, session.head];
  const generation = serving && areAlertsDue(session) && (await session.open(serving));
  if (!generation) return false;
  const rows = await takeDueAlerts(session, serving, generation.result);
  await addEntry(transaction, ++head.counter, {
    ...serving.result,
    generation: serving.prefix,
    version: session.nextVersion(),
    rows,
  });
  return true;
}
