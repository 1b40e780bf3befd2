import * as z from 'zod';
import { ConfigurationError, RowError } from '../../core/errors.ts';
import { ID_FIELD } from '../../core/row.ts';
import type { Verdict } from '../keyed/sink.ts';
import type { HttpReply } from '../network/http-client.ts';
import { inPortions, type Room } from '../portions.ts';
import type { Cells } from './cells.ts';
import { type Gateway, MAX_CONNECTIONS } from './gateway.ts';
import { tableProblem } from './settings.ts';

/** Jetty and most proxies allow 8 kB for a request's line and headers. */
const QUERY_ROOM: Room<string> = {
  maxItems: 100,
  maxSize: 6000,
  sizeOf: (parameter) => parameter.length + 1,
};

const SAMPLE_ROWS = 20;

const cellSetSchema = z.object({
  Row: z.array(z.object({ key: z.string(), Cell: z.array(z.object({ column: z.string(), $: z.string() })) })),
});

type Rows = [key: string, cells: Cells][];

const TOO_LARGE = new RowError(
  'TOO_LARGE',
  'A cell of the row is too large for HBase. Shorten it, or raise hbase.client.keyvalue.maxsize.',
);

/** One column family of one table. */
export class Family {
  readonly #gateway: Gateway;
  readonly #path: string;
  readonly #name: string;

  constructor(gateway: Gateway, database: string, table: string, name: string) {
    const problem = tableProblem(database, table);
    if (problem) throw new ConfigurationError(problem);
    this.#gateway = gateway;
    this.#path = `/${encodeURIComponent(database)}:${encodeURIComponent(table)}`;
    this.#name = name;
  }

  /** The rows that exist, by their keys. @throws Outage */
  async get(keys: readonly string[], timeoutMs?: number): Promise<Map<string, Cells>> {
    const distinct = [...new Set(keys)];
    // A multiget takes a final "*" as a wildcard, however it is escaped.
    const starred = distinct.filter((key) => key.endsWith('*'));
    const queries = this.#multigetQueries(distinct.filter((key) => !key.endsWith('*')));
    const replies = await fewAtOnce(queries, (query) => this.#multiget(query, timeoutMs));
    if (replies.some((rows) => rows.length === 0)) await this.probe(timeoutMs);
    replies.push(...(await fewAtOnce(starred, (key) => this.#scanOne(key, timeoutMs))));
    return new Map(replies.flat());
  }

  /**
   * To a multiget, a missing or disabled table and a missing family are just "No rows found". A scan fails.
   * @throws Outage
   */
  async probe(timeoutMs?: number): Promise<void> {
    await this.#scanOne('probe', timeoutMs);
  }

  /** The first few rows, by their keys. @throws Outage */
  async sample(timeoutMs?: number): Promise<Map<string, Cells>> {
    return new Map(await this.#scan(`limit=${SAMPLE_ROWS}`, timeoutMs));
  }

  /** Writes only if `ums_id_` still has these bytes. No bytes match an absent cell. @throws Outage */
  async putIfUnchanged(key: string, cells: Cells, version: Buffer): Promise<Verdict> {
    // The last cell is the condition. The key in the body overrides that in the path, and needs no escaping.
    const Cell = [...cells, [ID_FIELD, version] as const].map(([name, bytes]) => ({
      column: base64(`${this.#name}:${name}`),
      $: bytes.toString('base64'),
    }));
    const body = JSON.stringify({ Row: [{ key: base64(key), Cell }] });
    const reply = await this.#gateway.send({ method: 'PUT', path: `${this.#path}/row?check=put`, body });
    if (reply.status === 200 || reply.status === 304) return reply.status === 200 ? 'written' : 'overtaken';
    if (reply.status >= 400 && /KeyValue size too large|exceeds limit of \d+ bytes/.test(String(reply.body)))
      return TOO_LARGE;
    throw this.#gateway.refusal(reply);
  }

  #multigetQueries(keys: readonly string[]): string[] {
    // The gateway unescapes a parameter, splits it at "/" and ",", and unescapes the pieces again.
    const parameters = keys.map(
      (key) => `row=${encodeURIComponent(`${encodeURIComponent(key)}/${this.#name}`)}`,
    );
    return inPortions(parameters, QUERY_ROOM).map((portion) => portion.join('&'));
  }

  async #multiget(query: string, timeoutMs: number | undefined): Promise<Rows> {
    const reply = await this.#gateway.send({
      method: 'GET',
      path: `${this.#path}/multiget?${query}`,
      timeoutMs,
    });
    return reply.status === 404 && String(reply.body).startsWith('No rows found') ? [] : this.#rowsOf(reply);
  }

  async #scanOne(key: string, timeoutMs: number | undefined): Promise<Rows> {
    const start = encodeURIComponent(key);
    return this.#scan(`startrow=${start}&endrow=${start}%00`, timeoutMs);
  }

  async #scan(range: string, timeoutMs: number | undefined): Promise<Rows> {
    const path = `${this.#path}/*?${range}&column=${this.#name}`;
    return this.#rowsOf(await this.#gateway.send({ method: 'GET', path, timeoutMs }));
  }

  #rowsOf(reply: HttpReply): Rows {
    const cellSet = reply.status === 200 ? cellSetOf(reply.body) : undefined;
    if (!cellSet) throw this.#gateway.refusal(reply);
    return cellSet.Row.map(({ key, Cell }) => [
      textOf(key),
      new Map(
        Cell.map(({ column, $ }) => [textOf(column).slice(this.#name.length + 1), Buffer.from($, 'base64')]),
      ),
    ]);
  }
}

/** Starts no more work after a failure, or each request in the queue would wait for its own timeout. */
export async function fewAtOnce<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const [results, failures, queue] = [[] as Result[], [] as unknown[], items.entries()];
  const worker = async (): Promise<void> => {
    for (const [index, item] of queue) {
      if (failures.length > 0) return;
      results[index] = await work(item);
    }
  };
  await Promise.all(
    Array.from({ length: MAX_CONNECTIONS }, () => worker().catch((error) => failures.push(error))),
  );
  if (failures.length > 0) throw failures[0];
  return results;
}

/** A scan that fails halfway has already sent its 200. */
function cellSetOf(body: Buffer): z.output<typeof cellSetSchema> | undefined {
  try {
    return cellSetSchema.parse(JSON.parse(String(body)));
  } catch {
    return undefined;
  }
}

function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}

function textOf(encoded: string): string {
  return Buffer.from(encoded, 'base64').toString();
}
