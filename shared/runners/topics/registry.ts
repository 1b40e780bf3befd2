import type { ItemKey, ItemTable } from '../../storage/item-table.ts';
import type { MappingSettings } from './mapping-settings.ts';

/**
 * What deployments have told the reconciler. It is in the table, and not in the function's variables,
 * because it has to change at exact points of a deployment and of its rollback.
 */

/** Says that the stack declares a topic, and so owns its mapping. */
export interface Claim {
  readonly topic: string;
  readonly sinceMs: number;
}

/** Every partition of the registry and of the reconciler's lease begins with this. */
export const TOPICS_PARTITION = 'topics';

/** The settings of each deployed Stream, by its name. */
export function readStreams(table: ItemTable): Promise<Map<string, MappingSettings>> {
  return read(table, TOPICS_PARTITION);
}

/** Null withdraws the Stream. */
export function setStream(table: ItemTable, stream: string, settings: MappingSettings | null): Promise<void> {
  return write(table, { partition: TOPICS_PARTITION, sort: stream }, settings);
}

export async function readClaims(table: ItemTable, stream: string): Promise<Claim[]> {
  return [...(await read<Claim>(table, `${TOPICS_PARTITION}#${stream}`)).values()];
}

/** A claim has an id of its own, because a topic has two while its mapping is being replaced. */
export function setClaim(table: ItemTable, stream: string, id: string, claim: Claim | null): Promise<void> {
  return write(table, { partition: `${TOPICS_PARTITION}#${stream}`, sort: id }, claim);
}

async function read<Body>(table: ItemTable, partition: string): Promise<Map<string, Body>> {
  const bodies = new Map<string, Body>();
  for await (const { sort, body } of table.list<Body | null>(partition)) {
    if (body !== null) bodies.set(sort, body);
  }
  return bodies;
}

async function write(table: ItemTable, key: ItemKey, body: unknown): Promise<void> {
  const version = ((await table.get(key))?.version ?? 0) + 1;
  if (!(await table.putIfNewer({ ...key, version, body })))
    throw new Error(`The item ${key.partition}/${key.sort} changed during the deployment. Deploy again.`);
}
