import { cassandra } from './cassandra/connector.ts';
import { clickhouse } from './clickhouse/connector.ts';
import type { Connector, InstanceKind } from './connector.ts';
import { custom } from './custom/connector.ts';
import { dynamodb } from './dynamodb/connector.ts';
import { hbase } from './hbase/connector.ts';
import { http } from './http/connector.ts';
import { kafka } from './kafka/connector.ts';
import { mongodb } from './mongodb/connector.ts';
import { mariadb, mysql } from './mysql/connector.ts';
import { elasticsearch, es, opensearch } from './opensearch/connector.ts';
import { oracle } from './oracle/connector.ts';
import { phoenix } from './phoenix/connector.ts';
import { postgres } from './postgres/connector.ts';
import { redis } from './redis/connector.ts';
import { REGISTRY_KINDS } from './registries/kinds.ts';
import { s3 } from './s3/connector.ts';

// biome-ignore format: one line for each store.
export const CONNECTORS: readonly Connector[] = [
  postgres,
  mysql, mariadb,
  oracle,
  opensearch, elasticsearch, es,
  mongodb,
  redis,
  dynamodb,
  hbase,
  cassandra,
  kafka,
  clickhouse,
  phoenix,
  s3,
  http,
  custom,
];

export const SYSTEMS: readonly string[] = CONNECTORS.map(({ system }) => system);

export const LOOKUP_SYSTEMS: readonly string[] = CONNECTORS.filter(({ lookupKeys }) => lookupKeys).map(
  ({ system }) => system,
);

export function findConnector(system: string): Connector | undefined {
  return CONNECTORS.find((connector) => connector.system === system.toLowerCase());
}

export function findInstanceKind(system: string): InstanceKind | undefined {
  return findConnector(system) ?? REGISTRY_KINDS.find((kind) => kind.system === system);
}
