import { clusterHash, readPositions, streamPartition } from '../../shared/runners/stream/positions.ts';
import { FlowCatalog } from '../../shared/storage/flow-catalog.ts';
import type { ItemTable } from '../../shared/storage/item-table.ts';
import type { ObjectStore } from '../../shared/storage/object-store.ts';
import { contentId, parseStored, storedJson } from '../../shared/storage/stored-format.ts';
import type { ClusterDescription } from '../../shared/stores/kafka/client.ts';

/**
 * A cluster's name is part of each position that a sink or the backup records, so it must not change with the
 * addresses by which the cluster is reached. The data folder keeps the first name that it gave to the cluster's id.
 */

const FORMAT = 1;
/** Every choice among so many addresses is tried. */
const MAX_ADDRESSES = 10;

export async function clusterName(
  { id, brokers }: ClusterDescription,
  given: readonly string[],
  { objects, table }: { readonly objects: ObjectStore; readonly table: ItemTable },
): Promise<string> {
  const key = `clusters/${contentId(id)}.json`;
  if (!(await objects.get(key))) {
    const name = (await nameInUse([...new Set([...given, ...brokers])], table)) ?? nameOf(brokers);
    await objects.create(key, storedJson(FORMAT, { name }));
  }
  return parseStored<{ name: string }>(await objects.get(key), FORMAT, key).name;
}

function nameOf(addresses: readonly string[]): string {
  return addresses.toSorted().join();
}

/** The first release named a cluster by the addresses that it was given, and its Streams kept a hash of that. */
async function nameInUse(addresses: readonly string[], table: ItemTable): Promise<string | undefined> {
  const hashes = new Set<string>();
  for (const stream of await new FlowCatalog(table).streams())
    for (const place of (await readPositions(table, streamPartition(stream))).keys())
      hashes.add(place.slice(0, 8));
  const choices = addresses
    .slice(0, MAX_ADDRESSES)
    .reduce<string[][]>((some, address) => some.flatMap((own) => [[...own, address], own]), [[]]);
  return choices
    .filter((choice) => choice.length > 0)
    .map(nameOf)
    .find((name) => hashes.has(clusterHash(name)));
}
