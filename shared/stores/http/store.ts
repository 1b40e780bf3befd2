import { setTimeout } from 'node:timers/promises';
import { ConfigurationError, Outage } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { basicSignIn, HttpClient, type HttpReply, type HttpRequest } from '../network/http-client.ts';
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

export function openHttp(instance: Instance, secrets: Secrets): Store {
  const address = readAddress(instance);
  const title = `http.${instance.name}`;
  const client = new HttpClient({
    title,
    url: address.url,
    certificateAuthority: instance.certificateAuthority,
    maxConnections: MAX_CONNECTIONS,
    timeoutMs: 10_000,
    maxReplyBytes: 64_000,
  });
  let pausedUntilMs = 0;

  async function waitOutPause(): Promise<void> {
    const waitMs = pausedUntilMs - Date.now();
    if (waitMs > MAX_WAIT_MS) {
      const until = new Date(pausedUntilMs).toISOString();
      throw new Outage('HTTP_BUSY', `${title} has asked for no requests until ${until}.`);
    }
    if (waitMs > 0) await setTimeout(waitMs);
  }

  /** @throws Outage if other requests would fare no better. */
  async function send(request: HttpRequest): Promise<HttpReply> {
    const { password } = instance;
    const signIn = password && signInHeaders(address, await secrets.read(password.secret));
    for (let attempt = 0; ; attempt++) {
      await waitOutPause();
      const reply = await client.send({ ...request, headers: { ...request.headers, ...signIn } });
      if (reply.status === 401)
        throw new Outage('SIGN_IN_FAILED', `${title} answered 401. Check the instance's secret.`);
      if (!BUSY_STATUSES.includes(reply.status)) return reply;
      const delayMs = askedDelayMs(reply) ?? RETRY_DELAYS_MS[attempt] ?? 0;
      pausedUntilMs = Math.max(pausedUntilMs, Date.now() + delayMs);
      if (attempt === RETRY_DELAYS_MS.length)
        throw new Outage('HTTP_BUSY', `${title} keeps answering ${reply.status}.`);
    }
  }

  return {
    sink(target) {
      const parts = [target.namespace.database, target.namespace.table].map(encodeURIComponent);
      return httpSink(target, [address.basePath, ...parts].join('/'), send);
    },
    /** The base path need not be a resource, so 403 and 404 count as answers. */
    async ping() {
      const { status } = await send({ method: 'HEAD', path: address.basePath || '/' });
      if (status === 500) throw new Outage('HTTP_STATUS', `${title} answered 500.`);
    },
    close: async () => client.close(),
  };
}

function signInHeaders({ user, secretHeader }: HttpAddress, secret: string): Record<string, string> {
  if (user) return basicSignIn(user, secret);
  const token = secret.trim();
  if (!/^[ -~]+$/.test(token))
    throw new ConfigurationError("The instance's secret must be one line of ASCII, to go in a header.");
  return secretHeader ? { [secretHeader]: token } : { authorization: `Bearer ${token}` };
}
