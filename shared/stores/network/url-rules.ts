import { ConfigurationError } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';

/** The rules that the stores' URLs share. An error never quotes a URL, in case it holds a password. */

/** Undefined unless the instance's URL has a host and one of these schemes. */
export function urlOf({ url: text }: Instance, schemes: readonly string[]): URL | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url?.hostname && schemes.includes(url.protocol.slice(0, -1)) ? url : undefined;
}

/** The host has no port. An IPv6 address may have its brackets. */
export function isLoopback(host: string): boolean {
  return /^(localhost|127\.\d+\.\d+\.\d+|::1|\[::1\])$/.test(host);
}

export function withoutPort(host: string): string {
  return host.replace(/:\d+$/, '');
}

export function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new ConfigurationError('The URL has a stray "%". Write it as %25.');
  }
}

export function passwordInUrl(): ConfigurationError {
  return new ConfigurationError('Take the password out of the URL, and set password: { secret: NAME }.');
}

export function requireUserWithPassword(user: string | undefined, { password }: Instance): void {
  if (Boolean(user) === Boolean(password)) return;
  throw new ConfigurationError(
    'A user in the URL and password: { secret: NAME } go together. Give both or neither.',
  );
}

export function requireKnownParameters(parameters: URLSearchParams, known: readonly string[]): void {
  const unknown = [...parameters.keys()].find((name) => !known.includes(name));
  if (!unknown) return;
  const accepted = `${known.join(known.length === 2 ? ' and ' : ', ')} ${known.length === 1 ? 'is' : 'are'}`;
  throw new ConfigurationError(`The URL parameter "${unknown}" is not supported; only ${accepted}.`);
}
