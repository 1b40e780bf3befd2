import { Misfit, Outage } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Endpoint } from '../network/endpoint-url.ts';
import { HttpClient, type HttpReply, type HttpRequest, Password } from '../network/http-client.ts';
import { readAddress } from './settings.ts';

export const MAX_CONNECTIONS = 8;

/** By the Java exception that a reply names. The rest of the reply can quote a row. */
const MISFITS = [
  [/TableNotFoundException|NamespaceNotFoundException/, 'NO_TABLE', 'has no such table. Create it.'],
  [
    /NoSuchColumnFamilyException/,
    'NO_FAMILY',
    'has no such column family in the table. Add it, or name another.',
  ],
] as const;

/** HBase's REST gateway, or a proxy before it. */
export class Gateway {
  readonly #title: string;
  readonly #address: Endpoint;
  readonly #client: HttpClient;
  readonly #password: Password;

  constructor(instance: Instance, secrets: Secrets) {
    this.#title = `hbase.${instance.name}`;
    this.#password = new Password(instance, secrets);
    this.#address = readAddress(instance);
    this.#client = new HttpClient({
      title: this.#title,
      url: this.#address.url,
      certificateAuthority: instance.certificateAuthority,
      maxConnections: MAX_CONNECTIONS,
      timeoutMs: 30_000,
      maxReplyBytes: 64 * 2 ** 20,
    });
  }

  /** @throws Outage if no whole reply comes. */
  async send(request: Omit<HttpRequest, 'headers'>): Promise<HttpReply> {
    const reply = await this.#client.send({
      ...request,
      path: this.#address.url.pathname.replace(/\/$/, '') + request.path,
      headers: {
        accept: 'application/json',
        // The gateway marks its replies as cacheable, and a proxy must not answer with an old row.
        'cache-control': 'no-cache',
        // With hbase.rest.csrf.enabled, the gateway wants this header, whatever it holds.
        'x-xsrf-header': 'wormhole',
        ...(request.body !== undefined && { 'content-type': 'application/json' }),
        ...(await this.#password.headerFor(this.#address.user)),
      },
    });
    if (reply.status === 401) this.#password.forget();
    if (!reply.isCut) return reply;
    throw new Outage('REPLY_TOO_LARGE', `${this.#title} sent over 64 MB at once.`, { mayBeRows: true });
  }

  /** What a reply means that is not the one expected. */
  refusal({ status, body }: HttpReply): Outage {
    const detail = body.toString('utf8', 0, 4000);
    const misfit = MISFITS.find(([exception]) => exception.test(detail));
    if (misfit) return new Misfit(misfit[1], `${this.#title} ${misfit[2]}`, { detail });
    const advice =
      status === 401 || status === 403
        ? "Check the instance's user, its password and its rights, and that the gateway is not read-only."
        : 'Check that the URL is that of a working REST gateway. The parked batch has its message.';
    return new Outage(`HBASE_${status}`, `${this.#title} answered ${status}. ${advice}`, {
      detail,
      transient: [429, 502, 503].includes(status),
      storeDown: status === 401,
      mayBeRows: [400, 413, 414].includes(status),
    });
  }

  close(): void {
    this.#client.close();
  }
}
