import type { Connector } from '../connector.ts';
import { layoutWarnings } from '../documents/layout.ts';
import { readSimpleLookup } from '../simple-lookup.ts';
import { readAddress, sinkSettings } from './settings.ts';

export const mongodb: Connector = {
  system: 'mongodb',
  profile: {
    title: 'MongoDB',
    modes: ['upsert', 'append'],
    converges: true,
    appends: 'atLeastOnce',
    readsBack: true,
    scans: true,
    url: '`mongodb://user@host:27017`, or `mongodb+srv://user@host`',
    namespace: 'The database and the collection',
    guarantee:
      'Each upsert is one operation whose filter compares `ums_id_`. The unique `_id` settles a race between two first inserts, and the loser tries again.',
    testedAgainst: 'MongoDB 8.3, as a single server',
    notTestedAgainst: 'A replica set, sharding, Atlas, DocumentDB, TLS',
  },
  sinkSettings,
  sinkWarnings: layoutWarnings,
  usualDatabase: 'admin',
  checkInstance: (instance) => void readAddress(instance),
  namespaceProblem({ database, table }) {
    if (/[/\\ "$\0]/.test(database) || Buffer.byteLength(database) > 63)
      return 'A database\'s name has at most 63 bytes, no spaces and none of / \\ " $.';
    return /[$\0]/.test(table) ? "A collection's name has no $." : undefined;
  },
  lookupKeys: (sql) => readSimpleLookup(sql).keys,
  connect: async (instance, database, { secrets }) =>
    (await import('./store.ts')).openMongo(instance, database, secrets),
};
