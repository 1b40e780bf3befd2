import { at } from '../../collections.ts';
import { type Outage, RowError } from '../../errors.ts';
import type { Change, Shape, SinkBatch, WriteResult } from '../sink.ts';
import type { Field } from './layout.ts';

export interface EncodedRow {
  readonly change: Change;
  readonly cells: readonly (string | null)[];
}

interface Refusal<Fault> {
  readonly row: EncodedRow;
  readonly error: Fault;
}

const MAX_RETRY_ROUNDS = 5;

/** Writes many rows at once inside a transaction, and finds those that the store refuses. */
export abstract class RowWriter<Fault> {
  protected readonly stale = new Set<Change>();
  readonly #fields: readonly Field[];
  readonly #failed = new Map<Change, RowError | Outage>();

  constructor(fields: readonly Field[]) {
    this.#fields = fields;
  }

  /** Writes all of the rows, or none of them and gives the fault that one of them caused. */
  protected abstract write(rows: readonly EncodedRow[]): Promise<Fault | undefined>;
  protected abstract dependsOnNeighbours(error: Fault): boolean;
  protected abstract failure(error: Fault, row: EncodedRow, shape: Shape): Promise<RowError | Outage>;

  async run({ changes, shape }: Pick<SinkBatch, 'changes' | 'shape'>): Promise<WriteResult> {
    const rows = this.#encode(changes);
    const refusals = await this.#retryAfterNeighbours(rows.length > 0 ? await this.#writeOrSplit(rows) : []);
    for (const { row, error } of refusals) {
      this.#failed.set(row.change, await this.failure(error, row, shape));
    }
    return { stale: this.stale, failed: this.#failed };
  }

  #encode(changes: readonly Change[]): EncodedRow[] {
    const rows: EncodedRow[] = [];
    for (const change of changes) {
      try {
        rows.push({ change, cells: this.#fields.map((field) => field.text(change)) });
      } catch (error) {
        if (!(error instanceof RowError)) throw error;
        this.#failed.set(change, error);
      }
    }
    return rows;
  }

  /** A store does not say which row it refused, so a refused statement is halved until one is left. */
  async #writeOrSplit(rows: readonly EncodedRow[]): Promise<Refusal<Fault>[]> {
    const error = await this.write(rows);
    if (!error || rows.length === 1) return error ? [{ row: at(rows, 0), error }] : [];
    const half = rows.length >> 1;
    return (await this.#writeOrSplit(rows.slice(0, half))).concat(await this.#writeOrSplit(rows.slice(half)));
  }

  /** Rows are written in order of key, but they were valid in order of version. */
  async #retryAfterNeighbours(
    refusals: readonly Refusal<Fault>[],
    round = 1,
  ): Promise<readonly Refusal<Fault>[]> {
    const remaining: Refusal<Fault>[] = [];
    const inVersionOrder = refusals.toSorted((left, right) =>
      Number(left.row.change.version - right.row.change.version),
    );
    for (const { row, error } of inVersionOrder) {
      const again = this.dependsOnNeighbours(error) ? await this.write([row]) : error;
      if (again) remaining.push({ row, error: again });
    }
    const isSettled = remaining.length === refusals.length || round === MAX_RETRY_ROUNDS;
    return isSettled ? remaining : this.#retryAfterNeighbours(remaining, round + 1);
  }
}
