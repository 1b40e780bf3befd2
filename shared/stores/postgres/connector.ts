import type { Connector } from '../connector.ts';
import { settingsOfOneTable, settingsProblems, versionTableReach } from '../sql/settings.ts';
import { MAX_NAME_BYTES, readAddress, readPostgresLookup, sinkSettings } from './settings.ts';

export const postgres: Connector = {
  system: 'postgresql',
  profile: {
    title: 'Postgres',
    modes: ['upsert', 'append'],
    converges: true,
    appends: 'exactlyOnce',
    readsBack: true,
    scans: true,
    url: '`postgres://user@host:5432`',
    namespace: 'The database and the table',
    guarantee:
      'Each batch is one transaction, in which `on conflict` compares `ums_id_` and writes in one step.',
    testedAgainst: 'PostgreSQL 15, directly and through PgBouncer 1.18, with TLS; PGlite',
    notTestedAgainst: 'RDS, RDS Proxy. A full disk is simulated by its error code.',
  },
  sinkSettings,
  settingsProblems,
  settingsOfOneTable,
  readsByColumn: true,
  sinkReach: ({ system, instance, database }, { schema, versionTable }) =>
    schema === undefined
      ? versionTableReach({ system, instance, database }, versionTable)
      : {
          grant: `${system}.${instance}.${database}.*`,
          setting: 'schema',
          reason: 'A namespace does not name a schema, so choosing one takes the whole database.',
        },
  usualDatabase: 'postgres',
  checkInstance: (instance) => void readAddress(instance),
  namespaceProblem: ({ table }) =>
    Buffer.byteLength(table) > MAX_NAME_BYTES
      ? `A table's name has at most ${MAX_NAME_BYTES} bytes.`
      : undefined,
  lookupKeys: (sql) => readPostgresLookup(sql).keys,
  connect: async (instance, database, { secrets }) =>
    (await import('./store.ts')).openPostgres(instance, database, secrets),
};
