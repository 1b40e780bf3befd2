import { Misfit } from '../../core/errors.ts';
import { datetimeOfWallMs } from '../../core/values/calendar.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import { doubtOf } from './doubts.ts';
import { faultsLayout } from './generation.ts';
import { idOfSpec, storedRows } from './head.ts';
import type { ErrorRow } from './operators/faults.ts';
import { oldestEntries } from './outbox.ts';
import { awaitedInputs, holdersOf } from './rebuild.ts';
import type { Session } from './session.ts';
import type { Standing, ViewNote } from './standing.ts';
import { nextDueMs } from './timekeeping.ts';

/** Reads how a view stands. */
export async function survey(
  session: Session,
  schema: string,
  definition: FlowDefinition,
): Promise<ViewNote> {
  const { head, transaction, nowMs } = session;
  const [{ bytes, oldestSnapshotSeconds }, [oldest], rebuild] = [
    await transaction.size(),
    await oldestEntries(transaction, 1),
    await rebuildOf(session),
  ];
  const errorRows = Object.values(head.serving?.faults ?? {}).reduce((total, count) => total + count, 0);
  const [{ sinceMs, heldMs, share }, dueMs, horizonMs] = [
    head.lock,
    await nextDueMs(session),
    head.expiry?.horizonMs,
  ];
  return {
    spec: idOfSpec(head.wanted),
    isDue:
      oldest !== undefined ||
      head.building !== undefined ||
      (rebuild !== null && !['blocked', 'history'].includes(rebuild.stage)),
    isWaiting: !head.serving && rebuild?.stage === 'blocked',
    standing: {
      schema,
      stateBytes: bytes,
      inputRows: storedRows(head),
      lockShare: share ?? Math.min(heldMs / Math.max(nowMs - sinceMs, LOCK_WINDOW_MS), 1),
      outboxSince: oldest ? new Date(Number(oldest.version) / 1000).toISOString() : null,
      errorRows,
      errorReason: errorRows > 0 ? ((await errorRowsOf(session, '', 1))[0]?.reason ?? null) : null,
      doubt: await doubtOf(session, definition),
      oldestSnapshotSeconds,
      rebuild,
      dueAt: dueMs === undefined ? undefined : new Date(dueMs).toISOString(),
      clockAt: head.serving?.clock && new Date(head.serving.clock.nowMs).toISOString(),
      frozenBefore: horizonMs === undefined ? undefined : datetimeOfWallMs(horizonMs),
    },
  };
}

export const LOCK_WINDOW_MS = 60_000;

export async function errorRowsOf(
  { head: { serving }, transaction }: Session,
  afterId: string,
  limit: number,
): Promise<(ErrorRow & { readonly id: string })[]> {
  const rows = serving ? await transaction.table(faultsLayout(serving)).scan(afterId, limit) : [];
  return rows.map(({ id, payload }) => ({ id, ...JSON.parse(payload) }));
}

async function rebuildOf(session: Session): Promise<Standing['rebuild']> {
  const [{ head }, wanted] = [session, await session.wanted()];
  const [rowsRead, [job], awaited] = [
    head.building?.rowsRead ?? 0,
    holdersOf(head, session.nowMs),
    awaitedInputs(head),
  ];
  const at = (stage: NonNullable<Standing['rebuild']>['stage'], reason: string): Standing['rebuild'] => ({
    stage,
    reason,
    rowsRead,
  });
  if (head.cutover) return at('publishing', 'It is writing its new answer to the sink.');
  if (job)
    return at(
      'backfill',
      `The run ${job} is replaying its history, which reaches the sink when that has ended.`,
    );
  const doubt = Object.values(head.inputs).find((input) => input.doubt)?.doubt;
  if (awaited.length > 0)
    return at(
      'history',
      `${doubt ? `${doubt} ` : ''}It waits for the history of ${awaited.join(' and ')}. Run a Job of the view on a backup that has it, or give the input startEmpty: true.`,
    );
  if (wanted instanceof Misfit) return at('blocked', wanted.message);
  return head.serving?.fingerprint === wanted.fingerprint
    ? null
    : at('building', `It is being rebuilt, and has read ${rowsRead} of about ${storedRows(head)} rows.`);
}
