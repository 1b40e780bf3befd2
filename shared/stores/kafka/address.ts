import type { ConnectionOptions } from 'node:tls';
import { ConfigurationError } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';
import { decoded, isLoopback, requireKnownParameters, withoutPort } from '../network/url-rules.ts';

const PASSWORD_MECHANISMS = ['scram-sha-512', 'scram-sha-256', 'plain'] as const;

export type SignIn =
  | {
      readonly mechanism: (typeof PASSWORD_MECHANISMS)[number];
      readonly user: string;
      readonly secret: string;
    }
  | { readonly mechanism: 'iam'; readonly region: string };

export interface KafkaAddress {
  readonly brokers: readonly string[];
  readonly tls: false | ConnectionOptions;
  readonly signIn: SignIn | undefined;
}

const URL_PARTS = /^(?:(\w+):\/\/)?(?:([^@:/?,]+)@)?([^@?]+?)\/?(?:\?(.*))?$/;
const BROKER = /^[\w.-]+(:\d{1,5})?$/;
const MSK_HOST = /\.kafka(?:-serverless)?\.([a-z]{2}(?:-[a-z]+)+-\d)\.amazonaws\.com(?:\.cn)?$/i;

/**
 * Errors never quote the URL, in case it holds a password.
 * @param prefersPlain Off loopback too, there is TLS only if the instance asks for it or signs in.
 */
export function readAddress(
  instance: Pick<Instance, 'url' | 'password' | 'certificateAuthority'>,
  prefersPlain = false,
): KafkaAddress {
  const [, scheme = '', user, list = '', query] = URL_PARTS.exec(instance.url) ?? [];
  const hosts = list.split(',').map((broker) => broker.trim().replace(/^\w+:\/\//, ''));
  if (!hosts.every((host) => BROKER.test(host))) {
    throw new ConfigurationError(
      "Write a Kafka instance's URL like host:9092,other:9092. A password goes in password: { secret: NAME }.",
    );
  }
  const brokers = hosts.map((host) => (host.includes(':') ? host : `${host}:9092`));
  const parameters = new URLSearchParams(query);
  requireKnownParameters(parameters, ['tls', 'sasl']);

  const ca = instance.certificateAuthority;
  const mechanism = parameters.get('sasl')?.toLowerCase();
  const staysPlain = (prefersPlain && !user && !mechanism) || brokers.map(withoutPort).every(isLoopback);
  const tls = (tlsChoice(parameters.get('tls'), scheme) ?? (ca !== undefined || !staysPlain)) && { ca };
  const signIn =
    mechanism === 'iam' ? roleSignIn(brokers, tls) : passwordSignIn(mechanism, user, instance.password);
  return { brokers, tls, signIn };
}

/** Undefined for a host that is not Amazon MSK's. */
export function mskRegionOf(host: string): string | undefined {
  return MSK_HOST.exec(withoutPort(host))?.[1]?.toLowerCase();
}

function tlsChoice(parameter: string | null, scheme: string): boolean | undefined {
  if (parameter === 'true' || parameter === 'false') return parameter === 'true';
  if (parameter !== null) throw new ConfigurationError('Set tls to true or false.');
  if (/plaintext$/i.test(scheme)) return false;
  return /ssl$/i.test(scheme) ? true : undefined;
}

/** The token is good for every cluster that the role may use, so only MSK itself may be shown it. */
function roleSignIn(brokers: readonly string[], tls: KafkaAddress['tls']): SignIn {
  const [region, ...others] = new Set(brokers.map(mskRegionOf));
  if (!region || others.length > 0)
    throw new ConfigurationError(
      'sasl=iam is only for the brokers of one MSK cluster, by their amazonaws.com names.',
    );
  if (!tls || tls.ca)
    throw new ConfigurationError('sasl=iam needs TLS, without a certificateAuthority of your own.');
  return { mechanism: 'iam', region };
}

function passwordSignIn(
  named: string | undefined,
  user: string | undefined,
  password: Instance['password'],
): SignIn | undefined {
  if (!named && !user) return undefined;
  const mechanism = PASSWORD_MECHANISMS.find((own) => own === (named ?? 'scram-sha-512'));
  if (!mechanism) throw new ConfigurationError(`Set sasl to one of: ${PASSWORD_MECHANISMS.join(', ')}, iam.`);
  if (!user || !password)
    throw new ConfigurationError(
      'To sign in, write the URL like user@host:9096 and set password: { secret: NAME }.',
    );
  return { mechanism, user: decoded(user), secret: password.secret };
}
