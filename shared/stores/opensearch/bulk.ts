import { chunks } from '../../core/collections.ts';
import { Misfit, Outage } from '../../core/errors.ts';
import type { JsonObject } from '../../core/values/json.ts';
import { inPortions, type Room } from '../portions.ts';
import type { Client } from './client.ts';
import { type Fault, serverOutage } from './errors.ts';

const MAX_DOCUMENTS = 500;
/** The smallest nodes of Amazon OpenSearch Service take 10 MiB. */
const REQUEST_ROOM: Room<string> = { maxItems: MAX_DOCUMENTS, maxSize: 5_000_000, sizeOf: Buffer.byteLength };

export interface Stored {
  readonly source: JsonObject;
  /** Holds for a write only while nobody else has written the document. */
  readonly condition: { readonly if_seq_no: number; readonly if_primary_term: number };
}

export interface ItemResult {
  readonly status: number;
  readonly error?: Fault;
}

interface Fetched {
  readonly found?: boolean;
  readonly error?: Fault;
  readonly _source?: JsonObject;
  readonly _seq_no?: unknown;
  readonly _primary_term?: unknown;
}

/** Unlike a search, this sees a write at once. The answers are in the order of the ids. */
export async function fetchDocuments(
  client: Client,
  index: string,
  ids: readonly string[],
): Promise<(Stored | undefined)[]> {
  const stored: (Stored | undefined)[] = [];
  for (const some of chunks(ids, MAX_DOCUMENTS)) {
    const body = JSON.stringify({ ids: some });
    const { docs } = await client.read<{ docs?: Fetched[] }>({
      method: 'POST',
      path: [index, '_mget'],
      body,
    });
    stored.push(...complete(docs, some.length).map(storedOf));
  }
  return stored;
}

/** Each operation is one or two lines of JSON. The results are in their order, and a request that fails costs only its own. */
export async function sendBulk(
  client: Client,
  index: string,
  operations: readonly string[],
  refresh: boolean,
): Promise<(ItemResult | Outage)[]> {
  const results: (ItemResult | Outage)[] = [];
  for (const some of inPortions(operations, REQUEST_ROOM)) {
    try {
      const query = { refresh: String(refresh) };
      const reply = await client.send({ method: 'POST', path: [index, '_bulk'], query, body: some.join('') });
      const items = complete<{ index?: ItemResult; create?: ItemResult; delete?: ItemResult }>(
        JSON.parse(reply).items,
        some.length,
      );
      results.push(...items.map((item) => item.index ?? item.create ?? item.delete ?? incomplete()));
    } catch (error) {
      if (results.length === 0 || !(error instanceof Outage)) throw error;
      return operations.map((_, position) => results[position] ?? error);
    }
  }
  return results;
}

function storedOf({ found, error, _source: source, _seq_no, _primary_term }: Fetched): Stored | undefined {
  if (found === false || error?.type === 'index_not_found_exception') return undefined;
  // A shard that has not started yet fails its documents inside a successful reply.
  if (!found) throw serverOutage(/shard/.test(error?.type ?? '') ? 503 : 400, error ?? {});
  if (!source)
    throw new Misfit('NO_SOURCE', 'The index keeps no _source, in which an upsert finds ums_id_. Enable it.');
  return {
    source,
    condition: { if_seq_no: Number(String(_seq_no)), if_primary_term: Number(String(_primary_term)) },
  };
}

function complete<Item>(items: Item[] | undefined, count: number): Item[] {
  if (items?.length !== count) throw incomplete();
  return items;
}

function incomplete(): Outage {
  return new Outage('BAD_REPLY', "The reply does not account for every document. Check the instance's URL.");
}
