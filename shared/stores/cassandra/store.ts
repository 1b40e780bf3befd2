import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { KeyedSink } from '../keyed/sink.ts';
import { CassandraConnection } from './connection.ts';
import { keyedTable } from './keyed-table.ts';
import { lookUp } from './lookup.ts';
import { findKeyspace } from './table.ts';

export function openCassandra(instance: Instance, keyspace: string, secrets: Secrets): Store {
  const connection = new CassandraConnection(instance, secrets);
  return {
    sink: (target) => new KeyedSink((shape, use) => keyedTable(connection, target, shape, use)),
    lookup: (target) => ({ fetch: (request) => lookUp(connection, keyspace, target, request) }),
    ping: async () => void (await findKeyspace(connection, keyspace)),
    close: () => connection.close(),
  };
}
