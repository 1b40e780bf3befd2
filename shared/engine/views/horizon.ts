import { orRowError, RowError } from '../../core/errors.ts';
import { datetimeOfWallMs, wallMs } from '../../core/values/calendar.ts';
import type { StoredRow } from '../../stores/view-state.ts';
import { eventTimesOf } from './freezing.ts';
import type { Expiry, StoredInput } from './head.ts';
import { type InputRow, inputRowOf, isLive, ROW_PLACES, rowReader } from './input-rows.ts';
import type { Session } from './session.ts';

const FIX =
  'A redrive cannot land it, so discard it. To correct such a window, make a new view, which replays the backup.';

const UNKNOWN_DELETE = new RowError(
  'TOO_LATE',
  `The delete is of a row that the view does not have, and does not say that row's time. It may be of a window that "retain" has frozen. ${FIX}`,
);

/** Keeps changes that are too late out of one input that drops rows. */
export class Horizon {
  readonly #expiry: Expiry;
  readonly #read: (row: InputRow) => string | null;
  readonly #nowMs: number;

  private constructor(expiry: Expiry, read: (row: InputRow) => string | null, nowMs: number) {
    this.#expiry = expiry;
    this.#read = read;
    this.#nowMs = nowMs;
  }

  /** Undefined if the input is kept whole. */
  static async of(session: Session, { table }: Pick<StoredInput, 'table'>): Promise<Horizon | undefined> {
    const { head, time } = session;
    const plan = head.serving?.age && (await session.planOf(head.serving));
    const [own, position = 0] = (plan && eventTimesOf(plan).get(table)) ?? [];
    if (!own) return undefined;
    const readRow = rowReader(own, [position], time);
    const read = (row: InputRow): string | null => {
      const values = orRowError(() => readRow(row));
      return values instanceof RowError ? null : (values[position] as string | null);
    };
    head.expiry ??= { newestMs: 0, columns: {} };
    return new Horizon(
      head.expiry,
      read,
      wallMs(time.timeZone.datetimeAtMicros(BigInt(session.clockMs) * 1000n)),
    );
  }

  /** A deleted row has its event time for a key, or else the time of its delete stands in. */
  timeOf(stored: StoredRow): string | null {
    const row = inputRowOf(stored);
    return isLive(row) ? this.#read(row) : (stored.key ?? row[ROW_PLACES.time] ?? null);
  }

  /** Gives the row's event time, or why it is too late. A Job's rows pass, since nothing frozen is ever written again. */
  admit(
    row: InputRow,
    before: StoredRow | undefined,
    isKept: boolean,
    isBackfill = false,
  ): string | null | RowError {
    const { horizonMs, droppedBeforeMs } = this.#expiry;
    const [own, earlier] = [
      // A producer may fill the columns of a delete with zeros.
      isKept || !before ? this.#read(row) : null,
      before && isLive(inputRowOf(before)) ? this.timeOf(before) : null,
    ];
    if (own !== null && wallMs(own) <= this.#nowMs)
      this.#expiry.newestMs = Math.max(this.#expiry.newestMs, wallMs(own));
    if (isBackfill || horizonMs === undefined) return earlier ?? own;
    if (!isKept && !before && own === null && droppedBeforeMs !== undefined) return UNKNOWN_DELETE;
    if ([own, earlier].every((time) => time === null || wallMs(time) >= horizonMs)) return earlier ?? own;
    return new RowError(
      'TOO_LATE',
      `The row's time is in a window that "retain" has frozen, so the answer does not have this change. ${FIX}`,
      `Rows are taken from ${datetimeOfWallMs(horizonMs)} on.`,
    );
  }
}
