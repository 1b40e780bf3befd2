import pLimit from 'p-limit';
import { at, groupBy } from '../../core/collections.ts';
import { contentId } from '../../storage/stored-format.ts';
import type { ListedRow } from '../../stores/sink.ts';
import type { Slice } from './run.ts';
import type { RunStore, Stored } from './run-store.ts';

/**
 * The rows that a sweep has listed in one of the sink's tables, and those that the run has since accounted for. Both
 * are sorted into buckets by a hash of their places, so that no worker holds more than a slice of a large table.
 */

export type Listed = Omit<ListedRow, 'place'> & { readonly hash: number };

interface Swept {
  readonly buckets: number;
  readonly rows: number;
}

interface PlaceFile {
  /** Eight bytes each, in Base64. */
  readonly hashes: string;
  /** For listed rows: a line for each, which is parsed only if nothing accounts for it. */
  readonly lines?: string;
}

/** For a table that takes more than one leg to list. */
export const BUCKETS = 32;

const PARALLEL_WRITES = 16;

/**
 * With 53 bits, an extra row among a billion goes unnoticed once in nine million runs. A call into `node:crypto`
 * for each row would take a tenth of an audit's time.
 */
export function hashOf(place: string): number {
  let [low, high] = [0x811c9dc5, 0x2545f491];
  for (let index = 0; index < place.length; index++) {
    low = mixed(low ^ place.charCodeAt(index));
    high = mixed(high + low);
  }
  return (high >>> 11) * 2 ** 32 + (mixed(low ^ high) >>> 0);
}

function mixed(bits: number): number {
  const once = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  return Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
}

/** A leg's rows, packed page by page, since objects that live as long as a leg are costly to collect. */
export class ListedRows {
  readonly byBucket = Array.from({ length: BUCKETS }, () => ({
    hashes: [] as number[],
    pages: [] as string[],
  }));
  count = 0;

  add(rows: readonly ListedRow[]): void {
    const lines = this.byBucket.map((): string[] => []);
    for (const { place, key, version, time } of rows) {
      const hash = hashOf(place);
      at(this.byBucket, hash % BUCKETS).hashes.push(hash);
      at(lines, hash % BUCKETS).push(JSON.stringify([key, version, time]));
    }
    for (const [bucket, own] of lines.entries())
      if (own.length > 0) at(this.byBucket, bucket).pages.push(own.join('\n'));
    this.count += rows.length;
  }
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

  async putListed(name: string, { byBucket }: ListedRows, buckets: number): Promise<void> {
    const groups = buckets === 1 ? [byBucket] : byBucket.map((own) => [own]);
    await pLimit(PARALLEL_WRITES).map(groups, (own, bucket) =>
      this.#put(
        'listed',
        bucket,
        name,
        own.flatMap(({ hashes }) => hashes),
        own.flatMap(({ pages }) => pages).join('\n'),
      ),
    );
  }

  async putSeen(name: string, hashes: readonly number[]): Promise<void> {
    const swept = hashes.length > 0 ? await this.swept.get() : undefined;
    const byBucket = swept ? groupBy(hashes, (own) => own % swept.buckets) : [];
    await pLimit(PARALLEL_WRITES).map(byBucket, ([bucket, own]) => this.#put('seen', bucket, name, own));
  }

  /** For rows that the Flow could not process, which have no place. Their keys are as they were sent. */
  async putFailed(name: string, keys: readonly (readonly string[])[]): Promise<void> {
    if (keys.length > 0)
      await this.#put(
        'failed',
        0,
        name,
        keys.map((key) => hashOf(JSON.stringify(key))),
      );
  }

  async unseen({ bucket, slice, slices }: Slice): Promise<Listed[]> {
    const isOwn = (hash: number): boolean => Math.floor(hash / BUCKETS) % slices === slice;
    const [seen, failed, unseen] = [new Set<number>(), new Set<number>(), new Map<number, Listed>()];
    for await (const { hashes } of this.#read('seen', bucket))
      for (const hash of hashes) if (isOwn(hash)) seen.add(hash);
    for await (const { hashes } of this.#read('failed', 0)) for (const hash of hashes) failed.add(hash);
    for await (const { hashes, lines = '' } of this.#read('listed', bucket)) {
      let split: string[] | undefined;
      for (let index = 0; index < hashes.length; index++) {
        const hash = at(hashes, index);
        if (!isOwn(hash) || seen.has(hash)) continue;
        split ??= lines.split('\n');
        const [key, version, time] = JSON.parse(at(split, index));
        if (!failed.has(hashOf(JSON.stringify(key)))) unseen.set(hash, { hash, key, version, time });
      }
    }
    const { compare } = new Intl.Collator('en', { numeric: true });
    return [...unseen.values()].sort((left, right) => compare(String(left.key), String(right.key)));
  }

  #put(kind: string, bucket: number, name: string, hashes: readonly number[], lines?: string): Promise<void> {
    const packed = Buffer.from(Float64Array.from(hashes).buffer).toString('base64');
    return this.#store
      .file<PlaceFile>(`${this.#prefix}${kind}/${bucket}/${name}.json`)
      .put({ hashes: packed, lines });
  }

  async *#read(kind: string, bucket: number): AsyncIterable<{ hashes: Float64Array; lines?: string }> {
    for await (const { key } of this.#store.objects.list(`${this.#prefix}${kind}/${bucket}/`)) {
      const { hashes, lines } = await this.#store.file<PlaceFile>(key).require();
      yield { hashes: new Float64Array(new Uint8Array(Buffer.from(hashes, 'base64')).buffer), lines };
    }
  }
}
