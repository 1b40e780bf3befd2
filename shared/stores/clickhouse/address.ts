import type { Instance } from '../../spec/instance.ts';
import { type Endpoint, readEndpoint } from '../network/endpoint-url.ts';

export function readAddress(instance: Instance): Endpoint {
  return readEndpoint(instance, { plain: 'http', secure: 'https', example: 'https://user@host:8443' });
}
