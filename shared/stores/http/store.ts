import { setTimeout } from 'node:timers/promises';
import { ConfigurationError, Outage } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { basicSignIn, HttpClient, type HttpReply, type HttpRequest } from '../network/http-client.ts';
import type { Sink, SinkTarget } from '../sink.ts';
import { type HttpAddress, readAddress } from './address.ts';
import { MAX_CONNECTIONS } from './settings.ts';
import { httpSink } from './sink.ts';

const BUSY_STATUSES = [429, 502, 503, 504];
const RETRY_DELAYS_MS = [100, 400];
/** A longer wait costs less with the rows parked than with the function running. */
const MAX_WAIT_MS = 3000;
const MAX_PAUSE_MS = 3_600_000;

/** `Retry-After` is seconds or a date. */
function askedDelayMs({ headers }: HttpReply): number | undefined {
  const text = headers['retry-after'] ?? '';
  const delayMs = /^\d+(\.\d+)?$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return Number.isNaN(delayMs) ? undefined : Math.min(delayMs, MAX_PAUSE_MS);
}

export class HttpStore implements Store {
  readonly #instance: Instance;
  readonly #address: HttpAddress;
  readonly #secrets: Secrets;
  readonly #client: HttpClient;
  readonly #title: string;
  #pausedUntilMs = 0;

  constructor(instance: Instance, secrets: Secrets) {
    this.#instance = instance;
    this.#address = readAddress(instance);
    this.#secrets = secrets;
    this.#title = `http.${instance.name}`;
    this.#client = new HttpClient({
      title: this.#title,
      url: this.#address.url,
      certificateAuthority: instance.certificateAuthority,
      maxConnections: MAX_CONNECTIONS,
      timeoutMs: 10_000,
      maxReplyBytes: 64_000,
    });
  }

  sink(target: SinkTarget): Sink {
    const parts = [target.namespace.database, target.namespace.table].map(encodeURIComponent);
    return httpSink(target, [this.#address.basePath, ...parts].join('/'), (request) => this.#send(request));
  }

  /** The base path need not be a resource, so 403 and 404 count as answers. */
  async ping(): Promise<void> {
    const { status } = await this.#send({ method: 'HEAD', path: this.#address.basePath || '/' });
    if (status === 500) throw new Outage('HTTP_STATUS', `${this.#title} answered 500.`);
  }

  async close(): Promise<void> {
    this.#client.close();
  }

  /** @throws Outage if other requests would fare no better. */
  async #send(request: HttpRequest): Promise<HttpReply> {
    const { password } = this.#instance;
    const signIn = password && signInHeaders(this.#address, await this.#secrets.read(password.secret));
    for (let attempt = 0; ; attempt++) {
      await this.#waitOutPause();
      const reply = await this.#client.send({ ...request, headers: { ...request.headers, ...signIn } });
      if (reply.status === 401)
        throw new Outage('SIGN_IN_FAILED', `${this.#title} answered 401. Check the instance's secret.`);
      if (!BUSY_STATUSES.includes(reply.status)) return reply;
      const delayMs = askedDelayMs(reply) ?? RETRY_DELAYS_MS[attempt] ?? 0;
      this.#pausedUntilMs = Math.max(this.#pausedUntilMs, Date.now() + delayMs);
      if (attempt === RETRY_DELAYS_MS.length)
        throw new Outage('HTTP_BUSY', `${this.#title} keeps answering ${reply.status}.`);
    }
  }

  async #waitOutPause(): Promise<void> {
    const waitMs = this.#pausedUntilMs - Date.now();
    if (waitMs > MAX_WAIT_MS) {
      const until = new Date(this.#pausedUntilMs).toISOString();
      throw new Outage('HTTP_BUSY', `${this.#title} has asked for no requests until ${until}.`);
    }
    if (waitMs > 0) await setTimeout(waitMs);
  }
}

function signInHeaders({ user, secretHeader }: HttpAddress, secret: string): Record<string, string> {
  if (user) return basicSignIn(user, secret);
  const token = secret.trim();
  if (!/^[ -~]+$/.test(token))
    throw new ConfigurationError("The instance's secret must be one line of ASCII, to go in a header.");
  return secretHeader ? { [secretHeader]: token } : { authorization: `Bearer ${token}` };
}
