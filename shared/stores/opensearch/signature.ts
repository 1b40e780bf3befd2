import { createHash, createHmac } from 'node:crypto';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { SignatureV4 } from '@smithy/signature-v4';

export type Headers = Record<string, string>;
export type Sign = (method: string, url: URL, headers: Headers, body: string | undefined) => Promise<Headers>;

/** Signs with the function's own role. The host is among the signed headers, so no other can use the signature. */
export function awsSigner(region: string): Sign {
  const signer = new SignatureV4({ service: 'es', region, credentials: defaultProvider(), sha256: Sha256 });
  return async (method, { protocol, hostname, host, pathname, searchParams }, headers, body) => {
    const query = Object.fromEntries(searchParams);
    const request = {
      method,
      protocol,
      hostname,
      path: pathname,
      query,
      headers: { ...headers, host },
      body,
    };
    return (await signer.sign(request)).headers;
  };
}

class Sha256 {
  readonly #hash: { update(data: string | Uint8Array): unknown; digest(): Buffer };

  constructor(key?: unknown) {
    this.#hash = key === undefined ? createHash('sha256') : createHmac('sha256', key as string | Uint8Array);
  }

  update(data: unknown): void {
    this.#hash.update(data as string | Uint8Array);
  }

  async digest(): Promise<Uint8Array> {
    return this.#hash.digest();
  }
}
