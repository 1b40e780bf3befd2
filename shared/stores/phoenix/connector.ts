import type { Connector } from '../connector.ts';
import { readAddress, readPhoenixLookup, sinkSettings } from './settings.ts';

export const phoenix: Connector = {
  system: 'phoenix',
  profile: {
    title: 'Phoenix',
    modes: ['upsert'],
    converges: true,
    appends: 'atLeastOnce',
    readsBack: true,
    url: '`https://user@host:8765`, the Query Server',
    namespace: 'The schema (`default` for none) and the table, both put in upper case',
    guarantee:
      'Each row is one `UPSERT ... ON DUPLICATE KEY UPDATE`, which compares `ums_id_` and writes while HBase holds the lock on the row.',
    testedAgainst: 'Phoenix 5.2.1 on a standalone HBase 2.5.10, through Query Server 6.0.0',
    notTestedAgainst:
      'A cluster of several servers, secondary indexes, namespace mapping, TLS, a server that asks for a password',
  },
  sinkSettings,
  lookupReachesInstance: true,
  usualDatabase: 'default',
  checkInstance: (instance) => void readAddress(instance),
  namespaceProblem: ({ database, table }) =>
    [database, table].every((name) => /^\w[\w-]*$/.test(name))
      ? undefined
      : 'The names of a Phoenix schema and table have only ASCII letters, digits, "_" and "-".',
  lookupKeys: (sql) => readPhoenixLookup(sql).keys,
  connect: async (instance, _database, { secrets }) =>
    (await import('./store.ts')).openPhoenix(instance, secrets),
};
