import { at } from '../../core/collections.ts';
import { contentId } from '../../storage/stored-format.ts';
import type {
  RowChange,
  StateRow,
  StateTransaction,
  StoredRow,
  TableLayout,
} from '../../stores/view-state.ts';
import { earliestInputMs } from './freezing.ts';
import type { AlertState, Head, StoredGeneration } from './head.ts';
import type { Result, SinkRow } from './operators/result.ts';
import { exchange } from './operators/tables.ts';
import { timeAt, timer, timersUpTo } from './operators/timers.ts';

/** What has come of each key of an alert's answer. It outlives generations, so that no rebuild sends a key again. */

export const ALERTS: TableLayout = { name: 'alerts', ranks: 1 };

/** A crash can have this many sent again. */
const ALERTS_AT_ONCE = 200;

/** An `old` key came into the answer by an edit or a backfill. The time is that by which `retain` forgets it. */
type Mark = readonly [state: 'waiting' | 'sent' | 'old' | 'refused', earliestInputMs?: number | null];

interface AlertPlace {
  readonly head: Head;
  readonly transaction: StateTransaction;
  readonly clockMs: number;
}

function markIn({ payload }: StateRow): Mark {
  return JSON.parse(payload);
}

function marked(...mark: Mark): StateRow {
  return { payload: JSON.stringify(mark) };
}

/** Two generations with one basis differ only in their columns' types. */
export function basisOf({ wanted: { query, inputs, alertAfterMs }, round }: Head): string {
  return contentId(
    JSON.stringify([
      query,
      inputs.map(({ id, columns }) => [id, columns]),
      alertAfterMs === undefined,
      round,
    ]),
  );
}

/** A key's wait begins when it comes into the answer, and ends if it leaves. `news` takes back that it was old. */
export async function noteAnswer(
  { head, transaction, clockMs }: AlertPlace,
  generation: StoredGeneration,
  rows: readonly SinkRow[],
  ageOf: (row: SinkRow) => 'old' | 'news' | undefined,
): Promise<void> {
  const table = transaction.table(ALERTS);
  const [stored, sinceMs] = [await table.get(rows.map(({ key }) => key)), generation.clock?.nowMs ?? clockMs];
  const changes = rows.flatMap((row): RowChange | [] => {
    const [id, before] = [row.key, stored.get(row.key)];
    const [[state], age] = [before ? markIn(before) : [], ageOf(row)];
    if (
      state === 'sent' ||
      (state === 'old' && age !== 'news') ||
      (row.isLive ? state === 'waiting' : !state)
    )
      return [];
    if (!row.isLive) return { id, before, after: undefined };
    const after =
      !state && age === 'old'
        ? marked('old', earliestInputMs(generation, row.values))
        : timer(sinceMs, marked('waiting').payload);
    return { id, before, after };
  });
  await table.put(changes);
  if (changes.length > 0) (head.alerts as AlertState).oldestMs = await timeAt(table, 'first');
}

export function alertDueMs({ alerts, wanted }: Head): number | undefined {
  return alerts?.oldestMs === undefined || wanted.alertAfterMs === undefined
    ? undefined
    : alerts.oldestMs + wanted.alertAfterMs;
}

export function areAlertsDue({ head, clockMs }: AlertPlace): boolean {
  return (alertDueMs(head) ?? Number.POSITIVE_INFINITY) <= clockMs;
}

/** Marks some of the keys that have waited long enough as sent, and gives their rows as they are now. */
export async function takeDueAlerts(
  { head, transaction, clockMs }: AlertPlace,
  serving: StoredGeneration,
  result: Result,
): Promise<SinkRow[]> {
  const table = transaction.table(ALERTS);
  const due = await timersUpTo(table, clockMs - (head.wanted.alertAfterMs ?? 0), ALERTS_AT_ONCE);
  const rows = await result.rowsFor(due.map(({ id }) => ({ key: id, payload: '[]' })));
  await table.put(
    due.map((before, index) => {
      const { isLive, values } = at(rows, index);
      return {
        id: before.id,
        before,
        after: isLive ? marked('sent', earliestInputMs(serving, values)) : undefined,
      };
    }),
  );
  (head.alerts as AlertState).oldestMs = await timeAt(table, 'first');
  return rows.filter(({ isLive }) => isLive);
}

/** Such a key waits again when its row next changes, or when the view is rebuilt. */
export async function noteRefused(transaction: StateTransaction, keys: readonly string[]): Promise<void> {
  await exchange(transaction.table(ALERTS), new Map(keys.map((key) => [key, marked('refused')])));
}

/** No change can reach a frozen row, so nothing can bring its key back. */
export function forgetAlerts(
  transaction: StateTransaction,
  page: readonly StoredRow[],
  lineMs: number,
): Promise<void> {
  const old = page.filter((row) => (markIn(row)[1] ?? lineMs) < lineMs);
  return transaction.table(ALERTS).put(old.map((before) => ({ id: before.id, before, after: undefined })));
}
