import type { Connector } from '../connector.ts';
import { settingsOfOneTable, settingsProblems, versionTableReach } from '../sql/settings.ts';
import { oracleSinkSettings, readAddress, readOracleLookup } from './settings.ts';

export const oracle: Connector = {
  system: 'oracle',
  profile: {
    title: 'Oracle',
    modes: ['upsert', 'append'],
    converges: true,
    appends: 'exactlyOnce',
    readsBack: true,
    url: '`oracle://user@host:1521/service`',
    namespace: 'The schema and the table',
    guarantee:
      'Each batch is one transaction, in which a `merge` compares `ums_id_` and writes the row in one step. **It has never run against a real Oracle server.**',
    testedAgainst:
      'A double of the driver, with its SQL run by H2 2.1 in Oracle mode; the real driver only up to the TLS handshake',
    notTestedAgainst: 'Any Oracle server',
  },
  sinkSettings: oracleSinkSettings,
  settingsProblems,
  settingsOfOneTable,
  readsByColumn: true,
  sinkReach: (namespace, { versionTable }) => versionTableReach(namespace, versionTable),
  lookupReachesInstance: true,
  usualDatabase: 'system',
  checkInstance: (instance) => void readAddress(instance),
  namespaceProblem: ({ table }) =>
    Buffer.byteLength(table) > 128 ? "A table's name has at most 128 bytes." : undefined,
  lookupKeys: (sql) => readOracleLookup(sql).keys,
  connect: async (instance, database, { secrets }) =>
    (await import('./store.ts')).openOracle(instance, database, secrets),
};
