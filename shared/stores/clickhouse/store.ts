import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import pLimit from 'p-limit';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import type { Endpoint } from '../network/endpoint-url.ts';
import { dropIdleSockets } from '../network/http-client.ts';
import type { Sink, SinkTarget } from '../sink.ts';
import { networkOutage, replyOutage } from './errors.ts';
import { readAddress } from './settings.ts';
import { ClickHouseSink } from './sink.ts';

const MAX_CONNECTIONS = 4;
const CONNECT_TIMEOUT_MS = 5000;
const CALL_TIMEOUT_MS = 60_000;

// Without these, an error could follow a status of 200, and a Distributed table would only queue the rows.
const QUERY_SETTINGS = { wait_end_of_query: '1', insert_distributed_sync: '1' };

export class ClickHouseStore implements Store {
  readonly #instance: Instance;
  readonly #secrets: Secrets;
  readonly #name: string;
  readonly #endpoint: Endpoint;
  readonly #url: string;
  readonly #transport: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #queue = pLimit(MAX_CONNECTIONS);
  #password: string | undefined;

  constructor(instance: Instance, database: string, secrets: Secrets) {
    this.#instance = instance;
    this.#secrets = secrets;
    this.#name = `clickhouse.${instance.name}.${database}`;
    this.#endpoint = readAddress(instance);
    const { origin, pathname } = this.#endpoint.url;
    this.#url = `${origin}${pathname}?${new URLSearchParams({ database, ...QUERY_SETTINGS })}`;
    this.#transport = this.#endpoint.usesTls ? https : http;
    this.#agent = new this.#transport.Agent({
      keepAlive: true,
      maxSockets: MAX_CONNECTIONS,
      ca: instance.certificateAuthority,
    });
  }

  sink(target: SinkTarget): Sink {
    return new ClickHouseSink(target, (sql, rows) => this.#run(sql, rows));
  }

  async ping(): Promise<void> {
    await this.#run('select 1');
  }

  async close(): Promise<void> {
    this.#agent.destroy();
  }

  #run(sql: string, rows?: Buffer): Promise<Buffer> {
    return this.#queue(async () => {
      const { password } = this.#instance;
      this.#password ??= password ? await this.#secrets.read(password.secret) : '';
      const body = rows ? Buffer.concat([Buffer.from(`${sql}\n`), rows]) : Buffer.from(sql);
      const { status, reply } = await this.#post(body, this.#password).catch((error: unknown) => {
        dropIdleSockets(this.#agent);
        throw networkOutage(error, this.#name);
      });
      if (status === 200) return reply;
      // It may have been rotated.
      this.#password = undefined;
      throw replyOutage(status, String(reply), this.#name);
    });
  }

  async #post(body: Buffer, password: string): Promise<{ status: number; reply: Buffer }> {
    const request = this.#transport.request(this.#url, {
      method: 'POST',
      agent: this.#agent,
      auth: `${this.#endpoint.user ?? 'default'}:${password}`,
      timeout: CONNECT_TIMEOUT_MS,
      signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
    });
    request.on('timeout', () => {
      if (request.socket?.connecting)
        request.destroy(Object.assign(new Error('No connection.'), { code: 'ETIMEDOUT' }));
    });
    // An error after the reply has begun also ends the reply, which reports it.
    request.on('error', () => {});
    const [response] = (await once(request.end(body), 'response')) as [http.IncomingMessage];
    return { status: response.statusCode ?? 0, reply: await buffer(response) };
  }
}
