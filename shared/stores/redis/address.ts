import { ConfigurationError } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';
import { type Endpoint, readEndpoint } from '../network/endpoint-url.ts';

export interface RedisAddress extends Endpoint {
  readonly port: number;
  readonly databaseNumber: number;
}

const SCHEMES = { plain: 'redis', secure: 'rediss', example: 'rediss://user@host:6379/0' };

export function readAddress(instance: Instance): RedisAddress {
  const endpoint = readEndpoint(instance, SCHEMES);
  const { port, pathname } = endpoint.url;
  if (!/^\/?\d{0,5}$/.test(pathname))
    throw new ConfigurationError(`The URL's path is a database's number, as in ${SCHEMES.example}.`);
  return { ...endpoint, port: Number(port || 6379), databaseNumber: Number(pathname.slice(1)) };
}
