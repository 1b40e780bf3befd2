import { Overload } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import { parseExactly } from '../../formats/json-text.ts';
import type { Instance } from '../../spec/instance.ts';
import { HttpClient, Password } from '../network/http-client.ts';
import { faultIn, serverOutage } from './errors.ts';
import { type OpenSearchAddress, readAddress } from './settings.ts';
import type { Headers, Sign } from './signature.ts';

const MAX_CONNECTIONS = 4;
const MAX_REPLY_BYTES = 256_000_000;
const REQUEST_TIMEOUT_MS = 60_000;

export interface Request {
  readonly method: 'GET' | 'HEAD' | 'POST' | 'PUT';
  readonly path: readonly string[];
  readonly query?: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly timeoutMs?: number;
}

/**
 * Speaks plain HTTP, because the makers' clients round decimals, and Elasticsearch's refuses OpenSearch.
 * It follows no redirect, so that credentials go to the instance's host alone.
 */
export class Client {
  readonly #address: OpenSearchAddress;
  readonly #http: HttpClient;
  #sign: Promise<Sign> | undefined;
  readonly #password: Password;

  constructor(instance: Instance, secrets: Secrets) {
    this.#address = readAddress(instance);
    this.#password = new Password(instance, secrets);
    this.#http = new HttpClient({
      title: `${instance.system}.${instance.name}`,
      url: this.#address.url,
      certificateAuthority: instance.certificateAuthority,
      maxConnections: MAX_CONNECTIONS,
      timeoutMs: REQUEST_TIMEOUT_MS,
      maxReplyBytes: MAX_REPLY_BYTES,
    });
  }

  /** The reply's text. @throws Outage unless its status is one of success. */
  async send(request: Request): Promise<string> {
    const hadPassword = this.#password.isKept;
    const { status, body } = await this.#exchange(request);
    if (status >= 200 && status < 300) return body;
    if (status === 401) this.#password.forget();
    // The password may have been rotated since it was read.
    if (status === 401 && hadPassword) return this.send(request);
    throw serverOutage(status, faultIn(body));
  }

  /** For a reply with documents. None of its numbers is rounded. */
  async read<Reply>(request: Request): Promise<Reply> {
    return parseExactly(await this.send(request)) as Reply;
  }

  close(): void {
    this.#http.close();
  }

  async #exchange(request: Request): Promise<{ status: number; body: string }> {
    const url = new URL(this.#address.url);
    url.pathname = `${url.pathname.replace(/\/$/, '')}/${request.path.map(encodeURIComponent).join('/')}`;
    url.search = new URLSearchParams(request.query).toString();
    const headers = await this.#headers(request, url);
    const { method, body, timeoutMs } = request;
    const reply = await this.#http.send({
      method,
      path: url.pathname + url.search,
      headers,
      body,
      timeoutMs,
    });
    if (reply.isCut)
      throw new Overload(
        'REPLY_TOO_LARGE',
        "The search cluster's reply is too large. Lower the lookup's batchSize.",
      );
    return { status: reply.status, body: reply.body.toString() };
  }

  async #headers({ method, path, body }: Request, url: URL): Promise<Headers> {
    const headers = { 'content-type': path.at(-1) === '_bulk' ? 'application/x-ndjson' : 'application/json' };
    const { user, awsRegion, hasApiKey } = this.#address;
    if (awsRegion) {
      this.#sign ??= import('./signature.ts').then(({ awsSigner }) => awsSigner(awsRegion));
      return (await this.#sign)(method, url, headers, body);
    }
    if (hasApiKey) return { ...headers, authorization: `ApiKey ${(await this.#password.text()).trim()}` };
    return { ...headers, ...(await this.#password.headerFor(user)) };
  }
}
