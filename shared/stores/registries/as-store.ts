import type { SchemaRegistry, Store } from '../connector.ts';

export const TIMEOUT_MS = 5000;

/** A registry is opened, rested and tested like any store. No namespace can name it as a sink. */
export function asStore(registry: SchemaRegistry & Pick<Store, 'ping' | 'close'>): Store {
  return {
    registry,
    sink() {
      throw new TypeError('A schema registry takes no rows.');
    },
    ping: async () => registry.ping?.(),
    close: () => registry.close(),
  };
}
