import type { Connector } from '../connector.ts';
import { readAddress } from './address.ts';
import { readPostgresLookup } from './lookup-query.ts';
import { MAX_NAME_BYTES, sinkSettings } from './settings.ts';

export const postgres: Connector = {
  system: 'postgresql',
  sinkSettings,
  usualDatabase: 'postgres',
  checkInstance: (instance) => void readAddress(instance),
  namespaceProblem: ({ table }) =>
    Buffer.byteLength(table) > MAX_NAME_BYTES
      ? `A table's name has at most ${MAX_NAME_BYTES} bytes.`
      : undefined,
  lookupKeys: (sql) => readPostgresLookup(sql).keys,
  async connect(instance, database, { secrets }) {
    const { PostgresStore } = await import('./store.ts');
    return new PostgresStore(instance, database, secrets);
  },
};
