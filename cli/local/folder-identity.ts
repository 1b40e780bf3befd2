import { randomUUID } from 'node:crypto';
import type { ObjectStore } from '../../shared/storage/object-store.ts';

const KEY = 'identity';

/** A name that a data folder keeps for life, so that its offsets and consumer groups are never another's. */
export async function folderIdentity(objects: ObjectStore): Promise<string> {
  await objects.create(KEY, Buffer.from(`wormhole-local-${randomUUID().slice(0, 13)}`));
  return String(await objects.get(KEY));
}
