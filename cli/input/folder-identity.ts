import { randomUUID } from 'node:crypto';
import type { ObjectStore } from '../../shared/storage/object-store.ts';
import { parseStored, storedJson } from '../../shared/storage/stored-format.ts';

const KEY = 'folder.json';
/** It also stands for the folder's layout and its embedded databases, which have no format of ours. */
const FORMAT = 1;

/** A name that a data folder keeps for life, so that its offsets and consumer groups are never another's. */
export async function folderIdentity(objects: ObjectStore): Promise<string> {
  const identity = `wormhole-local-${randomUUID().slice(0, 13)}`;
  // It is read again, since another process may name the folder first.
  if (!(await objects.get(KEY))) await objects.create(KEY, storedJson(FORMAT, { identity }));
  return parseStored<{ identity: string }>(await objects.get(KEY), FORMAT, `The data folder's ${KEY}`)
    .identity;
}
