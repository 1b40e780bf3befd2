import { DEADLINE, Misfit, Outage, Overload } from '../../core/errors.ts';
import { flowNames } from '../../spec/flow.ts';
import { areSameKeys } from '../../spec/view.ts';
import type { FlowPorts, SinkOptions } from '../flow-ports.ts';
import { targetOf, useSink } from '../write/use-sink.ts';
import { adopt, hasSameSink } from './adopt.ts';
import { Courier } from './delivery.ts';
import { resultOf } from './generation.ts';
import { storedRows } from './head.ts';
import { acceptHistory } from './history.ts';
import { unpacked } from './operators/encoding.ts';
import { PAGE_ROWS } from './operators/tables.ts';
import { Publisher } from './publication.ts';
import { advance } from './rebuild.ts';
import type { Session } from './session.ts';
import { type ViewNote, writeNote } from './standing.ts';
import type { ViewState } from './state.ts';
import { survey } from './survey.ts';
import { conclude, meetDeadlines } from './timekeeping.ts';

/** A view's work apart from taking its inputs' rows. */

/** A view this small is rebuilt by the batch that calls for it. */
const QUICK_ROWS = 20_000;
/** A cutover leaves off this long before its deadline. It begins only with more than twice as long. */
const CUTOVER_MARGIN_MS = 10_000;

/** Longer than any one task of a Job, each of which renews it. */
const HOLD_MS = 1_200_000;

export const EDIT_PENDING = new Outage(
  'EDIT_PENDING',
  "The view's state follows other settings than these. These rows land when its last edit has taken effect, which takes a minute unless its status names a failure.",
);

const KEYS_CHANGED = new Misfit(
  'INVALID_FLOW',
  "The sink's keys have changed, and its table has rows under the old ones. Give the sink a new table, or drop that one.",
);

export class Upkeep {
  readonly #state: ViewState;
  readonly #ports: FlowPorts;
  readonly #options: SinkOptions;
  readonly #courier: Courier;

  constructor(state: ViewState, ports: FlowPorts, options: SinkOptions = {}) {
    this.#state = state;
    this.#ports = ports;
    this.#options = options;
    this.#courier = new Courier(state, ports, options);
  }

  /** Only for the view as it is now published, or an old batch could take an edit back. @throws Outage */
  async adopt(): Promise<void> {
    await this.#requireKeysFree();
    await this.#write(({ transaction, head }) => adopt(transaction, head, this.#state.spec));
  }

  /**
   * Builds, meets deadlines and delivers until all is done, or until its time is up. `hasAllInput` says that none of the
   * view's rows are on their way, so that it may send alerts and freeze windows. @throws Outage
   */
  async catchUp(hasAllInput = false): Promise<ViewNote | undefined> {
    try {
      await this.#rebuild();
      await this.#courier.deliverChanges();
      // The delivery may have found the table gone.
      await this.#rebuild();
      if (hasAllInput) await this.#conclude();
      await this.#courier.deliverChanges();
    } catch (error) {
      await this.#note().catch(() => {});
      if (error !== DEADLINE) throw error;
    }
    return this.#note();
  }

  /** After a batch, which should not wait for a long rebuild. @throws Outage if the sink lacks what the batch has changed. */
  async afterBatch(): Promise<void> {
    await this.#courier
      .deliverChanges()
      .catch((error: unknown) => this.#note().then(() => Promise.reject(error)));
    const note = await this.#note();
    if (!note?.isDue || !note.standing.rebuild || note.standing.inputRows > QUICK_ROWS) return;
    await this.catchUp().catch(async (error: unknown) => {
      if (!(await this.#state.read(this.#ports, async ({ head }) => head.serving && !head.cutover)))
        throw error;
      await this.#courier.deliverChanges();
    });
  }

  /** Nothing is built while a Job writes the inputs, so that the sink never shows half of a history. */
  async hold(run: string): Promise<void> {
    await this.#write(async ({ head, nowMs }) => Object.assign(head.holds, { [run]: nowMs + HOLD_MS }));
    await this.#note();
  }

  /** `filled` are the names of the inputs whose history is now whole. */
  async release(run: string, filled: readonly string[], mustRebuild: boolean): Promise<void> {
    await this.#write(async (session) => {
      const { head, nowMs } = session;
      head.holds = Object.fromEntries(
        Object.entries(head.holds).filter(([own, untilMs]) => own !== run && untilMs > nowMs),
      );
      head.round += Number(mustRebuild);
      for (const { name, id } of this.#state.spec.inputs)
        if (head.inputs[id] && filled.includes(name)) await acceptHistory(session, head.inputs[id]);
    });
    await this.#note();
  }

  #rebuild(): Promise<void> {
    return this.#inPages(async (session, pageRows) => {
      const isQuick = storedRows(session.head) <= QUICK_ROWS;
      const effort = { pageRows, hasTime: () => this.#hasTime(), mayCutOver: isQuick || this.#hasTime(2) };
      return (
        (isQuick || this.#hasTime()) && ((await meetDeadlines(session, pageRows)) || advance(session, effort))
      );
    });
  }

  /** Alerts are sent as they are fired, so that a long sweep does not hold them up. */
  async #conclude(): Promise<void> {
    const { retainMs, alertAfterMs } = this.#state.spec;
    if (retainMs === undefined && alertAfterMs === undefined) return;
    await this.#courier.sendAlerts();
    await this.#inPages(
      async (session, pageRows) => this.#hasTime() && conclude(session, pageRows),
      () => this.#courier.sendAlerts(),
    );
  }

  /** Has each piece done in a transaction of its own. One that is too much is tried again with fewer rows. */
  async #inPages(
    work: (session: Session, pageRows: number) => Promise<boolean>,
    afterEach?: () => Promise<void>,
  ): Promise<void> {
    for (let [pageRows, hasWork] = [PAGE_ROWS, true]; hasWork; ) {
      try {
        hasWork = await this.#write(async (session) => this.#isOwn(session) && work(session, pageRows));
        pageRows = Math.min(pageRows * 2, PAGE_ROWS);
      } catch (error) {
        if (!(error instanceof Overload) || error === DEADLINE || pageRows === 1) throw error;
        pageRows = Math.ceil(pageRows / 8);
      }
      if (hasWork) await afterEach?.();
    }
  }

  #hasTime(margins = 1): boolean {
    const { clock, deadlineMs = Number.POSITIVE_INFINITY } = this.#ports;
    return clock.now() < deadlineMs - margins * CUTOVER_MARGIN_MS;
  }

  /** Rows under the old keys could be neither overwritten nor deleted. */
  async #requireKeysFree(): Promise<void> {
    const { view, spec } = this.#state;
    const sample = await this.#state.read(
      this.#ports,
      async ({ head: { wanted, serving, version }, transaction }) => {
        if (
          !serving ||
          spec.alertAfterMs !== undefined ||
          wanted.sink !== spec.sink ||
          areSameKeys(wanted.query.keys, spec.query.keys)
        )
          return undefined;
        const rows = (await resultOf(transaction, serving).scan('', 100)).map(({ key, payload }) => ({
          key: key as string,
          values: unpacked(payload),
          isLive: true,
        }));
        return { ...serving.result, generation: serving.prefix, version, rows };
      },
    );
    if (!sample || sample.rows.length === 0) return;
    const target = targetOf(view, this.#ports, {});
    const isTaken = await useSink(view, this.#ports, {}, (sink) =>
      new Publisher(sample, sink, target).mayBeStored(),
    ).catch((error: unknown) => {
      // A table that has been made again may lack the old keys' columns.
      if (!(error instanceof Misfit)) throw error;
    });
    if (isTaken) throw KEYS_CHANGED;
  }

  /** A writer with an earlier revision has the settings of another sink. */
  #isOwn({ head }: Session): boolean {
    return hasSameSink(head.wanted, this.#state.spec);
  }

  /** A note of work that is due must not be lost. Any other is only for the status. */
  async #note(): Promise<ViewNote | undefined> {
    const { view, name } = this.#state;
    const [version, note] =
      (await this.#state.read(
        this.#ports,
        async (session) => [session.head.version, await survey(session, name, view.definition)] as const,
      )) ?? [];
    if (version && note && this.#ports.table)
      await writeNote(this.#ports.table, flowNames(view.definition), version, note).catch((error: unknown) =>
        note.isDue || note.standing.dueAt ? Promise.reject(error) : undefined,
      );
    return note;
  }

  #write<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    return this.#state.write(this.#ports, this.#options, work);
  }
}
