import { LRUCache } from 'lru-cache';
import { at, chunks } from '../../core/collections.ts';
import { RowError, StalePlan } from '../../core/errors.ts';
import { detached } from '../../core/values/text.ts';
import { type Column, type DataType, typeName, type Value } from '../../core/values/types.ts';
import type { LookupSettings } from '../../spec/step.ts';
import type { LookupRequest, LookupResult, Matches } from '../../stores/lookup.ts';

export type Fetch = (request: LookupRequest) => Promise<LookupResult>;

/** The most rows that a lookup may fetch, or make, for one batch. */
export const MAX_LOOKUP_ROWS = 500_000;

/** Answers a batch's keys from the cache if there is one, and from the store in chunks. */
export class LookupSource {
  readonly columns: readonly Column[];
  readonly #fetch: Fetch;
  readonly #keyTypes: readonly DataType[];
  readonly #settings: LookupSettings;
  readonly #cache: LRUCache<string, { readonly matches: Matches; readonly expiresMs: number }> | undefined;

  constructor(
    fetch: Fetch,
    columns: readonly Column[],
    keyTypes: readonly DataType[],
    settings: LookupSettings,
  ) {
    this.columns = columns;
    this.#fetch = fetch;
    this.#keyTypes = keyTypes;
    this.#settings = settings;
    this.#cache =
      settings.cache &&
      new LRUCache({
        maxSize: settings.cache.maxRows,
        sizeCalculation: ({ matches }) => Math.max(rowCount(matches), 1),
      });
  }

  /** Takes keys by their canonical text, and gives their matches by the same. */
  async find(keys: ReadonlyMap<string, readonly Value[]>, nowMs: number): Promise<Map<string, Matches>> {
    const found = new Map<string, Matches>();
    for (const key of keys.keys()) {
      const cached = this.#cache?.get(key);
      if (cached && cached.expiresMs > nowMs) found.set(key, cached.matches);
    }
    const expiresMs = nowMs + (this.#settings.cache?.ttlSeconds ?? 0) * 1000;
    let maxRows = MAX_LOOKUP_ROWS;
    for (const chunk of chunks(
      [...keys].filter(([key]) => !found.has(key)),
      this.#settings.batchSize,
    )) {
      const result = await this.#fetch({
        keyTypes: this.#keyTypes,
        // A store may give a key's own values back in its rows.
        keys: chunk.map(([, values]) => (this.#cache ? values.map(detached) : values)),
        maxRows,
      });
      if (describe(result.columns) !== describe(this.columns))
        throw new StalePlan("The lookup's columns have changed.");
      for (const [index, [key]] of chunk.entries()) {
        const matches = at(result.matches, index);
        found.set(key, matches);
        this.#cache?.set(detached(key), { matches, expiresMs });
        maxRows -= rowCount(matches);
      }
    }
    return found;
  }
}

function rowCount(matches: Matches): number {
  return matches instanceof RowError ? 0 : matches.length;
}

function describe(columns: readonly Column[]): string {
  return typeName({ kind: 'struct', fields: columns });
}
