import type { Connector } from '../connector.ts';
import { settingsOfOneTable, settingsProblems, sqlSinkSettings, versionTableReach } from '../sql/settings.ts';
import { readAddress, readMysqlLookup } from './settings.ts';

export const mysql: Connector = {
  system: 'mysql',
  profile: {
    title: 'MySQL and MariaDB',
    modes: ['upsert', 'append'],
    converges: true,
    appends: 'exactlyOnce',
    readsBack: true,
    scans: true,
    url: '`mysql://user@host:3306`',
    namespace: 'The database and the table',
    guarantee:
      'Each batch is one InnoDB transaction, which holds the lock on a row from comparing `ums_id_` until the commit.',
    testedAgainst: 'MySQL 9.6, MariaDB 10.11',
    notTestedAgainst: 'MySQL 8, RDS, Aurora, Galera, a connection pooler, TLS with a trusted certificate',
  },
  sinkSettings: sqlSinkSettings,
  settingsProblems,
  settingsOfOneTable,
  readsByColumn: true,
  sinkReach: (namespace, { versionTable }) => versionTableReach(namespace, versionTable),
  lookupReachesInstance: true,
  usualDatabase: 'information_schema',
  checkInstance: (instance) => void readAddress(instance),
  namespaceProblem: ({ table }) =>
    table.length > 64 ? "A table's name has at most 64 characters." : undefined,
  lookupKeys: (sql) => readMysqlLookup(sql).keys,
  connect: async (instance, database, { secrets }) =>
    (await import('./store.ts')).openMysql(instance, database, secrets),
};

export const mariadb: Connector = { ...mysql, system: 'mariadb' };
