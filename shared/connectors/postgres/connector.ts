import type { Connector } from '../connector.ts';
import { readAddress } from './address.ts';
import { sinkSettings } from './settings.ts';

export const postgres: Connector = {
  system: 'postgresql',
  sinkSettings,
  checkInstance: (instance) => void readAddress(instance),
  async connect(instance, database, secrets) {
    const { PostgresStore } = await import('./store.ts');
    return new PostgresStore(instance, database, secrets);
  },
};
