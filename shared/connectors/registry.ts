import type { Connector } from './connector.ts';
import { postgres } from './postgres/connector.ts';

const CONNECTORS: readonly Connector[] = [postgres];

export const SYSTEMS: readonly string[] = CONNECTORS.map(({ system }) => system);

export function findConnector(system: string): Connector | undefined {
  return CONNECTORS.find((connector) => connector.system === system.toLowerCase());
}
