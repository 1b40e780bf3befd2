import type { Connector } from '../connector.ts';
import { readAddress, sinkSettings } from './settings.ts';

export const clickhouse: Connector = {
  system: 'clickhouse',
  profile: {
    title: 'ClickHouse',
    modes: ['upsert', 'append'],
    converges: true,
    appends: 'atLeastOnce',
    readsBack: true,
    scans: true,
    url: '`https://user@host:8443`',
    namespace: 'The database and the table',
    guarantee:
      'An upsert inserts into a `ReplacingMergeTree(ums_id_)`, which keeps the greatest version of each key. Only a query with `final` is sure to see one row for a key.',
    testedAgainst:
      'ClickHouse 18.16 over HTTP; ClickHouse 26.7 as chdb, behind a stand-in for its HTTP interface. `Map`, `Tuple` and `JSON` columns only on 26.7.',
    notTestedAgainst:
      "A current server's own HTTP interface, ClickHouse Cloud, replicated or distributed tables, TLS",
  },
  sinkSettings,
  usualDatabase: 'default',
  checkInstance: (instance) => void readAddress(instance),
  connect: async (instance, database, { secrets }) =>
    (await import('./store.ts')).openClickHouse(instance, database, secrets),
};
