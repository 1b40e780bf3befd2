import type { Connector } from '../connector.ts';
import { readSimpleLookup } from '../simple-lookup.ts';
import { readAddress, sinkSettings } from './settings.ts';

export const cassandra: Connector = {
  system: 'cassandra',
  profile: {
    title: 'Cassandra',
    modes: ['upsert', 'append'],
    converges: true,
    appends: 'exactlyOnce',
    readsBack: true,
    scans: true,
    url: '`cassandras://user@host:9042,other:9042`',
    namespace: 'The keyspace and the table',
    guarantee:
      'An upsert reads the stored `ums_id_`, and writes in a lightweight transaction, on condition that it is still the same.',
    testedAgainst: 'Cassandra 5.0 on one node, with TLS and a password',
    notTestedAgainst: 'A cluster of several nodes, Amazon Keyspaces, ScyllaDB, Astra',
  },
  sinkSettings,
  usualDatabase: 'system',
  readsByColumn: true,
  namespaceProblem: ({ database, table }) =>
    /^\w+$/.test(database) && /^[\w*]+$/.test(table)
      ? undefined
      : 'The name of a keyspace or a table in Cassandra has only ASCII letters, digits and "_".',
  checkInstance: (instance) => void readAddress(instance),
  lookupKeys: (sql) => readSimpleLookup(sql).keys,
  connect: async (instance, database, { secrets }) =>
    (await import('./store.ts')).openCassandra(instance, database, secrets),
};
