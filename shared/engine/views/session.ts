import type { Caution } from '../../core/changes/cautions.ts';
import { kept } from '../../core/collections.ts';
import { ConfigurationError, type Misfit } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { contentId } from '../../storage/stored-format.ts';
import type { Sink, SinkTarget } from '../../stores/sink.ts';
import type { StateTable, StateTransaction } from '../../stores/view-state.ts';
import { noteAnswer } from './alerts.ts';
import { isFrozen, needsDroppedRows } from './freezing.ts';
import { Generation, type Surroundings } from './generation.ts';
import type { Head, StoredGeneration, StoredInput } from './head.ts';
import type { Faults } from './operators/faults.ts';
import type { Delta } from './operators/operator.ts';
import { addEntry } from './outbox.ts';
import type { Plans, ViewPlan } from './plans.ts';
import { noteRefusals, type Publication, Publisher, type Refusals } from './publication.ts';

export interface SessionContext extends Surroundings {
  readonly plans: Plans;
  readonly target: SinkTarget;
  /** The sink is in the state's database. */
  readonly isSinkNear: boolean;
}

export interface Delivered {
  readonly refusals: Refusals;
  /** The sink had to create its table, which therefore lacks the view's other rows. */
  readonly hasLostRows: boolean;
}

/** A view's state, for the length of one transaction. Its head is changed in place, and stored at the end. */
export class Session {
  readonly head: Head;
  readonly transaction: StateTransaction;
  readonly #context: SessionContext;
  #isBringingNews = false;

  constructor(head: Head, context: SessionContext) {
    this.head = head;
    this.transaction = context.transaction;
    this.#context = context;
  }

  get nowMs(): number {
    return Number(this.transaction.nowMicros / 1000n);
  }

  /** The time for SQL, which never goes back. */
  get clockMs(): number {
    return Math.max(this.#context.clockMs, this.head.serving?.clock?.nowMs ?? 0);
  }

  /** The same without regard to what it has seen. A new generation starts from this. */
  get givenClockMs(): number {
    return this.#context.clockMs;
  }

  get time(): TimeSettings {
    return this.#context.time;
  }

  rowsOf({ table }: Pick<StoredInput, 'table'>): StateTable {
    return this.transaction.table({ name: table });
  }

  nextVersion(): string {
    const [next, { nowMicros }] = [BigInt(this.head.version) + 1n, this.transaction];
    this.head.version = String(next > nowMicros ? next : nowMicros);
    return this.head.version;
  }

  /** The plan that the view is to have, or why it can have none. */
  async wanted(): Promise<(ViewPlan & { readonly fingerprint: string }) | Misfit> {
    const plan = await this.#context.plans.wanted(this.head);
    if (plan instanceof Error) return plan;
    return (
      needsDroppedRows(this.head, plan) ?? {
        ...plan,
        fingerprint: contentId(JSON.stringify([this.head.wanted.query, plan.signature, this.head.round])),
      }
    );
  }

  /** Undefined if this release would not make the plan that its tables were filled by. It then stands still until it is replaced. */
  async planOf(stored: StoredGeneration): Promise<ViewPlan | undefined> {
    const plan = await this.#context.plans.of(stored.query, stored.tables).catch((error: unknown) => {
      if (!(error instanceof ConfigurationError)) throw error;
    });
    if (plan?.signature === stored.signature) return plan;
    stored.fingerprint = '';
    return undefined;
  }

  async open(stored: StoredGeneration): Promise<Generation | undefined> {
    const plan = await this.planOf(stored);
    if (!plan) return undefined;
    const generation: Generation = new Generation(
      stored,
      plan,
      this.#context,
      stored === this.head.serving ? (rows) => this.publish(stored, { rows }, generation.faults) : undefined,
    );
    return generation;
  }

  /** Takes an input's changed rows through both generations. Gives the ids that have become error rows. */
  async push({ table }: StoredInput, rows: Delta): Promise<ReadonlySet<string>> {
    const [{ serving, building }, wanted] = [this.head, await this.wanted()];
    const isCurrent = ({ fingerprint }: StoredGeneration): boolean =>
      wanted instanceof Error || wanted.fingerprint === fingerprint;
    if (building) await (await this.open(building))?.push(table, rows);
    const generation = serving && (await this.open(serving));
    await generation?.push(
      table,
      serving && isCurrent(serving) ? rows : generation.withoutUnreadable(table, rows),
    );
    return generation?.faults.failed ?? new Set();
  }

  /** For parked rows that a Job has stored meanwhile. Taking them out and in again shows which alerts they bear on. */
  async pushAsNews(input: StoredInput, rows: Delta): Promise<void> {
    this.#isBringingNews = true;
    await this.push(input, new Map([...rows.keys()].map((id) => [id, undefined])));
    this.#isBringingNews = false;
    await this.push(input, rows);
  }

  /** A frozen row stays in the sink as it is. With `isCutover`, the rows are a page of all that a generation has. */
  async publish(
    stored: StoredGeneration,
    {
      isCutover,
      ...content
    }: Pick<Publication, 'rows' | 'edge'> & { readonly version?: string; readonly isCutover?: boolean },
    faults: Faults,
  ): Promise<void> {
    const [{ head }, { prefix, result }] = [this, stored];
    const rows = kept(content.rows, ({ values }) => !isFrozen(head, stored, values));
    if (head.wanted.alertAfterMs !== undefined) {
      noteRefusals({ ...result, rows }, new Map(), faults);
      return noteAnswer(this, stored, rows, ({ isUpdate }) => {
        if (this.#isBringingNews) return 'news';
        return head.cutover?.isQuiet && (isCutover || isUpdate) ? 'old' : undefined;
      });
    }
    if (rows.length === 0 && !content.edge) return;
    const publication = {
      ...result,
      generation: prefix,
      ...content,
      rows,
      version: content.version ?? this.nextVersion(),
    };
    const sink = this.nearSink;
    if (!sink) return addEntry(this.transaction, ++this.head.counter, publication);
    this.noteDelivery(publication, await deliver(publication, this.#context.target, sink), faults);
  }

  /** Opens the sink within this transaction, if it is in the state's database. */
  get nearSink(): StateTransaction['sink'] {
    return this.#context.isSinkNear ? this.transaction.sink : undefined;
  }

  noteDelivery(publication: Publication, { refusals, hasLostRows }: Delivered, faults: Faults): void {
    noteRefusals(publication, refusals, faults);
    if (!hasLostRows) return;
    this.head.round++;
    // No rebuild brings a frozen row back.
    if (this.head.expiry?.droppedBeforeMs !== undefined) this.#context.target.caution?.('LACKS_EARLIER_ROWS');
  }
}

/** @throws Outage */
export async function deliver(
  publication: Publication,
  given: SinkTarget,
  open: (target: SinkTarget) => Sink,
): Promise<Delivered> {
  let hasLostRows = false;
  const caution = (own: Caution): void => {
    if (own === 'LACKS_EARLIER_ROWS') hasLostRows = publication.edge !== 'first';
    else given.caution?.(own);
  };
  const target = { ...given, caution };
  return { refusals: await new Publisher(publication, open(target), target).write(), hasLostRows };
}
