import type { Change, Shape } from '../../core/changes/change.ts';
import { keyShape } from '../../core/changes/key-shape.ts';
import { at } from '../../core/collections.ts';
import { Outage, type RowError } from '../../core/errors.ts';
import { encodeEach } from '../row-errors.ts';
import {
  type CheckedBatch,
  type CompareOptions,
  type Comparison,
  type Listing,
  type Sink,
  type SinkBatch,
  type SinkCheck,
  uncompared,
  type WriteResult,
} from '../sink.ts';

/** `overtaken`: another writer changed the row between the store's read and its write, so it is to be tried again. */
export type Verdict = 'written' | 'stale' | 'overtaken' | RowError | Outage;

/**
 * A store's part in keeping changes of one shape, each under its key. Answers are in the order of the entries.
 * Any method may throw an Outage, for all of them.
 */
export interface KeyedTable<Entry> {
  /** @throws RowError if the store cannot hold the change. */
  encode(change: Change, index: number): Entry;
  /** Each write has to compare versions in one atomic step. `round` counts from 1. */
  write(entries: readonly Entry[], round: number): Promise<Verdict[]>;
  /** A RowError stands for a stored row that no write could replace. */
  compare(entries: readonly Entry[], options: CompareOptions): Promise<(Comparison | RowError)[]>;
  /** @throws Misfit if the table is not ready. Gives the statement by which a write would create it, if it would. */
  check?(): Promise<string | undefined>;
  /** Undefined if the table cannot be scanned. Its shape has only the keys and the system columns. */
  readonly scanning?: {
    placeOf(entry: Entry): string;
    list(after: string | undefined): Promise<Listing | undefined>;
  };
  /** Really removes the rows. */
  remove?(entries: readonly Entry[]): Promise<void>;
}

/** What a table is opened for. Only one that is `written` may be created or altered. */
export interface TableUse {
  readonly checked?: CheckedBatch;
  readonly written?: SinkBatch;
}

export type OpenTable<Entry> = (
  shape: Shape,
  use: TableUse,
) => KeyedTable<Entry> | Promise<KeyedTable<Entry>>;

/** A round is lost only to a writer that got through, so few are ever needed. */
const MAX_ROUNDS = 12;
export const CONTENDED: Outage = new Outage(
  'CONTENDED',
  'Other writers kept changing the row. It will be tried again.',
);

/** The sink of a store without transactions, in which each row succeeds or fails by itself. */
export class KeyedSink<Entry> implements Sink {
  readonly #open: OpenTable<Entry>;

  constructor(open: OpenTable<Entry>) {
    this.#open = open;
  }

  async write(batch: SinkBatch): Promise<WriteResult> {
    const table = await this.#open(batch.shape, { written: batch });
    const { encoded, failed } = encodeEach(batch.changes, (change, index) => ({
      change,
      entry: table.encode(change, index),
    }));
    const stale = new Set<Change>();
    let pending = encoded;
    for (let round = 1; round <= MAX_ROUNDS && pending.length > 0; round++) {
      const verdicts = await table.write(
        pending.map(({ entry }) => entry),
        round,
      );
      pending = pending.filter(({ change }, index) => {
        const verdict = at(verdicts, index);
        if (verdict === 'stale') stale.add(change);
        if (verdict instanceof Error) failed.set(change, verdict);
        return verdict === 'overtaken';
      });
    }
    for (const { change } of pending) failed.set(change, CONTENDED);
    return { stale, failed };
  }

  async compare(
    shape: Shape,
    changes: readonly Change[],
    options: CompareOptions = {},
  ): Promise<Comparison[]> {
    const table = await this.#open(shape, {});
    const { encoded, failed } = encodeEach(changes, (change, index) => table.encode(change, index));
    const answers = await table.compare(encoded, options);
    let next = 0;
    return changes.map((change) => {
      const answer = failed.get(change) ?? at(answers, next++);
      if (answer instanceof Error) return uncompared(answer);
      if (answer.kind !== 'stored' || !options.withPlace) return answer;
      return { ...answer, place: table.scanning?.placeOf(at(encoded, next - 1)) };
    });
  }

  async list(keys: readonly string[], after: string | undefined): Promise<Listing | undefined> {
    return (
      await this.#open(keyShape(keys.map((name) => ({ name, type: { kind: 'string' } }))), {})
    ).scanning?.list(after);
  }

  async erase(shape: Shape, changes: readonly Change[], isDryRun: boolean): Promise<number | undefined> {
    const table = await this.#open(shape, {});
    if (!table.remove) return undefined;
    const { encoded } = encodeEach(changes, (change, index) => table.encode(change, index));
    const answers = await table.compare(encoded, {});
    const stored = encoded.filter((_, index) => (answers[index] as Comparison).kind === 'stored');
    if (!isDryRun && stored.length > 0) await table.remove(stored);
    return stored.length;
  }

  async check(batch: CheckedBatch): Promise<SinkCheck> {
    const table = await this.#open(batch.shape, { checked: batch });
    const { failed } = encodeEach(batch.changes, (change, index) => table.encode(change, index));
    return { failed, creation: await table.check?.() };
  }
}
