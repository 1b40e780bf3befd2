import { ConfigurationError } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';
import { type Endpoint, readEndpoint } from '../network/endpoint-url.ts';

export const CONFLUENT_EXAMPLE = 'https://user@host:8081';
export const GLUE_EXAMPLE = 'https://glue.us-east-1.amazonaws.com/REGISTRY';
const GLUE_HOST = /(?:^|\.)glue(?:-fips)?\.([a-z]{2}(?:-[a-z]+)+-\d)\.(?:vpce\.)?amazonaws\.com(?:\.cn)?$/;

export interface GlueAddress {
  readonly endpoint: string;
  readonly region: string;
  /** Where a sink registers its schemas. An id is enough to read one. */
  readonly registryName: string;
}

export function confluentAddress(instance: Instance): Endpoint {
  const endpoint = readEndpoint(instance, { plain: 'http', secure: 'https', example: CONFLUENT_EXAMPLE });
  if (instance.password && !endpoint.user)
    throw new ConfigurationError(`A password needs its user. Write the URL like ${CONFLUENT_EXAMPLE}.`);
  return endpoint;
}

/** Requests are signed with the platform's role, so they may go only to AWS. */
export function glueAddress(instance: Instance): GlueAddress {
  if (instance.password)
    throw new ConfigurationError("Glue takes the platform's own AWS role. Remove the password.");
  const schemes = { plain: 'http', secure: 'https', example: GLUE_EXAMPLE };
  const { url, host, user, usesTls, isLoopback } = readEndpoint(instance, schemes);
  const region = isLoopback ? 'us-east-1' : usesTls && GLUE_HOST.exec(host)?.[1];
  const name = /^\/([\w$.-]*)\/?$/.exec(url.pathname)?.[1];
  if (!region || user || name === undefined)
    throw new ConfigurationError(`Give Glue's own endpoint, like ${GLUE_EXAMPLE}.`);
  return { endpoint: url.origin, region, registryName: name || 'default-registry' };
}
