import pLimit from 'p-limit';
import { at, concatenated, firstIndex, groupBy } from '../../core/collections.ts';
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

/** A row is its version, its time, the length of its key, and that key. Nested lists take twice as long to write. */
type Cell = string | number | null;

interface PlaceFile {
  /** Eight bytes each, in Base64. */
  readonly hashes: string;
  /** For listed rows: lists of cells in JSON, which are parsed only if nothing accounts for one. */
  readonly pages?: readonly string[];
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

/** By the low bits, since the remainder of a number beyond 32 bits is slow to find. */
function bucketOf(hash: number, buckets: number): number {
  return (hash >>> 0) % buckets;
}

/** A `Set` would keep each of these numbers as an object. */
function membership(hashes: readonly number[]): (hash: number) => boolean {
  const sorted = Float64Array.from(hashes).sort();
  return (hash) => sorted[firstIndex(sorted.length, (index) => (sorted[index] as number) >= hash)] === hash;
}

/** A leg's rows, packed page by page, since objects that live as long as a leg are costly to collect. */
export class ListedRows {
  readonly byBucket = Array.from({ length: BUCKETS }, () => ({
    hashes: [] as number[],
    pages: [] as string[],
  }));
  count = 0;

  add(rows: readonly ListedRow[]): void {
    const packed = this.byBucket.map((): Cell[] => []);
    for (const { place, key, version, time } of rows) {
      const hash = hashOf(place);
      const bucket = bucketOf(hash, BUCKETS);
      at(this.byBucket, bucket).hashes.push(hash);
      at(packed, bucket).push(version, time, key.length, ...key);
    }
    for (const [bucket, own] of packed.entries())
      if (own.length > 0) at(this.byBucket, bucket).pages.push(JSON.stringify(own));
    this.count += rows.length;
  }
}

function rowsIn(page: string): Omit<Listed, 'hash'>[] {
  const [cells, rows]: [Cell[], Omit<Listed, 'hash'>[]] = [JSON.parse(page), []];
  for (let start = 0; start < cells.length; ) {
    const [version, time, length] = cells.slice(start, start + 3) as [
      Listed['version'],
      Listed['time'],
      number,
    ];
    start += 3 + length;
    rows.push({ key: cells.slice(start - length, start) as string[], version, time });
  }
  return rows;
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
        concatenated(own.map(({ hashes }) => hashes)),
        own.flatMap(({ pages }) => pages),
      ),
    );
  }

  async putSeen(name: string, hashes: readonly number[]): Promise<void> {
    const swept = hashes.length > 0 ? await this.swept.get() : undefined;
    const byBucket = swept ? groupBy(hashes, (own) => bucketOf(own, swept.buckets)) : [];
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
    const isOwn = (hash: number): boolean => Math.floor((hash >>> 0) / BUCKETS) % slices === slice;
    const isSeen = membership(await this.#hashesIn('seen', bucket, isOwn));
    const hasFailed = membership(await this.#hashesIn('failed', 0, () => true));
    const unseen = new Map<number, Listed>();
    for await (const { hashes, pages = [] } of this.#read('listed', bucket)) {
      let rows: Omit<Listed, 'hash'>[] | undefined;
      for (let index = 0; index < hashes.length; index++) {
        const hash = at(hashes, index);
        if (!isOwn(hash) || isSeen(hash)) continue;
        rows ??= pages.flatMap(rowsIn);
        const row = at(rows, index);
        if (!hasFailed(hashOf(JSON.stringify(row.key)))) unseen.set(hash, { hash, ...row });
      }
    }
    const { compare } = new Intl.Collator('en', { numeric: true });
    return [...unseen.values()].sort((left, right) => compare(String(left.key), String(right.key)));
  }

  #put(
    kind: string,
    bucket: number,
    name: string,
    hashes: readonly number[],
    pages?: readonly string[],
  ): Promise<void> {
    const packed = Buffer.from(Float64Array.from(hashes).buffer).toString('base64');
    return this.#store
      .file<PlaceFile>(`${this.#prefix}${kind}/${bucket}/${name}.json`)
      .put({ hashes: packed, pages });
  }

  async #hashesIn(kind: string, bucket: number, isWanted: (hash: number) => boolean): Promise<number[]> {
    const wanted: number[] = [];
    for await (const { hashes } of this.#read(kind, bucket))
      for (const hash of hashes) if (isWanted(hash)) wanted.push(hash);
    return wanted;
  }

  async *#read(
    kind: string,
    bucket: number,
  ): AsyncIterable<{ hashes: Float64Array; pages?: readonly string[] }> {
    for await (const { key } of this.#store.objects.list(`${this.#prefix}${kind}/${bucket}/`)) {
      const { hashes, pages } = await this.#store.file<PlaceFile>(key).require();
      yield { hashes: new Float64Array(new Uint8Array(Buffer.from(hashes, 'base64')).buffer), pages };
    }
  }
}
