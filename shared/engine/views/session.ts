import type { Caution } from '../../core/changes/cautions.ts';
import { ConfigurationError, type Misfit } from '../../core/errors.ts';
import { contentId } from '../../storage/stored-format.ts';
import type { Sink, SinkTarget } from '../../stores/sink.ts';
import type { StateTable, StateTransaction } from '../../stores/view-state.ts';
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

  constructor(head: Head, context: SessionContext) {
    this.head = head;
    this.transaction = context.transaction;
    this.#context = context;
  }

  get nowMs(): number {
    return Number(this.transaction.nowMicros / 1000n);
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
    return {
      ...plan,
      fingerprint: contentId(JSON.stringify([this.head.wanted.query, plan.signature, this.head.round])),
    };
  }

  /** Undefined if this release would not make the plan that its tables were filled by. It then stands still until it is replaced. */
  async open(stored: StoredGeneration): Promise<Generation | undefined> {
    const plan = await this.#context.plans.of(stored.query, stored.tables).catch((error: unknown) => {
      if (!(error instanceof ConfigurationError)) throw error;
    });
    if (plan?.signature !== stored.signature) {
      stored.fingerprint = '';
      return undefined;
    }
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

  async publish(
    { prefix, result }: StoredGeneration,
    content: Pick<Publication, 'rows' | 'edge'> & { readonly version?: string },
    faults: Faults,
  ): Promise<void> {
    const publication = {
      ...result,
      generation: prefix,
      ...content,
      version: content.version ?? this.nextVersion(),
    };
    const { sink } = this.transaction;
    if (!sink || !this.#context.isSinkNear)
      return addEntry(this.transaction, ++this.head.counter, publication);
    this.noteDelivery(publication, await deliver(publication, this.#context.target, sink), faults);
  }

  noteDelivery(publication: Publication, { refusals, hasLostRows }: Delivered, faults: Faults): void {
    noteRefusals(publication, refusals, faults);
    if (hasLostRows) this.head.round++;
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
