import type { Caution } from '../../core/changes/cautions.ts';
import { asOutage, DEADLINE, Outage, RowError } from '../../core/errors.ts';
import { requireInstance } from '../../spec/instance.ts';
import type { Sink, SinkTarget } from '../../stores/sink.ts';
import type { FlowPorts, SinkOptions } from '../flow-ports.ts';
import { targetOf } from '../write/use-sink.ts';
import { hasSameSink } from './adopt.ts';
import { noteRefused } from './alerts.ts';
import { faultsOf } from './generation.ts';
import { type Entry, oldestEntries, removeEntry, replaceEntry } from './outbox.ts';
import { noteRefusals, Publisher } from './publication.ts';
import { deliver, type Session } from './session.ts';
import type { ViewState } from './state.ts';

const ENTRIES_AT_ONCE = 4;

/** Takes the outbox's entries to the sink, in order. */
export class Courier {
  readonly #state: ViewState;
  readonly #ports: FlowPorts;
  readonly #options: SinkOptions;
  readonly #target: SinkTarget;

  constructor(state: ViewState, ports: FlowPorts, options: SinkOptions) {
    this.#state = state;
    this.#ports = ports;
    this.#options = options;
    this.#target = targetOf(state.view, ports, { caution: options.caution });
  }

  /** No lock is held while the sink works. Two writers may deliver one entry, which is harmless. @throws Outage */
  async deliverChanges(): Promise<void> {
    if (this.#target.mode === 'append') return;
    for (let lastId: number | undefined; ; ) {
      const entries = await this.#state.read(this.#ports, async (session) => {
        // Other writers deliver what they add from now on.
        lastId ??= session.head.counter;
        return this.#entries(session, ENTRIES_AT_ONCE);
      });
      const due = entries?.filter(({ id }) => Number(id) <= (lastId ?? 0)) ?? [];
      for (const entry of due) await this.#deliver(entry);
      if (due.length < ENTRIES_AT_ONCE) return;
    }
  }

  /** Under the lock, so that no two writers send one. Those that arrive are noted even if others do not. @throws Outage */
  async sendAlerts(): Promise<void> {
    for (let isDone = this.#target.mode !== 'append'; !isDone; ) {
      this.#requireTime();
      const outcome = await this.#state.write(this.#ports, this.#options, async (session) => {
        const [entry] = await this.#entries(session, 1);
        return entry ? this.#send(session, entry) : 'none';
      });
      if (outcome instanceof Error) throw outcome;
      isDone = outcome === 'none';
    }
  }

  async #deliver(entry: Entry): Promise<void> {
    this.#requireTime();
    const delivered = await this.#withFarSink((open) => deliver(entry, this.#target, open));
    await this.#state.write(this.#ports, this.#options, async (session) => {
      const [{ transaction }, { serving }] = [session, session.head];
      if (!(await removeEntry(transaction, entry)) || serving?.prefix !== entry.generation) return;
      const faults = faultsOf(transaction, serving);
      session.noteDelivery(entry, delivered, faults);
      await faults.store();
    });
  }

  async #send(
    { transaction, head: { serving }, nearSink }: Session,
    entry: Entry,
  ): Promise<Outage | undefined> {
    // A new table is not meant to have earlier alerts.
    const caution = (own: Caution): void =>
      own === 'LACKS_EARLIER_ROWS' ? undefined : this.#target.caution?.(own);
    const target = { ...this.#target, caution };
    const append = (open: (target: SinkTarget) => Sink): ReturnType<Publisher['append']> =>
      new Publisher(entry, open(target), target).append();
    // Thrown from here, a far sink's outage would be taken for one of the state's database.
    const failures = await (nearSink ? append(nearSink) : this.#withFarSink(append).catch(asOutage));
    if (failures instanceof Outage) return failures;
    const refusals = new Map(
      [...failures].filter((own): own is [string, RowError] => own[1] instanceof RowError),
    );
    const outage = [...failures.values()].find((failure) => failure instanceof Outage);
    // A row keeps its place in the entry, by which a SQL sink knows it.
    const rows = entry.rows.map((row) => ({ ...row, isLive: failures.get(row.key) instanceof Outage }));
    await (outage ? replaceEntry(transaction, { ...entry, rows }) : removeEntry(transaction, entry));
    await noteRefused(transaction, [...refusals.keys()]);
    const faults = serving && faultsOf(transaction, serving);
    if (faults) noteRefusals({ ...entry, rows: entry.rows.filter(({ isLive }) => isLive) }, refusals, faults);
    await faults?.store();
    return outage;
  }

  /** A writer with an earlier revision has the settings of another sink. */
  async #entries({ head, transaction }: Session, limit: number): Promise<Entry[]> {
    return hasSameSink(head.wanted, this.#state.spec) ? oldestEntries(transaction, limit) : [];
  }

  #withFarSink<Result>(work: (open: (target: SinkTarget) => Sink) => Promise<Result>): Promise<Result> {
    const { namespace } = this.#target;
    const instance = requireInstance(this.#state.view.definition.instances, namespace);
    return this.#ports.connections.use(instance, namespace.database, (store) =>
      work((target) => store.sink(target)),
    );
  }

  #requireTime(): void {
    if (this.#ports.clock.now() >= (this.#ports.deadlineMs ?? Number.POSITIVE_INFINITY)) throw DEADLINE;
  }
}
