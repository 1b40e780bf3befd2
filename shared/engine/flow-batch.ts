import type { Caution } from '../core/changes/cautions.ts';
import type { Schema } from '../core/changes/change.ts';
import { type Previous, type Update, updatesAmong } from '../core/changes/moved-keys.ts';
import type { Order } from '../core/changes/order.ts';
import { omitsUnchanged } from '../core/changes/partial-rows.ts';
import { at, getOrCreate, groupBy, kept } from '../core/collections.ts';
import { Outage, Postponed, RowError } from '../core/errors.ts';
import type { KafkaRecord } from '../core/record.ts';
import { type Origin, type Row, type SourcePosition, sourcesOf } from '../core/row.ts';
import type { Value } from '../core/values/types.ts';
import { type DecodedMessage, ERASED_ROW } from '../formats/decoded.ts';
import type { Failure, SetAsideKind, SetAsideRecord } from '../storage/set-aside.ts';
import { IDS_WENT_BACKWARDS } from './cautions.ts';
import { type Counts, type Outcome, zeroCounts } from './counts.ts';
import { unified } from './unify.ts';

/** One record as a Flow receives it. Flows with the same source settings share its content. */
export interface Delivery {
  readonly record: KafkaRecord;
  readonly content: DecodedMessage | RowError | 'tombstone';
  /** The positions of the only rows that are meant, as in a redrive or a Job's range. */
  readonly only?: readonly number[];
  /** Each row's position in its first message, if this one was made of some of that one's rows. */
  readonly firstPositions?: readonly number[];
  /** The epoch that its ids were made with, if its format makes them. */
  readonly epoch?: number;
  /** The fingerprints of the schemas that it was read with. */
  readonly schemas?: KafkaRecord['schemas'];
  /** What has become of all its rows, if that was settled before any step. */
  readonly outcome?: 'written' | 'filtered' | 'skipped';
}

export function hasRows<Own extends Delivery>(
  delivery: Own,
): delivery is Own & { readonly content: DecodedMessage } {
  return delivery.content !== 'tombstone' && !(delivery.content instanceof RowError);
}

interface SourceRow {
  readonly message: DecodedMessage;
  readonly record: KafkaRecord;
  readonly values: readonly Value[];
  readonly previous: Previous | undefined;
}

export function isPostponed({ content, outcome }: Delivery): boolean {
  return content instanceof Postponed && !outcome;
}

/** The record as it is to be stored. */
export function asStored({ record, epoch, schemas }: Delivery): KafkaRecord {
  const dated = epoch === undefined || record.epoch !== undefined ? record : { ...record, epoch };
  return schemas && !record.schemas ? { ...dated, schemas } : dated;
}

/** A source row that became several rows has the outcome that comes last here. */
const PRECEDENCE: readonly Outcome[] = ['filtered', 'skipped', 'stale', 'written', 'deadLettered', 'parked'];
const RANKS = Object.fromEntries(PRECEDENCE.map((outcome, rank) => [outcome, rank])) as Record<
  Outcome,
  number
>;
const UNDECIDED = -1;
const NO_SUCH_ROW = new RowError(
  'NO_LONGER_READ',
  "The source's schema no longer makes this row of the message. Change it back, or discard it.",
);

/** One Flow's share of a batch: its source rows, numbered in order of arrival, and each one's outcome. */
export class FlowBatch {
  readonly cautions = new Set<Caution>();
  #rowsBySchema = new Map<Schema, Row[]>();
  #hasEarlierRows = false;
  #hasOrder = false;
  #hasSnapshotRows = false;
  #count = 0;
  readonly #deliveries: Delivery[];
  /** For each source row, its position in its message. */
  readonly #positions: Uint32Array;
  readonly #outcomes: Int8Array;
  readonly #failures = new Map<number, RowError | Outage>();

  constructor(deliveries: readonly Delivery[]) {
    const size = deliveries.reduce((sum, delivery) => sum + rowCountOf(delivery), 0);
    this.#deliveries = new Array(size);
    this.#positions = new Uint32Array(size);
    this.#outcomes = new Int8Array(size).fill(UNDECIDED);
    for (const delivery of deliveries) {
      const { content, outcome } = delivery;
      if (outcome)
        for (let row = 0; row < rowCountOf(delivery); row++) this.decide(this.#add(delivery, row), outcome);
      else if (content === 'tombstone') this.decide(this.#add(delivery, 0), 'skipped');
      else if (content instanceof Postponed) this.fail(this.#add(delivery, 0), content.outage);
      else if (content instanceof RowError) this.fail(this.#add(delivery, 0), content);
      else this.#addRows(delivery, content);
    }
    this.#rowsBySchema = unified(this.#rowsBySchema);
  }

  /** The readable rows that have not reached the sink or failed, by the schema of their messages. */
  openRows(): [schema: Schema, rows: readonly Row[]][] {
    const isOpen = ({ origin }: Row): boolean => (this.#outcomes[origin as number] as number) < RANKS.stale;
    return [...this.#rowsBySchema].flatMap(([schema, rows]) => {
      const open = kept(rows, isOpen);
      return open.length > 0 ? [[schema, open]] : [];
    });
  }

  deliveryOf(source: number): Delivery {
    return at(this.#deliveries, source);
  }

  /** Its place among the rows of its delivery. */
  rowOf(source: number): number {
    return at(this.#positions, source);
  }

  /** For a row that could be read. */
  sourceRow(source: number): SourceRow {
    const [{ content, record }, position] = [this.deliveryOf(source), at(this.#positions, source)];
    const message = content as DecodedMessage;
    return {
      message,
      record,
      values: at(message.rows, position) as Value[],
      previous: message.previous?.[position],
    };
  }

  orderOf(source: number): Order | undefined {
    return (this.deliveryOf(source).content as DecodedMessage).order;
  }

  /** Whether any of its rows is in a format of changes. */
  get hasOrder(): boolean {
    return this.#hasOrder;
  }

  get hasSnapshotRows(): boolean {
    return this.#hasSnapshotRows;
  }

  readonly caution = (caution: Caution): void => void this.cautions.add(caution);

  /** For a row whose failure is kept elsewhere, and that therefore has no letter. */
  readonly countAsFailed = (origin: Origin): void => this.decide(origin, 'deadLettered');

  /** The updates among these source rows that may have changed one of the columns, unless they have failed. */
  updatesAmong(rows: readonly Row[], schema: Schema, columns: readonly string[]): Update[] {
    const previousOf = (source: number): Previous | undefined =>
      this.#hasEarlierRows
        ? (this.deliveryOf(source).content as DecodedMessage).previous?.[at(this.#positions, source)]
        : undefined;
    return updatesAmong(rows, schema, columns, previousOf).filter(
      ({ row, earlier }) => !this.hasFailed(row.origin) && !this.hasFailed(earlier.origin),
    );
  }

  /** Whether any of its updates holds its own earlier values. */
  get hasEarlierRows(): boolean {
    return this.#hasEarlierRows;
  }

  /** Whether any of its records waits for its schema. */
  get hasPostponed(): boolean {
    return this.#deliveries.some(isPostponed);
  }

  /** Whether any of its rows has to be written in its turn. */
  get hasPartialRows(): boolean {
    return [...this.#rowsBySchema.keys()].some(omitsUnchanged);
  }

  readonly positionOf = (source: number): SourcePosition => {
    const [{ record, content, firstPositions }, row] = [this.deliveryOf(source), at(this.#positions, source)];
    if (firstPositions) return { record, row: at(firstPositions, row), isLastRow: false };
    return {
      record,
      row,
      isLastRow: typeof content === 'object' && 'rows' in content && row === content.rows.length - 1,
    };
  };

  /** The distinct reasons for which rows are parked. */
  outages(): Outage[] {
    return [...new Set(this.#failures.values())].filter((failure) => failure instanceof Outage);
  }

  parkOpenRows(outage: Outage): this {
    for (const [, rows] of this.openRows()) for (const { origin } of rows) this.fail(origin, outage);
    return this;
  }

  decide(origin: Origin, outcome: Outcome): void {
    const rank = RANKS[outcome];
    if (typeof origin !== 'number') for (const source of origin) this.decide(source, outcome);
    else if (rank > (this.#outcomes[origin] as number)) this.#outcomes[origin] = rank;
  }

  fail(origin: Origin, error: RowError | Outage): void {
    const isOutage = error instanceof Outage;
    this.decide(origin, isOutage ? 'parked' : 'deadLettered');
    for (const source of sourcesOf(origin)) {
      const earlier = this.#failures.get(source);
      if (!earlier || (isOutage && earlier instanceof RowError)) this.#failures.set(source, error);
    }
  }

  hasFailed(origin: Origin): boolean {
    return this.#failures.size > 0 && sourcesOf(origin).some((source) => this.#failures.has(source));
  }

  withoutFailed<Item extends { readonly origin: Origin }>(items: readonly Item[]): readonly Item[] {
    return this.#failures.size === 0 ? items : items.filter(({ origin }) => !this.hasFailed(origin));
  }

  /** Each source row's, as far as it has one yet. */
  outcomes(): { readonly outcome: Outcome | undefined; readonly failure: RowError | Outage | undefined }[] {
    return Array.from(this.#outcomes, (rank, source) => ({
      outcome: PRECEDENCE[rank],
      failure: this.#failures.get(source),
    }));
  }

  /** @throws if a row has no outcome, because then the batch must not be acknowledged. */
  counts(): Counts {
    if (this.#outcomes.includes(UNDECIDED)) throw new RangeError('A row has no outcome.');
    const counts = { ...zeroCounts(), read: this.#outcomes.length };
    const tally = new Uint32Array(PRECEDENCE.length);
    for (let source = 0; source < this.#count; source++)
      (tally[this.#outcomes[source] as number] as number)++;
    for (const outcome of PRECEDENCE) counts[outcome] = at(tally, RANKS[outcome]);
    return counts;
  }

  /** The records whose rows are parked, or are dead letters, in order of arrival, with the reasons. */
  toSetAside(kind: SetAsideKind): SetAsideRecord[] {
    const outcome = kind === 'parked' ? kind : 'deadLettered';
    const sources = [...this.#failures.keys()]
      .filter((source) => PRECEDENCE[at(this.#outcomes, source)] === outcome)
      .sort((left, right) => left - right);
    return [...groupBy(sources, (source) => at(this.#deliveries, source))].map(([delivery, failed]) => ({
      // A row that waits for a new epoch has to take the one that its source has by then.
      record: failed.some((source) => this.#failures.get(source) === IDS_WENT_BACKWARDS)
        ? { ...asStored(delivery), epoch: undefined }
        : asStored(delivery),
      failures: this.#describe(delivery, failed),
    }));
  }

  #describe(delivery: Delivery, sources: readonly number[]): Failure[] {
    const errorOf = (source: number): RowError | Outage => this.#failures.get(source) as RowError | Outage;
    return [...groupBy(sources, (source) => errorOf(source).message + errorOf(source).detail).values()].map(
      (alike) => {
        const error = errorOf(at(alike, 0));
        return {
          rows:
            delivery.content instanceof RowError
              ? undefined
              : alike.map((source) => at(this.#positions, source)),
          code: error.code,
          reason: error.message,
          detail: error.detail,
        };
      },
    );
  }

  #addRows(delivery: Delivery, message: DecodedMessage): void {
    if (message.cautions) for (const caution of message.cautions) this.caution(caution);
    this.#hasOrder ||= message.order !== undefined;
    this.#hasSnapshotRows ||= message.order?.snapshot !== undefined;
    this.#hasEarlierRows ||= message.previous?.some(Boolean) ?? false;
    const rows = getOrCreate(this.#rowsBySchema, message.columns, (): Row[] => []);
    for (let index = 0, count = rowCountOf(delivery); index < count; index++) {
      const position = delivery.only?.[index] ?? index;
      // A row that was set aside may be gone, if the source's schema has changed since.
      const values = message.rows[position] ?? NO_SUCH_ROW;
      const origin = this.#add(delivery, position);
      if (values === ERASED_ROW) this.decide(origin, 'skipped');
      else if (values instanceof RowError) this.fail(origin, values);
      else rows.push({ values, origin });
    }
    if (rows.length === 0) this.#rowsBySchema.delete(message.columns);
  }

  #add(delivery: Delivery, position: number): number {
    this.#deliveries[this.#count] = delivery;
    this.#positions[this.#count] = position;
    return this.#count++;
  }
}

/** A record without readable rows counts as one. */
function rowCountOf({ content, only }: Delivery): number {
  return content === 'tombstone' || content instanceof RowError ? 1 : (only ?? content.rows).length;
}
