import { at } from '../../core/collections.ts';
import { orRowError, RowError } from '../../core/errors.ts';
import { fieldOf, isObject } from '../../core/values/json.ts';
import { valueText } from '../../core/values/text.ts';
import type { Present } from '../../core/values/types.ts';
import { parseExactly } from '../../formats/json-text.ts';
import { joinedKey, keyPartText } from '../documents/keys.ts';
import { meetsConstants, selectedRow } from '../documents/text-records.ts';
import type { Lookup, LookupRequest, LookupResult, LookupTarget, Matches } from '../lookup.ts';
import type { SimpleLookup } from '../simple-lookup.ts';
import { selectedColumns } from '../simple-lookup.ts';
import type { RedisConnection } from './connection.ts';
import type { Client } from './servers.ts';
import { type JoinBy, type RedisQuery, readRedisLookup } from './settings.ts';
import { belongsTo, readHashes, readStrings, type Stored } from './values.ts';

const NOT_JSON = new RowError(
  'BAD_LOOKUP_VALUE',
  'The looked-up value is not a JSON object. Mend it, or read it with default(simple).',
);

export class RedisLookup implements Lookup {
  readonly #target: LookupTarget;
  readonly #query: RedisQuery;
  readonly #database: string;
  readonly #connection: RedisConnection;

  constructor(target: LookupTarget, database: string, connection: RedisConnection) {
    this.#target = target;
    this.#query = readRedisLookup(target.sql);
    this.#database = database;
    this.#connection = connection;
  }

  async fetch(request: LookupRequest): Promise<LookupResult> {
    const query = this.#query;
    const matches = await this.#connection.use(
      ({ client }) =>
        query.kind === 'table'
          ? this.#fromTable(client, query, request)
          : this.#joinBy(client, query, request),
      this.#target.timeoutMs,
    );
    return { columns: selectedColumns(query.columns), matches };
  }

  async #fromTable(
    client: Client,
    query: SimpleLookup,
    { keys, keyTypes }: LookupRequest,
  ): Promise<Matches[]> {
    const texts = keys.map((key) =>
      key.map((part, index) => keyPartText(part as Present, at(keyTypes, index))),
    );
    const names = texts.map((parts) => `${this.#database}_${query.table}_${joinedKey(parts, 'escaped')}`);
    return matchesOf(await readHashes(client, names), (hash, index) => {
      const key = query.keys.map(
        ({ column }, part) => [column.toLowerCase(), at(at(texts, index), part)] as const,
      );
      const isMatch = belongsTo(hash, key) && meetsConstants(hash, query.constants);
      return isMatch ? this.#row((field) => hash.get(field)) : [];
    });
  }

  async #joinBy(
    client: Client,
    { kind, pieces }: JoinBy,
    { keys, keyTypes }: LookupRequest,
  ): Promise<Matches[]> {
    const names = keys.map((key) =>
      pieces
        .map((piece) =>
          typeof piece === 'string' ? piece : valueText(key[piece] as Present, at(keyTypes, piece)),
        )
        .join(''),
    );
    if (kind === 'hash')
      return matchesOf(await readHashes(client, names), (hash) => this.#row((field) => hash.get(field)));
    return matchesOf(await readStrings(client, names), (text) => {
      if (kind === 'simple') return this.#row(() => text);
      const document = orRowError(() => parseExactly(text));
      if (document instanceof RowError || !isObject(document)) return NOT_JSON;
      return this.#row((field) => fieldOf(document, field) ?? field.split('.').reduce(memberOf, document));
    });
  }

  #row(cellOf: (field: string) => unknown): Matches {
    return selectedRow(this.#query.columns, cellOf, this.#target.time);
  }
}

function matchesOf<Content>(
  replies: readonly Stored<Content>[],
  read: (content: Content, index: number) => Matches,
): Matches[] {
  return replies.map((reply, index) => {
    if (reply === undefined) return [];
    return reply instanceof RowError ? reply : read(reply, index);
  });
}

function memberOf(parent: unknown, name: string): unknown {
  return isObject(parent) ? fieldOf(parent, name) : null;
}
