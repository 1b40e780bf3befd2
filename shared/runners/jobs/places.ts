import { hash } from 'node:crypto';
import pLimit from 'p-limit';
import { groupBy } from '../../core/collections.ts';
import { contentId } from '../../storage/stored-format.ts';
import type { ListedRow } from '../../stores/sink.ts';
import type { Slice } from './run.ts';
import type { RunStore, Stored } from './run-store.ts';

/**
 * The rows that a sweep has listed in one of the sink's tables, and those that the run has since accounted for. Both
 * are sorted into buckets by a hash of their places, so that no worker holds more than a slice of a large table.
 */

export type Listed = Omit<ListedRow, 'place'> & { readonly hash: number };

type ListedTuple = readonly [
  hash: number,
  key: readonly string[],
  version: string | null,
  time: string | null,
];

interface Swept {
  readonly buckets: number;
  readonly rows: number;
}

/** For a table that takes more than one leg to list. */
export const BUCKETS = 32;

const PARALLEL_WRITES = 16;

/** With 48 bits, an extra row among a billion goes unnoticed once in 280,000 runs. */
export function hashOf(place: string): number {
  return Number.parseInt(hash('sha1', place).slice(0, 12), 16);
}

export class Places {
  /** It is there once the whole table has been listed. */
  readonly swept: Stored<Swept>;
  readonly #store: RunStore;
  readonly #prefix: string;

  constructor(store: RunStore, table: string | undefined) {
    this.#store = store;
    this.#prefix = `${store.workPrefix}places/${contentId(table ?? '')}/`;
    this.swept = store.file(`${this.#prefix}swept.json`);
  }

  putListed(name: string, rows: readonly Listed[], buckets: number): Promise<void> {
    const tuples = rows.map(({ hash: own, key, version, time }): ListedTuple => [own, key, version, time]);
    return this.#put(
      'listed',
      name,
      groupBy(tuples, ([own]) => own % buckets),
    );
  }

  async putSeen(name: string, hashes: readonly number[]): Promise<void> {
    const swept = hashes.length > 0 ? await this.swept.get() : undefined;
    if (swept)
      await this.#put(
        'seen',
        name,
        groupBy(hashes, (own) => own % swept.buckets),
      );
  }

  /** For rows that the Flow could not process, which have no place. Their keys are as they were sent. */
  async putFailed(name: string, keys: readonly (readonly string[])[]): Promise<void> {
    if (keys.length > 0)
      await this.#put('failed', name, new Map([[0, keys.map((key) => hashOf(JSON.stringify(key)))]]));
  }

  /** In the order in which they were listed. */
  async unseen({ bucket, slice, slices }: Slice): Promise<Listed[]> {
    const isOwn = (own: number): boolean => Math.floor(own / BUCKETS) % slices === slice;
    const [seen, failed] = [new Set<number>(), new Set<number>()];
    for await (const hashes of this.#read<number>('seen', bucket))
      for (const own of hashes) if (isOwn(own)) seen.add(own);
    for await (const hashes of this.#read<number>('failed', 0)) for (const own of hashes) failed.add(own);
    const unseen = new Map<number, Listed>();
    for await (const tuples of this.#read<ListedTuple>('listed', bucket))
      for (const [own, key, version, time] of tuples)
        if (isOwn(own) && !seen.has(own) && !failed.has(hashOf(JSON.stringify(key))))
          unseen.set(own, { hash: own, key, version, time });
    return [...unseen.values()];
  }

  async #put(kind: string, name: string, byBucket: ReadonlyMap<number, readonly unknown[]>): Promise<void> {
    await pLimit(PARALLEL_WRITES).map(byBucket, ([bucket, items]) =>
      this.#store.file(`${this.#prefix}${kind}/${bucket}/${name}.json`).put({ items }),
    );
  }

  async *#read<Item>(kind: string, bucket: number): AsyncIterable<readonly Item[]> {
    for await (const { key } of this.#store.objects.list(`${this.#prefix}${kind}/${bucket}/`))
      yield (await this.#store.file<{ items: Item[] }>(key).require()).items;
  }
}
