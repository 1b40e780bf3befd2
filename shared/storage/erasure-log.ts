import { randomBytes } from 'node:crypto';
import { namespaceOf, tableAddress } from '../core/namespace.ts';
import type { Source } from '../spec/source.ts';
import type { ItemKey, ItemTable } from './item-table.ts';
import type { ObjectStore } from './object-store.ts';
import { parseStored, storedJson } from './stored-format.ts';
import { TABLE_STATE_ROOT } from './table-state.ts';

/** Who erased rows of which table, and when. Of their keys it has only digests. It never changes. */
export interface Erasure {
  readonly number: number;
  readonly by: string;
  /** ISO 8601. */
  readonly at: string;
  readonly source: Source;
  readonly columns: readonly string[];
  readonly keyCount: number;
  /** All of a project's erasures share it, so that a row costs one digest however many there are. */
  readonly salt: string;
  readonly digests: readonly string[];
}

const FORMAT = 1;
const PARALLEL_READS = 16;

/** A project's erasures, numbered from 1. So one request for the next number tells whether there is a new one. */
export class ErasureLog {
  readonly #objects: ObjectStore;
  readonly #prefix: string;
  #known: readonly Erasure[] = [];

  constructor(objects: ObjectStore, project: string) {
    this.#objects = objects;
    this.#prefix = `${TABLE_STATE_ROOT}${project}/erasures/`;
  }

  /** The same list for as long as there is no new one. */
  async all(): Promise<readonly Erasure[]> {
    let known = this.#known;
    for (let count = 1; ; count = Math.min(count * 4, PARALLEL_READS)) {
      const numbers = Array.from({ length: count }, (_, index) => known.length + index + 1);
      const next = await Promise.all(numbers.map((number) => this.#read<Erasure>(this.#keyOf(number))));
      const end = next.indexOf(undefined);
      if (end !== 0) known = [...known, ...((end < 0 ? next : next.slice(0, end)) as Erasure[])];
      if (end >= 0) break;
    }
    this.#known = known;
    return known;
  }

  /** `describe` is given the project's salt. */
  async add(describe: (salt: string) => Omit<Erasure, 'number' | 'salt'>): Promise<Erasure> {
    for (;;) {
      const all = await this.all();
      const salt = all[0]?.salt ?? randomBytes(16).toString('hex');
      const erasure = { ...describe(salt), number: all.length + 1, salt };
      if (await this.#objects.create(this.#keyOf(erasure.number), storedJson(FORMAT, erasure)))
        return erasure;
    }
  }

  /** How far the removal of its rows has come. */
  progress<Progress extends object>(number: number): Promise<Progress | undefined> {
    return this.#read(this.#keyOf(number, '-progress'));
  }

  putProgress(number: number, progress: object): Promise<void> {
    return this.#objects.put(this.#keyOf(number, '-progress'), storedJson(FORMAT, progress));
  }

  async #read<Body>(key: string): Promise<Body | undefined> {
    const bytes = await this.#objects.get(key);
    return bytes && parseStored<Body>(bytes, FORMAT, key);
  }

  #keyOf(number: number, suffix = ''): string {
    return `${this.#prefix}${String(number).padStart(7, '0')}${suffix}.json`;
  }
}

export function isOfTable({ source }: Erasure, namespace: string): boolean {
  return tableAddress(namespaceOf(source.namespace)) === tableAddress(namespaceOf(namespace));
}

/** Before a project's first erasure. Until then, its Streams can start while S3 is down. */
export async function noteErasing(table: ItemTable, project: string): Promise<void> {
  await table.putIfNewer({ ...noteKey(project), version: 1, body: {} });
}

export async function hasBegunErasing(table: ItemTable, project: string): Promise<boolean> {
  return (await table.get(noteKey(project))) !== undefined;
}

function noteKey(project: string): ItemKey {
  return { partition: `erasures#${project}`, sort: 'begun' };
}
