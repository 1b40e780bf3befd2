import type { Instance } from '../../spec/instance.ts';
import { type Endpoint, readEndpoint } from '../network/endpoint-url.ts';
import { requireUserWithPassword } from '../network/url-rules.ts';

const SCHEMES = {
  plain: 'http',
  secure: 'https',
  example: "https://host:8080, with the REST gateway's address and not ZooKeeper's",
};

/** HBase takes more, but the gateway reads some of those as the syntax of its URLs. */
export const FAMILY_NAME: RegExp = /^\w[\w.-]*$/;

export function readAddress(instance: Instance): Endpoint {
  const endpoint = readEndpoint(instance, SCHEMES);
  requireUserWithPassword(endpoint.user, instance);
  return endpoint;
}

export function tableProblem(database: string, table: string): string | undefined {
  if (/^[\p{L}\p{N}_]+$/u.test(database) && /^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u.test(table)) return undefined;
  return 'An HBase namespace has only letters, digits and "_". A table may also have "-", but not at its start.';
}
