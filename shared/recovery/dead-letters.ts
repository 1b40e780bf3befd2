import { ConfigurationError } from '../errors.ts';
import type { CompiledFlow } from '../pipeline/compiled-flow.ts';
import type { FlowReport, PipelinePorts } from '../pipeline/run-batch.ts';
import {
  type HeldBatch,
  type HeldRecord,
  readHeldBatch,
  rowCount,
  shelfPrefix,
  writeHeldBatch,
} from '../storage/held-rows.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import { contentId } from '../storage/stored-format.ts';
import { retryHeld } from './retry.ts';

/** The failed rows of one record. Its id stays the same while other letters come and go. */
export interface DeadLetter extends HeldRecord {
  readonly id: string;
  readonly storedAt: string;
}

export interface Page {
  readonly letters: readonly DeadLetter[];
  /** Pass it as `after` for the next page. Absent on the last. */
  readonly next?: string;
}

/** The letters of one object that an action is meant for, and the rest of that object. */
interface Selection {
  readonly key: string;
  readonly batch: HeldBatch;
  readonly entries: readonly HeldRecord[];
  readonly kept: readonly HeldRecord[];
}

const ID = /^(\d+-[\da-f]+)\.[\d-]+[\da-f]*$/;

/** One Flow's dead letters. Everything here holds one object in memory at a time. */
export class DeadLetters {
  readonly #objects: ObjectStore;
  readonly #prefix: string;

  constructor(objects: ObjectStore, project: string, flow: string) {
    this.#objects = objects;
    this.#prefix = shelfPrefix('dead-letters', project, flow);
  }

  async list({ after = '', limit = 50 }: { after?: string; limit?: number } = {}): Promise<Page> {
    const letters: DeadLetter[] = [];
    for await (const [key, batch] of this.#batches(after && this.#keyOf(after).replace(/\.json$/, ''))) {
      const own = batch.entries.map((entry) => ({
        ...entry,
        id: this.#idOf(key, entry),
        storedAt: batch.storedAt,
      }));
      for (const letter of own.sort((left, right) => (left.id < right.id ? -1 : 1))) {
        if (letter.id <= after) continue;
        if (letters.length === limit) return { letters, next: letters.at(-1)?.id };
        letters.push(letter);
      }
    }
    return { letters };
  }

  async get(id: string): Promise<DeadLetter> {
    const { batch, entries } = await this.#select(id);
    return { ...(entries[0] as HeldRecord), id, storedAt: batch.storedAt };
  }

  /** Runs only the failed rows through the Flow as it now is. Those that fail again stay, with the new reason. */
  async *redrive(
    flow: CompiledFlow,
    ids: readonly string[] | 'all',
    ports: PipelinePorts,
  ): AsyncIterable<FlowReport> {
    for await (const { key, entries, kept } of this.#selections(ids)) {
      const { outages: _outages, ...report } = await retryHeld(
        flow,
        { shelf: 'dead-letters', key, entries, kept },
        ports,
      );
      yield report;
    }
  }

  /** Resolves to the number of rows that are gone for good. */
  async discard(ids: readonly string[] | 'all'): Promise<number> {
    let rows = 0;
    for await (const { key, batch, entries, kept } of this.#selections(ids)) {
      if (kept.length === 0) await this.#objects.delete(key);
      else await writeHeldBatch(this.#objects, key, { ...batch, entries: kept });
      rows += rowCount(entries.flatMap(({ failures }) => failures));
    }
    return rows;
  }

  async *#selections(ids: readonly string[] | 'all'): AsyncIterable<Selection> {
    if (ids === 'all') {
      for await (const [key, batch] of this.#batches(''))
        yield { key, batch, entries: batch.entries, kept: [] };
      return;
    }
    // All of them are checked first, so that a wrong id stops the action before it begins.
    for (const id of ids) await this.#select(id);
    for (const id of new Set(ids)) yield await this.#select(id);
  }

  async #select(id: string): Promise<Selection> {
    const key = this.#keyOf(id);
    const batch = await readHeldBatch(this.#objects, key);
    const entries = batch?.entries.filter((entry) => this.#idOf(key, entry) === id) ?? [];
    if (!batch || entries.length === 0)
      throw new ConfigurationError(`There is no dead letter ${id}. List them to see their ids.`);
    return { key, batch, entries, kept: batch.entries.filter((entry) => !entries.includes(entry)) };
  }

  async *#batches(startAfter: string): AsyncIterable<[key: string, batch: HeldBatch]> {
    for await (const { key } of this.#objects.list(this.#prefix, startAfter || undefined)) {
      const batch = await readHeldBatch(this.#objects, key);
      if (batch) yield [key, batch];
    }
  }

  #idOf(key: string, { record: { cluster, topic, partition, offset } }: HeldRecord): string {
    const name = key.slice(this.#prefix.length, -'.json'.length);
    return `${name}.${String(offset).padStart(12, '0')}-${contentId(`${cluster} ${topic} ${partition}`).slice(0, 6)}`;
  }

  #keyOf(id: string): string {
    const name = ID.exec(id)?.[1];
    if (!name)
      throw new ConfigurationError(`"${id}" is not the id of a dead letter. List them to see their ids.`);
    return `${this.#prefix}${name}.json`;
  }
}
