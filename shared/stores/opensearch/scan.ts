import { Outage } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import type { JsonObject } from '../../core/values/json.ts';
import { splitKey } from '../documents/keys.ts';
import { LISTED_FIELDS, listedRow } from '../documents/listed.ts';
import type { Listing } from '../sink.ts';
import { sendBulk } from './bulk.ts';
import type { Client } from './client.ts';
import { serverOutage } from './errors.ts';
import { indexExists } from './indices.ts';

const PAGE_DOCUMENTS = 5000;
/** Longer than a worker waits between two of its invocations. */
const SCROLL = '15m';

interface Page {
  readonly _scroll_id: string;
  readonly timed_out?: boolean;
  readonly _shards?: { readonly failed?: unknown };
  readonly hits: { readonly hits: readonly { readonly _id: string; readonly _source?: JsonObject }[] };
}

/** By a scroll, which OpenSearch and Elasticsearch both have. To sort by `_id` would load every id into the heap. */
export async function listDocuments(
  client: Client,
  index: string,
  keyCount: number,
  after: string | undefined,
  time: TimeSettings,
): Promise<Listing> {
  if (after === undefined && !(await indexExists(client, index))) return { rows: [] };
  const page = after === undefined ? await firstPage(client, index) : await nextPage(client, after);
  if (page.timed_out || Number(page._shards?.failed ?? 0) > 0)
    throw new Outage('PARTIAL_REPLY', `Some shards of index "${index}" did not answer. Run the Job again.`);
  const { hits } = page.hits;
  const rows = hits.flatMap(({ _id, _source }) =>
    listedRow(_id, splitKey(_id, keyCount), (field) => _source?.[field], time),
  );
  return { rows, next: hits.length === PAGE_DOCUMENTS ? page._scroll_id : undefined };
}

async function firstPage(client: Client, index: string): Promise<Page> {
  await client.send({ method: 'POST', path: [index, '_refresh'] });
  const body = JSON.stringify({ size: PAGE_DOCUMENTS, sort: ['_doc'], _source: LISTED_FIELDS });
  return client.read({ method: 'POST', path: [index, '_search'], query: { scroll: SCROLL }, body });
}

function nextPage(client: Client, id: string): Promise<Page> {
  return client.read({
    method: 'POST',
    path: ['_search', 'scroll'],
    body: JSON.stringify({ scroll: SCROLL, scroll_id: id }),
  });
}

export async function removeDocuments(client: Client, index: string, ids: readonly string[]): Promise<void> {
  const results = await sendBulk(
    client,
    index,
    ids.map((id) => `${JSON.stringify({ delete: { _id: id } })}\n`),
    true,
  );
  for (const result of results) {
    if (result instanceof Outage) throw result;
    if (result.error) throw serverOutage(result.status, result.error);
  }
}
