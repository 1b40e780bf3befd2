import { type ClientRequest, Agent as HttpAgent, type IncomingHttpHeaders, request } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import pLimit, { type LimitFunction } from 'p-limit';
import { codeOf, messageOf, Outage } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';

export interface HttpClientOptions {
  /** What messages call the server. */
  readonly title: string;
  /** Only its scheme, host and port are used. No request goes anywhere else. */
  readonly url: URL;
  readonly certificateAuthority?: string;
  readonly maxConnections: number;
  /** For a whole exchange, from when it has its turn. */
  readonly timeoutMs: number;
  /** For a server that may be slow to answer, but not to accept a connection. */
  readonly connectTimeoutMs?: number;
  /** A longer reply is cut here, and marked. */
  readonly maxReplyBytes: number;
}

export interface HttpRequest {
  readonly method: string;
  /** With its query, and already escaped. It is sent as it is. */
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
  readonly timeoutMs?: number;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
  readonly isCut: boolean;
}

const DROPPED = ['ECONNRESET', 'EPIPE'];
/** Below the minute after which load balancers forget a connection. */
const IDLE_MS = 30_000;

class StaleSocket extends Error {}

/** Node does not let an agent's idle sockets keep the process alive. */
export function keepAliveAgent(url: URL, maxSockets: number, ca: string | undefined): HttpAgent {
  const options = { keepAlive: true, maxSockets, timeout: IDLE_MS };
  return url.protocol === 'https:' ? new HttpsAgent({ ...options, ca }) : new HttpAgent(options);
}

/** If one idle connection went stale, so did the others, and each would use up a retry. */
export function dropIdleSockets(agent: HttpAgent): void {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
}

export function basicSignIn(user: string, password: string): { authorization: string } {
  return { authorization: `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}` };
}

/** An instance's password, which is read once and kept until the server refuses it. */
export class Password {
  readonly #read: () => Promise<string>;
  #text: string | undefined;

  constructor({ password }: Instance, secrets: Secrets) {
    this.#read = async () => (password ? secrets.read(password.secret) : '');
  }

  /** The header by which this user signs in, if there is a user. */
  async headerFor(user: string | undefined): Promise<Record<string, string>> {
    return user === undefined ? {} : basicSignIn(user, await this.text());
  }

  async text(): Promise<string> {
    const text = this.#text ?? (await this.#read());
    this.#text = text;
    return text;
  }

  get isKept(): boolean {
    return this.#text !== undefined;
  }

  /** It may have been rotated. */
  forget(): void {
    this.#text = undefined;
  }
}

/** Why a server could not be reached, if the error says that. */
export function networkOutage(title: string, error: unknown): Outage | undefined {
  const [code = '', detail] = [codeOf(error), messageOf(error)];
  if (/CERT|^ERR_(TLS|SSL)_|^UNABLE_TO_|^EPROTO$/.test(code)) {
    const fix = "Check the URL's scheme and host, and the instance's certificateAuthority.";
    return new Outage('TLS_FAILED', `TLS with ${title} failed (${code}). ${fix}`, {
      storeDown: true,
      detail,
    });
  }
  if (!/^(E[A-Z]+|EAI_\w+|HPE_\w+)$/.test(code)) return undefined;
  const options = { storeDown: true, transient: code !== 'ETIMEDOUT', detail };
  return new Outage(
    'UNREACHABLE',
    `The connection to ${title} failed (${code}). Check that it is running, and the URL's host and port.`,
    options,
  );
}

/** A few connections to one server, kept open between batches. It follows no redirect. */
export class HttpClient {
  readonly #options: HttpClientOptions;
  readonly #agent: HttpAgent;
  readonly #inTurn: LimitFunction;

  constructor(options: HttpClientOptions) {
    this.#options = options;
    this.#agent = keepAliveAgent(options.url, options.maxConnections, options.certificateAuthority);
    this.#inTurn = pLimit(options.maxConnections);
  }

  /**
   * Any status is a reply. A request that a reused connection drops is sent again, so it may arrive twice.
   * @throws Outage if no whole reply comes.
   */
  send(message: HttpRequest): Promise<HttpReply> {
    const { title, maxConnections, timeoutMs } = this.#options;
    return this.#inTurn(async () => {
      const signal = AbortSignal.timeout(message.timeoutMs ?? timeoutMs);
      for (let attempt = 0; ; attempt++) {
        try {
          return withoutCredential(await this.#exchange(message, signal), message);
        } catch (error) {
          if (signal.aborted)
            throw new Outage('TIMEOUT', `No reply came from ${title} in time.`, { storeDown: true });
          // After a freeze, every connection in the pool may be stale.
          if (error instanceof StaleSocket && attempt < maxConnections) continue;
          const cause = error instanceof StaleSocket ? error.cause : error;
          throw networkOutage(title, cause) ?? cause;
        }
      }
    });
  }

  close(): void {
    this.#agent.destroy();
  }

  #exchange({ method, path, headers, body }: HttpRequest, signal: AbortSignal): Promise<HttpReply> {
    const { url, maxReplyBytes, connectTimeoutMs } = this.#options;
    // Node gives a DELETE no length by itself.
    const length = body === undefined ? {} : { 'content-length': Buffer.byteLength(body) };
    const options = { method, path, headers: { ...headers, ...length }, agent: this.#agent, signal };
    const outgoing = request(url.origin, { ...options, timeout: connectTimeoutMs });
    outgoing.on('timeout', () => {
      if (connectTimeoutMs && outgoing.socket?.connecting)
        outgoing.destroy(Object.assign(new Error('No connection.'), { code: 'ETIMEDOUT' }));
    });
    return readReply(outgoing.end(body), maxReplyBytes);
  }
}

/** An error page may echo the request, and its text is kept with the parked rows. */
function withoutCredential(reply: HttpReply, { headers }: HttpRequest): HttpReply {
  const credential = headers?.authorization;
  if (!credential || reply.status < 400 || !reply.body.includes(credential)) return reply;
  return { ...reply, body: Buffer.from(String(reply.body).replaceAll(credential, '(hidden)')) };
}

function readReply(outgoing: ClientRequest, maxBytes: number): Promise<HttpReply> {
  return new Promise((resolve, reject) => {
    let isAnswered = false;
    outgoing.on('error', (cause) => {
      const isStale = outgoing.reusedSocket && !isAnswered && DROPPED.includes(codeOf(cause) ?? '');
      reject(isStale ? new StaleSocket('The connection was stale.', { cause }) : cause);
    });
    outgoing.on('response', (incoming) => {
      isAnswered = true;
      const parts: Buffer[] = [];
      let bytes = 0;
      const finish = (): void => {
        const body = Buffer.concat(parts, Math.min(bytes, maxBytes));
        resolve({
          status: incoming.statusCode ?? 0,
          headers: incoming.headers,
          body,
          isCut: bytes > maxBytes,
        });
      };
      incoming.on('error', reject).on('end', finish);
      incoming.on('data', (part: Buffer) => {
        parts.push(part);
        bytes += part.length;
        if (bytes <= maxBytes) return;
        finish();
        incoming.destroy();
      });
    });
  });
}
