import type { Change } from '../../core/changes/change.ts';
import { isStale } from '../../core/changes/newest.ts';
import { RowError } from '../../core/errors.ts';
import type { SinkBatch } from '../../stores/sink.ts';
import type { RowChange, StoredRow } from '../../stores/view-state.ts';
import type { SinkOptions } from '../flow-ports.ts';
import type { StoredInput } from './head.ts';
import { Horizon } from './horizon.ts';
import {
  type Identified,
  type InputRow,
  inputRowOf,
  isLive,
  payloadOf,
  ROW_PLACES,
  rowMaker,
  versionIn,
} from './input-rows.ts';
import type { Delta } from './operators/operator.ts';
import type { Session } from './session.ts';

export interface Verdict {
  readonly stale: Change[];
  /** Those behind the horizon of `retain`. */
  readonly late: Map<Change, RowError>;
  /** What the others do to the input's table, and to its rows. */
  readonly changes: RowChange[];
  readonly rows: Delta;
  /** For a retry: the live rows that are stored in the very version of a stale change. */
  readonly repeated: Delta;
}

/** A change is stored only over an older one. A deleted key keeps its version, or a late change would revive it. */
export async function guard(
  session: Session,
  input: StoredInput,
  { shape, keepsLater }: SinkBatch,
  identified: readonly Identified[],
  { repair = false, isBackfill, retryOf }: SinkOptions,
): Promise<Verdict> {
  const verdict: Verdict = { stale: [], late: new Map(), changes: [], rows: new Map(), repeated: new Map() };
  const stored = await session.rowsOf(input).get(identified.map(({ id }) => id));
  const [rowOf, horizon] = [rowMaker(input, shape), await Horizon.of(session, input)];
  for (const own of identified) {
    const [{ id, change }, before] = [own, stored.get(own.id)];
    const row = rowOf(own, before);
    if (
      before &&
      ((keepsLater && isLater(before, row)) || isStale(versionIn(before), change.version, repair))
    ) {
      verdict.stale.push(change);
      const same = retryOf && versionIn(before) === change.version && inputRowOf(before);
      if (same && isLive(same)) verdict.repeated.set(id, same);
      continue;
    }
    // A delete's own values may say when its row was.
    const time = horizon?.admit(rowOf({ ...own, isLive: true }, before), before, own.isLive, isBackfill);
    if (time instanceof RowError) verdict.late.set(change, time);
    else {
      verdict.changes.push({ id, before, after: { key: own.isLive ? null : time, payload: payloadOf(row) } });
      verdict.rows.set(id, own.isLive ? row : undefined);
    }
  }
  return verdict;
}

function isLater(stored: StoredRow, row: InputRow): boolean {
  return (inputRowOf(stored)[ROW_PLACES.time] ?? '') > (row[ROW_PLACES.time] ?? '~');
}
