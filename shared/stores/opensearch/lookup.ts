import { at, chunks } from '../../core/collections.ts';
import { Outage, RowError } from '../../core/errors.ts';
import type { JsonObject } from '../../core/values/json.ts';
import { valueText } from '../../core/values/text.ts';
import type { Present } from '../../core/values/types.ts';
import { matchDocuments, tooManyMatches } from '../documents/matching.ts';
import type { Lookup, LookupRequest, LookupTarget, Matches } from '../lookup.ts';
import { readSimpleLookup, selectedColumns } from '../simple-lookup.ts';
import type { Client } from './client.ts';
import { type ExactField, exactField, type IndexMappings } from './exact-field.ts';

/** A query may have 1,024 clauses, and a reply 10,000 hits, unless the cluster says otherwise. */
const MAX_CLAUSES = 900;
const MAX_HITS = 10_000;

const KEY_TOO_LONG = new RowError(
  'KEY_TOO_LONG',
  "The lookup's key is longer than the index can find. Raise ignore_above in the field's mapping, and reindex.",
);

interface SearchReply {
  readonly timed_out: boolean;
  readonly _shards: { readonly total: unknown; readonly successful: unknown };
  readonly hits: { readonly hits: readonly { readonly _id: string; readonly _source?: JsonObject }[] };
}

interface Plan {
  readonly fields: readonly ExactField[];
  readonly constants: readonly object[];
}

export function openSearchLookup(target: LookupTarget, client: Client, indexName: string): Lookup {
  const query = readSimpleLookup(target.sql);

  async function readPlan(): Promise<Plan> {
    const { timeoutMs } = target;
    const reply = await client.send({ method: 'GET', path: [indexName, '_mapping'], timeoutMs });
    const mappings: IndexMappings = JSON.parse(reply);
    return {
      fields: query.keys.map(({ column }) => exactField(mappings, column)),
      constants: query.constants.map(({ field, text }) => ({
        term: { [exactField(mappings, field).name]: text },
      })),
    };
  }

  async function match(plan: Plan, request: LookupRequest): Promise<Matches[]> {
    const { keys, keyTypes, maxRows } = request;
    const texts = keys.map((key) =>
      key.map((part, index) => valueText(part as Present, at(keyTypes, index))),
    );
    const size = Math.min(maxRows + 1, MAX_HITS);
    const documents = await search(plan, texts, size);
    if (documents.length < size) {
      const isTooLong = (text: string, index: number): boolean =>
        text.length > at(plan.fields, index).maxLength;
      return matchDocuments(documents, query, request, target.time).map((found, position) =>
        at(texts, position).some(isTooLong) ? KEY_TOO_LONG : found,
      );
    }
    if (keys.length === 1 || size > maxRows) throw tooManyMatches(size - 1);
    const matches: Matches[] = [];
    for (const half of chunks(keys, Math.ceil(keys.length / 2)))
      matches.push(...(await match(plan, { ...request, keys: half })));
    return matches;
  }

  async function search(
    { fields, constants }: Plan,
    keys: readonly string[][],
    size: number,
  ): Promise<JsonObject[]> {
    // With `lenient`, a key that the field could not hold matches nothing instead of failing its neighbours.
    const clause = (text: string, index: number): object => ({
      match: { [at(fields, index).name]: { query: text, lenient: true } },
    });
    const should = keys.map((key) => ({ bool: { filter: key.map(clause) } }));
    const bool = { filter: constants, should, minimum_should_match: 1 };
    const { hits, timed_out, _shards } = await client.read<SearchReply>({
      method: 'POST',
      path: [indexName, '_search'],
      // Asking for some fields of _source would have the store write them again, with decimals as doubles.
      body: JSON.stringify({ size, query: { bool }, track_total_hits: false }),
      timeoutMs: target.timeoutMs,
    });
    if (timed_out || String(_shards.successful) !== String(_shards.total))
      throw new Outage('PARTIAL_SEARCH', "Not every shard answered the lookup. Check the cluster's health.", {
        transient: true,
      });
    return hits.hits.map(({ _id, _source }) => ({ ..._source, _id }));
  }

  return {
    async fetch(request) {
      const plan = await readPlan();
      const matches: Matches[] = [];
      let rows = 0;
      for (const keys of chunks(request.keys, Math.floor(MAX_CLAUSES / (plan.fields.length + 1)))) {
        for (const found of await match(plan, { ...request, keys })) {
          matches.push(found);
          if (!(found instanceof RowError)) rows += found.length;
        }
        if (rows > request.maxRows) throw tooManyMatches(request.maxRows);
      }
      return { columns: selectedColumns(query.columns), matches };
    },
  };
}
