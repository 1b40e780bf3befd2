import type { ConnectionOptions } from 'node:tls';
import { ConfigurationError } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';
import { decoded, isLoopback, passwordInUrl, requireKnownParameters, urlOf } from '../network/url-rules.ts';

export interface SqlAddress {
  readonly host: string;
  readonly port: number;
  readonly user: string | undefined;
  readonly ssl: false | ConnectionOptions;
}

export interface UrlForm {
  readonly title: string;
  /** The first is the usual one. */
  readonly schemes: readonly string[];
  readonly port: number;
  readonly path?: string;
}

/** Errors never quote the URL, in case it holds a password. */
export function readSqlAddress(instance: Instance, { title, schemes, port, path = '' }: UrlForm): SqlAddress {
  const url = urlOf(instance, schemes);
  if (!url) {
    throw new ConfigurationError(`Write the ${title} URL like ${schemes[0]}://user@host:${port}${path}.`);
  }
  if (url.password) throw passwordInUrl();
  requireKnownParameters(url.searchParams, ['sslmode']);

  const host = decoded(url.hostname).replace(/^\[(.*)\]$/, '$1');
  const sslMode = url.searchParams.get('sslmode') ?? (isLocalHost(host) ? 'disable' : 'verify-full');
  return {
    host,
    port: Number(url.port || port),
    user: decoded(url.username) || undefined,
    ssl: tlsOptions(sslMode, instance.certificateAuthority),
  };
}

/** A host that starts with "/" is a Unix socket. */
export function isLocalHost(host: string): boolean {
  return isLoopback(host) || host.startsWith('/');
}

function tlsOptions(sslMode: string, ca: string | undefined): false | ConnectionOptions {
  if (sslMode === 'disable') return false;
  if (sslMode === 'require') return { rejectUnauthorized: false };
  if (sslMode === 'verify-full') return { ca };
  throw new ConfigurationError('Set sslmode to verify-full, require or disable.');
}
