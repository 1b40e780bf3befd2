import * as z from 'zod';
import { at } from '../../core/collections.ts';
import { ConfigurationError } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';
import { readEndpoints } from '../network/endpoint-url.ts';
import { requireUserWithPassword } from '../network/url-rules.ts';
import { sqlSinkSettings } from '../sql/settings.ts';

export interface CassandraAddress {
  readonly hosts: readonly string[];
  /** Nodes find each other without their ports, so all have the same one. */
  readonly port: number;
  readonly user: string | undefined;
  readonly usesTls: boolean;
  readonly datacenter: string | undefined;
}

const SCHEMES = {
  plain: 'cassandra',
  secure: 'cassandras',
  example: 'cassandras://user@host:9042,other:9042',
  parameters: ['datacenter'],
};

export function readAddress(instance: Instance): CassandraAddress {
  const nodes = readEndpoints(instance, SCHEMES);
  const { url, user, usesTls } = at(nodes, 0);
  const [port = '9042', ...otherPorts] = new Set(nodes.flatMap((node) => node.url.port || []));
  if (otherPorts.length > 0) throw new ConfigurationError('Give all the hosts of the URL the same port.');
  if (url.pathname.length > 1)
    throw new ConfigurationError('Take the keyspace out of the URL. Part 3 of a namespace names it.');
  requireUserWithPassword(user, instance);
  const datacenter = url.searchParams.get('datacenter') || undefined;
  return { hosts: nodes.map(({ host }) => host), port: Number(port), user, usesTls, datacenter };
}

const { createTable, evolve, onRounding } = sqlSinkSettings.shape;

export const sinkSettings = z.object({
  createTable,
  evolve: evolve.describe('Add the columns that the table lacks.'),
  onRounding,
});

export type CassandraSinkSettings = z.output<typeof sinkSettings>;
