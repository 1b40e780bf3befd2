import type { Change, Shape } from '../../core/changes/change.ts';
import { at } from '../../core/collections.ts';
import type { Outage, RowError } from '../../core/errors.ts';
import { encodeEach } from '../row-errors.ts';
import type { SinkBatch, WriteResult } from '../sink.ts';
import type { Field } from './dialect.ts';

export interface EncodedRow {
  readonly change: Change;
  readonly cells: readonly (string | null)[];
}

interface RefusedRow<Fault> {
  readonly change: Change;
  readonly error: Fault;
}

const MAX_RETRY_ROUNDS = 5;

/** Writes many rows at once inside a transaction, and finds those that the store refuses. */
export abstract class RowWriter<Fault> {
  protected readonly stale = new Set<Change>();
  protected readonly fields: readonly Field[];
  readonly #failed = new Map<Change, RowError | Outage>();

  constructor(fields: readonly Field[]) {
    this.fields = fields;
  }

  /** Writes all the changes that can be encoded, or none of them and gives the fault that one of them caused. */
  protected abstract write(changes: readonly Change[]): Promise<Fault | undefined>;
  protected abstract dependsOnNeighbours(error: Fault): boolean;
  protected abstract failure(error: Fault, change: Change, shape: Shape): Promise<RowError | Outage>;

  async run({ changes, shape }: Pick<SinkBatch, 'changes' | 'shape'>): Promise<WriteResult> {
    const refusals = await this.#retryAfterNeighbours(await this.#writeOrSplit(changes));
    for (const { change, error } of refusals)
      this.#failed.set(change, await this.failure(error, change, shape));
    return { stale: this.stale, failed: this.#failed };
  }

  /** A change for which `encode` throws a RowError has failed, and is left out. */
  protected encodeWith<Encoded>(changes: readonly Change[], encode: (change: Change) => Encoded): Encoded[] {
    const { encoded, failed } = encodeEach(changes, encode);
    for (const [change, error] of failed) this.#failed.set(change, error);
    return encoded;
  }

  protected encodeAsText(changes: readonly Change[]): EncodedRow[] {
    return this.encodeWith(changes, (change) => ({
      change,
      cells: this.fields.map((field) => field.text(change)),
    }));
  }

  /** A store does not say which row it refused, so a refused statement is halved until one is left. */
  async #writeOrSplit(changes: readonly Change[]): Promise<RefusedRow<Fault>[]> {
    const error = await this.write(changes);
    if (!error) return [];
    if (changes.length === 1) return [{ change: at(changes, 0), error }];
    const half = changes.length >> 1;
    const refusals = await this.#writeOrSplit(changes.slice(0, half));
    return refusals.concat(await this.#writeOrSplit(changes.slice(half)));
  }

  /** Rows are written in order of key, but they were valid in order of version. */
  async #retryAfterNeighbours(
    refusals: readonly RefusedRow<Fault>[],
    round = 1,
  ): Promise<readonly RefusedRow<Fault>[]> {
    const remaining: RefusedRow<Fault>[] = [];
    const inVersionOrder = refusals.toSorted((left, right) =>
      Number(left.change.version - right.change.version),
    );
    for (const { change, error } of inVersionOrder) {
      const again = this.dependsOnNeighbours(error) ? await this.write([change]) : error;
      if (again) remaining.push({ change, error: again });
    }
    const isSettled = remaining.length === refusals.length || round === MAX_RETRY_ROUNDS;
    return isSettled ? remaining : this.#retryAfterNeighbours(remaining, round + 1);
  }
}
