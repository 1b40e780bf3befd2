import { orRowError } from '../../../core/errors.ts';
import { pick } from '../../../core/row.ts';
import type { Value } from '../../../core/values/types.ts';
import type { Values } from '../../../sql/expression.ts';
import type { Deadline } from '../../../sql/plan/plan.ts';
import type { StateRow, StateTable } from '../../../stores/view-state.ts';
import { packed, spread, unpacked } from './encoding.ts';
import { type Delta, Operator, type Workspace } from './operator.ts';
import { exchange } from './tables.ts';
import { timeAt, timer, timersUpTo } from './timers.ts';

/** An answer that would turn only after this long is taken for one that never does. */
const FARTHEST_MS = 200 * 365 * 86_400_000;
const FIRST_GUESS_MS = 1024;

/** Compares each row with the clock. It stores those whose answer has yet to turn, and takes them again when it does. */
export class Waiting extends Operator {
  readonly #plan: Deadline;
  readonly #needed: readonly number[];
  readonly #rows: StateTable = this.table('rows', { ranks: 1 });

  constructor(workspace: Workspace, name: string, plan: Deadline) {
    super(workspace, name);
    this.#plan = plan;
    this.#needed = workspace.view.needs(plan.input);
  }

  /** Takes the rows that are due, and says how many they were. */
  async wake(limit: number): Promise<number> {
    const { clock } = this.workspace;
    if ((clock.due[this.name]?.[0] ?? Number.POSITIVE_INFINITY) > clock.nowMs) return 0;
    const rows = await timersUpTo(this.#rows, clock.nowMs, limit);
    // A time that no row has, as after someone has emptied the table, would otherwise be due for ever.
    if (rows.length === 0) await this.#noteDue();
    const { length } = this.#plan.columns;
    await this.push(
      new Map(rows.map(({ id, payload }) => [id, spread(unpacked(payload), this.#needed, length)])),
      'left',
    );
    return rows.length;
  }

  protected async take(delta: Delta): Promise<void> {
    const { slot, columns } = this.#plan;
    const waiting = new Map<string, StateRow | undefined>();
    await this.each(delta, ([id, row]) => {
      if (!row) this.forgive(id);
      const [answer, dueMs] = (row && this.attempt(id, row, columns, this.#forecast)) ?? [];
      // The time is in the payload too, since only a changed payload is written.
      waiting.set(
        id,
        row && dueMs !== undefined ? timer(dueMs, packed([...pick(row, this.#needed), dueMs])) : undefined,
      );
      this.changed.set(id, answer === undefined ? undefined : row?.with(slot, answer));
    });
    if ((await exchange(this.#rows, waiting)).length > 0) await this.#noteDue();
  }

  async #noteDue(): Promise<void> {
    const firstMs = await timeAt(this.#rows, 'first');
    this.workspace.clock.due[this.name] =
      firstMs === undefined ? undefined : [firstMs, (await timeAt(this.#rows, 'last')) as number];
  }

  /** The answer now, and the first millisecond at which it is another. A search finds that for any form of the comparison. */
  readonly #forecast = (row: Values): [answer: Value, dueMs?: number] => {
    const { clock, view } = this.workspace;
    const answerIn = (ms: number): Value => {
      view.execution.nowMs = clock.nowMs + ms;
      return this.#plan.condition.evaluate(row);
    };
    const answer = answerIn(0);
    // A difference may overflow long after it has passed its bound.
    const hasTurned = (ms: number): boolean => orRowError(() => answerIn(ms)) !== answer;
    if (!hasTurned(FARTHEST_MS)) return [answer];
    let bound = FIRST_GUESS_MS;
    while (bound < FARTHEST_MS && !hasTurned(bound)) bound *= 32;
    let [before, after] = [0, Math.min(bound, FARTHEST_MS)];
    while (after - before > 1) {
      const middle = Math.floor((before + after) / 2);
      if (hasTurned(middle)) after = middle;
      else before = middle;
    }
    return [answer, clock.nowMs + after];
  };
}
