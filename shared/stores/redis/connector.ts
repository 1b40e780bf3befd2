import type { Connector } from '../connector.ts';
import { readAddress, readRedisLookup, sinkSettings } from './settings.ts';

export const redis: Connector = {
  system: 'redis',
  profile: {
    title: 'Redis',
    modes: ['upsert'],
    converges: true,
    appends: 'atLeastOnce',
    readsBack: true,
    scans: true,
    url: '`rediss://user@host:6379/0`',
    namespace: "The `DATABASE` and `TABLE` in a hash's name, `DATABASE_TABLE_KEY`",
    guarantee:
      'A script compares `ums_id_` digit by digit and writes the hash in one step. A hash that expires or is evicted takes its version with it.',
    testedAgainst: 'Redis 8.8: one server, a cluster and Sentinel, with TLS, passwords and failovers',
    notTestedAgainst: 'ElastiCache, MemoryDB, Valkey',
  },
  sinkSettings,
  sinkWarnings: ({ expireSeconds }) =>
    expireSeconds === undefined
      ? []
      : [
          {
            path: ['expireSeconds'],
            message:
              'Order matters here: an expired hash forgets its version, so a late or replayed change can bring back an old or deleted row.',
          },
        ],
  sinkReach: ({ system, instance }, { keyPrefix }) => ({
    grant: `${system}.${instance}.*.*`,
    setting: keyPrefix === false ? 'keyPrefix' : 'namespace',
    reason: "Redis has no tables: a row's key can spell the name of a hash in another namespace.",
  }),
  settingsOfOneTable: ({ keyPrefix }) => (keyPrefix === false ? ['keyPrefix'] : []),
  lookupReachesInstance: true,
  checkInstance: (instance) => void readAddress(instance),
  lookupKeys: (sql) => readRedisLookup(sql).keys,
  connect: async (instance, database, { secrets }) =>
    (await import('./store.ts')).openRedis(instance, database, secrets),
};
