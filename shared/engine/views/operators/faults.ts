import { getOrCreate } from '../../../core/collections.ts';
import type { RowError } from '../../../core/errors.ts';
import type { StateRow, StateTable } from '../../../stores/view-state.ts';
import { exchange } from './tables.ts';

/** A row that is not in the answer, because an expression fails for it or the sink refuses it. */
export interface ErrorRow {
  readonly code: string;
  readonly reason: string;
  readonly detail?: string;
  /** Its values where it failed, as exact text. */
  readonly row: Readonly<Record<string, string | null>>;
}

/** A generation's error rows. Each is kept under a place in the plan and a row's id, until that row passes or goes. */
export class Faults {
  /** The ids of the rows that have failed in this transaction. */
  readonly failed = new Set<string>();
  readonly #table: StateTable;
  readonly #counts: Record<string, number>;
  readonly #pending = new Map<string, Map<string, StateRow | undefined>>();

  /** `counts` says how many each place has, and is kept up to date. */
  constructor(table: StateTable, counts: Record<string, number>) {
    this.#table = table;
    this.#counts = counts;
  }

  raise(place: string, id: string, { code, message, detail }: RowError, row: ErrorRow['row']): void {
    this.failed.add(id);
    this.#at(place).set(`${place} ${id}`, {
      payload: JSON.stringify({ code, reason: message, detail, row }),
    });
  }

  clear(place: string, id: string): void {
    if (this.mayHave(place)) this.#at(place).set(`${place} ${id}`, undefined);
  }

  mayHave(place: string): boolean {
    return this.#counts[place] !== undefined || (this.#pending.size > 0 && this.#pending.has(place));
  }

  async store(): Promise<void> {
    for (const [place, rows] of this.#pending) {
      const changes = await exchange(this.#table, rows);
      const count = changes.reduce(
        (total, { before, after }) => total + Number(!before) - Number(!after),
        this.#counts[place] ?? 0,
      );
      if (count > 0) this.#counts[place] = count;
      else delete this.#counts[place];
    }
    this.#pending.clear();
  }

  #at(place: string): Map<string, StateRow | undefined> {
    return getOrCreate(this.#pending, place, () => new Map<string, StateRow | undefined>());
  }
}
