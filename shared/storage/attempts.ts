import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { Outage } from '../core/errors.ts';
import type { ItemKey, ItemTable } from './item-table.ts';

/** Work that ends its process, by running out of memory or time, leaves no error. A note made beforehand outlives it. */

export const ENDS_PROCESS = new Outage(
  'ENDS_PROCESS',
  "The function ended while this Flow was working on these rows, as when it runs out of memory or time. Look at the Flow's steps, or give the function more memory.",
);

const MAX_WAIT_MS = 1000;
const THIS_PROCESS = randomUUID();

/**
 * The note on one line of work, such as a partition. `scope` is a Stream's name, or the recovery function's.
 * It never rejects, since the work is worth doing without a note too.
 */
export class AttemptNote<Body extends object> {
  readonly #table: ItemTable;
  readonly #key: ItemKey;

  constructor(table: ItemTable, scope: string, subject: string) {
    this.#table = table;
    this.#key = { partition: `attempts#${scope}`, sort: subject };
  }

  /** What another process began and has not ended. */
  async unfinished(): Promise<Body | undefined> {
    const { process, work } = (await this.#briefly(() => this.#table.getFields(this.#key))) ?? {};
    return work && process !== THIS_PROCESS ? JSON.parse(String(work)) : undefined;
  }

  begin(work: Body): Promise<void> {
    return this.#briefly(() =>
      this.#table.putFields(this.#key, { process: THIS_PROCESS, work: JSON.stringify(work) }),
    );
  }

  end(): Promise<void> {
    return this.#briefly(() => this.#table.putFields(this.#key, {}));
  }

  async #briefly<Answer>(request: () => Promise<Answer>): Promise<Answer | undefined> {
    try {
      return await Promise.race([request(), setTimeout(MAX_WAIT_MS, undefined, { ref: false })]);
    } catch {
      return undefined;
    }
  }
}
