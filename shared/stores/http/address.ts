import { ConfigurationError } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';
import { decoded, isLoopback, passwordInUrl, urlOf } from '../network/url-rules.ts';
import { HEADER_NAME } from './settings.ts';

export interface HttpAddress {
  readonly url: URL;
  /** Without a final "/". */
  readonly basePath: string;
  readonly user: string | undefined;
  readonly secretHeader: string | undefined;
}

const PARAMETERS = ['secretHeader', 'plainText'];

/** Errors never quote the URL, in case it holds a password. */
export function readAddress(instance: Instance): HttpAddress {
  const url = urlOf(instance, ['http', 'https']);
  if (!url || url.hash) throw new ConfigurationError('Write an HTTP URL like https://host/path.');
  if (url.password) throw passwordInUrl();
  if ([...url.searchParams.keys()].some((name) => !PARAMETERS.includes(name)))
    throw new ConfigurationError(
      `The URL takes only ${PARAMETERS.join(' and ')}. Put a query in the sink's urlParams.`,
    );
  const isExposed = url.protocol === 'http:' && !isLoopback(url.hostname);
  if (isExposed && instance.password && url.searchParams.get('plainText') !== 'true')
    throw new ConfigurationError(
      'The secret would travel unencrypted. Use https, or add ?plainText=true to the URL.',
    );
  const secretHeader = url.searchParams.get('secretHeader')?.toLowerCase();
  if (secretHeader !== undefined && (!HEADER_NAME.test(secretHeader) || url.username))
    throw new ConfigurationError("Give secretHeader a header's name, and the URL no user.");
  if ((secretHeader || url.username) && !instance.password)
    throw new ConfigurationError('Signing in needs password: { secret: NAME }.');
  return {
    url,
    basePath: url.pathname.replace(/\/+$/, ''),
    user: decoded(url.username) || undefined,
    secretHeader,
  };
}
