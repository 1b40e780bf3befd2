import type { Connector } from '../connector.ts';
import { readHBaseLookup } from './lookup-query.ts';
import { readAddress, rowKeyProblems, sinkSettings, tableProblem } from './settings.ts';

export const hbase: Connector = {
  system: 'hbase',
  profile: {
    title: 'HBase',
    modes: ['upsert'],
    converges: true,
    appends: 'atLeastOnce',
    readsBack: true,
    url: '`https://host:8080`, the REST gateway',
    namespace: "HBase's namespace and table",
    guarantee:
      "A row is written by check-and-put, which succeeds only if the stored `ums_id_` has not changed since the sink read it. **This store has not run against HBase's real REST gateway.**",
    testedAgainst: 'A standalone HBase 2.5.10, behind a stand-in for its REST gateway',
    notTestedAgainst: 'The real REST gateway, a cluster of several servers, TLS. Kerberos is not supported.',
  },
  sinkSettings,
  settingsProblems: ({ rowKey, keys }) => rowKeyProblems(rowKey, keys),
  settingsOfOneTable: ({ rowKey }) => (rowKey ? ['rowKey'] : []),
  usualDatabase: 'default',
  checkInstance: (instance) => void readAddress(instance),
  namespaceProblem: ({ database, table }) => tableProblem(database, table),
  lookupKeys: (sql) => readHBaseLookup(sql).keys,
  connect: async (instance, database, { secrets }) =>
    (await import('./store.ts')).openHBase(instance, database, secrets),
};
