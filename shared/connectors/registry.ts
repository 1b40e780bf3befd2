import type { Connector } from './connector.ts';
import { custom } from './custom/connector.ts';
import { postgres } from './postgres/connector.ts';

// biome-ignore format: one line for each store.
export const CONNECTORS: readonly Connector[] = [
  postgres,
  custom,
];

export const SYSTEMS: readonly string[] = CONNECTORS.map(({ system }) => system);

export const LOOKUP_SYSTEMS: readonly string[] = CONNECTORS.filter(({ lookupKeys }) => lookupKeys).map(
  ({ system }) => system,
);

export function findConnector(system: string): Connector | undefined {
  return CONNECTORS.find((connector) => connector.system === system.toLowerCase());
}
