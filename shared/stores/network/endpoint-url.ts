import { ConfigurationError } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';
import { decoded, isLoopback, passwordInUrl, requireKnownParameters, urlOf } from './url-rules.ts';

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
  /** The URL's parameters, beside `tls`. */
  readonly parameters?: readonly string[];
}

/** Errors never quote the URL, in case it holds a password. @throws ConfigurationError */
export function readEndpoint(
  instance: Instance,
  { plain, secure, example, parameters = [] }: Schemes,
): Endpoint {
  const url = urlOf(instance, [plain, secure]);
  if (!url) throw new ConfigurationError(`Write the URL like ${example}.`);
  if (url.password) throw passwordInUrl();
  const host = url.hostname.replace(/^\[(.*)\]$/, '$1');
  const [usesTls, tls] = [url.protocol === `${secure}:`, url.searchParams.get('tls')];
  requireKnownParameters(url.searchParams, [...parameters, 'tls']);
  if (tls !== null && (usesTls || tls !== 'disable'))
    throw new ConfigurationError(`The URL's tls can only be tls=disable, with ${plain}://.`);
  if (!usesTls && !isLoopback(host) && tls === null)
    throw new ConfigurationError(`Use ${secure}://, or add ?tls=disable to send rows unencrypted.`);
  return { url, host, user: decoded(url.username) || undefined, usesTls, isLoopback: isLoopback(host) };
}

/** A list of hosts is no URL to the standard parser, so each is read as if it stood alone. @throws ConfigurationError */
export function readEndpoints(instance: Instance, schemes: Schemes): Endpoint[] {
  const [, head = '', hosts = '', tail = ''] =
    /^(\w+:\/\/(?:[^/?]*@)?)([^/?]*)(.*)$/s.exec(instance.url) ?? [];
  return hosts
    .split(',')
    .map((host) => readEndpoint({ ...instance, url: head + host.trim() + tail }, schemes));
}
