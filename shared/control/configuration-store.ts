import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { groupBy } from '../core/collections.ts';
import { MAX_ITEM_BYTES } from '../storage/flow-catalog.ts';
import type { ItemKey, ItemTable } from '../storage/item-table.ts';
import { contentId } from '../storage/stored-format.ts';
import { Configuration, type Draft, type Entry } from './configuration.ts';
import { Refusal } from './refusal.ts';

const ROOT = { partition: 'configuration', sort: 'root' };
const PARALLEL_REQUESTS = 32;
const MAX_CACHED_ITEMS = 50_000;

/**
 * The root item names one list for each project, and a list names its entries. Lists and entries are
 * immutable, so one conditional write of the root commits a change to any number of objects, and no rule
 * that spans objects, such as a grant, can be broken by two edits that pass each other.
 */
export class ConfigurationStore {
  readonly #table: ItemTable;
  readonly #cache = new LRUCache<string, object>({ max: MAX_CACHED_ITEMS });
  readonly #ids = new WeakMap<object, string>();

  constructor(table: ItemTable) {
    this.#table = table;
  }

  /** Costs one consistent read while nothing changes. */
  async load(): Promise<Configuration> {
    const root = await this.#table.get<string[]>(ROOT);
    const limit = pLimit(PARALLEL_REQUESTS);
    const lists = await limit.map(root?.body ?? [], (id) => this.#read<string[]>(id));
    return new Configuration(
      root?.version ?? 0,
      await limit.map(lists.flat(), (id) => this.#read<Entry>(id)),
    );
  }

  /** False if another change came first. */
  async commit(draft: Draft): Promise<boolean> {
    const limit = pLimit(PARALLEL_REQUESTS);
    const lists: string[] = [];
    for (const entries of groupBy(draft.entries, ({ project }) => project).values()) {
      const ids = await limit.map(entries, (entry) => this.#write(entry, `"${entry.name}"`));
      lists.push(await this.#write(ids, 'The project'));
    }
    if (await this.#table.putIfNewer({ ...ROOT, version: draft.version, body: lists })) return true;
    // The SDK repeats a write whose answer was lost, and the repeat then loses to the first.
    return isDeepStrictEqual((await this.#table.get(ROOT))?.body, lists);
  }

  readonly idOf = (body: object): string => this.#ids.get(body) ?? contentId(JSON.stringify(body));

  /** An entry and those before it, newest first. */
  async *revisions<Own extends Entry>(latest: Own): AsyncIterable<Own> {
    for (let entry: Own | undefined = latest; entry; ) {
      yield entry;
      entry = entry.previous ? await this.#read<Own>(entry.previous) : undefined;
    }
  }

  async #read<Body extends object>(id: string): Promise<Body> {
    const body = (this.#cache.get(id) as Body | undefined) ?? (await this.#table.get<Body>(keyOf(id)))?.body;
    if (!body) throw new Error(`The item configuration#${id} is missing. Restore the table from a backup.`);
    this.#remember(id, body);
    return body;
  }

  async #write(body: object, what: string): Promise<string> {
    const id = this.idOf(body);
    if (this.#ids.has(body) || this.#cache.has(id)) return id;
    if (Buffer.byteLength(JSON.stringify(body)) > MAX_ITEM_BYTES)
      throw new Refusal('TOO_LARGE', `${what} is larger than ${MAX_ITEM_BYTES} bytes. Split it.`);
    await this.#table.putIfNewer({ ...keyOf(id), version: 1, body });
    this.#remember(id, body);
    return id;
  }

  #remember(id: string, body: object): void {
    this.#cache.set(id, body);
    this.#ids.set(body, id);
  }
}

function keyOf(id: string): ItemKey {
  return { partition: `configuration#${id}`, sort: 'item' };
}
