import { ConfigurationError } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';
import { decoded, isLoopback, passwordInUrl, urlOf } from './url-rules.ts';

/** The address of a store whose URL's scheme says whether it uses TLS. */
export interface Endpoint {
  readonly url: URL;
  readonly host: string;
  readonly user: string | undefined;
  readonly usesTls: boolean;
  readonly isLoopback: boolean;
}

export interface Schemes {
  readonly plain: string;
  readonly secure: string;
  readonly example: string;
}

/** Errors never quote the URL, in case it holds a password. @throws ConfigurationError */
export function readEndpoint(instance: Instance, { plain, secure, example }: Schemes): Endpoint {
  const url = urlOf(instance, [plain, secure]);
  if (!url) throw new ConfigurationError(`Write the URL like ${example}.`);
  if (url.password) throw passwordInUrl();
  const host = url.hostname.replace(/^\[(.*)\]$/, '$1');
  const usesTls = url.protocol === `${secure}:`;
  if (url.search && (usesTls || url.search !== '?tls=disable'))
    throw new ConfigurationError(`The URL's only parameter is tls=disable, with ${plain}://.`);
  if (!usesTls && !isLoopback(host) && !url.search)
    throw new ConfigurationError(`Use ${secure}://, or add ?tls=disable to send rows unencrypted.`);
  return { url, host, user: decoded(url.username) || undefined, usesTls, isLoopback: isLoopback(host) };
}
