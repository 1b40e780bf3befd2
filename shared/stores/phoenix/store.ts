import pLimit from 'p-limit';
import { Outage } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import type { Lookup, LookupTarget } from '../lookup.ts';
import type { Endpoint } from '../network/endpoint-url.ts';
import { HttpClient, Password } from '../network/http-client.ts';
import type { Sink, SinkTarget } from '../sink.ts';
import { encode } from './avatica.ts';
import { type ErrorResponse, serverOutage, unexpected, unwrap } from './errors.ts';
import { PhoenixLookup } from './lookup.ts';
import { type InSession, Session } from './session.ts';
import { readAddress } from './settings.ts';
import { PhoenixSink } from './sink.ts';

const MAX_SESSIONS = 4;
const CALL_TIMEOUT_MS = 30_000;
const MAX_REPLY_BYTES = 64 * 2 ** 20;

export class PhoenixStore implements Store {
  readonly #endpoint: Endpoint;
  readonly #client: HttpClient;
  /** A fetch that arrived twice would skip a frame. It gets a new connection, on which nothing is sent again. */
  readonly #onceOnly: HttpClient;
  readonly #inTurn = pLimit(MAX_SESSIONS);
  readonly #password: Password;

  constructor(instance: Instance, secrets: Secrets) {
    this.#password = new Password(instance, secrets);
    this.#endpoint = readAddress(instance);
    const options = {
      title: `phoenix.${instance.name}`,
      url: this.#endpoint.url,
      certificateAuthority: instance.certificateAuthority,
      maxConnections: MAX_SESSIONS,
      timeoutMs: CALL_TIMEOUT_MS,
      maxReplyBytes: MAX_REPLY_BYTES,
    };
    this.#client = new HttpClient(options);
    this.#onceOnly = new HttpClient({ ...options, maxConnections: 1 });
  }

  sink(target: SinkTarget): Sink {
    return new PhoenixSink(target, this.#inSession);
  }

  lookup(target: LookupTarget): Lookup {
    return new PhoenixLookup(target, this.#inSession, MAX_SESSIONS);
  }

  ping(): Promise<void> {
    return this.#inSession(async (session) => void (await session.columnsLike('SYSTEM', 'CATALOG')));
  }

  async close(): Promise<void> {
    this.#client.close();
    this.#onceOnly.close();
  }

  readonly #inSession: InSession = (work, timeoutMs) =>
    this.#inTurn(async () => {
      const session = new Session((request, fields) => this.#call(request, fields, timeoutMs));
      await session.open();
      let isDown = false;
      try {
        return await work(session);
      } catch (error) {
        isDown = error instanceof Outage && error.storeDown;
        throw error;
      } finally {
        if (!isDown) await session.close();
      }
    });

  async #call<Reply>(request: string, fields: object, timeoutMs: number | undefined): Promise<Reply> {
    const isFetch = request === 'Fetch';
    const className = `org.apache.calcite.avatica.proto.Requests$${request}Request`;
    const reply = await (isFetch ? this.#onceOnly : this.#client).send({
      method: 'POST',
      path: this.#endpoint.url.pathname,
      headers: {
        'content-type': 'application/x-google-protobuf',
        ...(isFetch && { connection: 'close' }),
        ...(await this.#password.headerFor(this.#endpoint.user)),
      },
      body: encode('WireMessage', { name: className, content: encode(`${request}Request`, fields) }),
      timeoutMs,
    });
    if (reply.status === 401 || reply.status === 403) this.#password.forget();
    const { name, message } = unwrap(reply);
    if (name === 'ErrorResponse') throw serverOutage(message as ErrorResponse);
    if (name !== `${request === 'Columns' ? 'ResultSet' : request}Response`)
      throw unexpected('is of another kind');
    return message as Reply;
  }
}
