import pLimit from 'p-limit';

/** S3, or a folder in the local runtime. A write is durable and whole when its promise resolves. */
export interface ObjectStore {
  put(key: string, body: Buffer): Promise<void>;
  /** Writes only if the key is free, and says whether it did. */
  create(key: string, body: Buffer): Promise<boolean>;
  get(key: string): Promise<Buffer | undefined>;
  delete(key: string): Promise<void>;
  /** The objects under a prefix that ends in "/", in order of key, fetched a page at a time. */
  list(prefix: string, startAfter?: string): AsyncIterable<StoredObject>;
  /** What a bucket with versioning keeps of the objects that were overwritten or deleted, in order of key. */
  oldVersions?(prefix: string, startAfter?: string): AsyncIterable<OldVersion>;
}

export interface OldVersion {
  readonly key: string;
  get(): Promise<Buffer>;
  /** For good. */
  delete(): Promise<void>;
}

export interface StoredObject {
  readonly key: string;
  readonly bytes: number;
}

/** Passing over this many objects costs less than another request. */
const OBJECTS_BEFORE_SKIPPING = 20;
const PARALLEL_DELETES = 32;
const KEYS_AT_ONCE = 1000;

/** The folders directly under a prefix, or those of them whose names have this start. It skips past a large one's objects. */
export async function* foldersUnder(objects: ObjectStore, prefix: string, start = ''): AsyncIterable<string> {
  let startAfter: string | undefined = prefix + start;
  while (startAfter !== undefined) {
    const listing = objects.list(prefix, startAfter);
    let [folder, count] = ['', 0];
    startAfter = undefined;
    for await (const { key } of listing) {
      const [name = '', inner] = key.slice(prefix.length).split('/', 2);
      if (!name.startsWith(start)) return;
      if (inner === undefined) continue;
      if (name !== folder) yield name;
      [folder, count] = [name, name === folder ? count + 1 : 1];
      if (count < OBJECTS_BEFORE_SKIPPING) continue;
      startAfter = `${prefix}${name}/\uffff`;
      break;
    }
  }
}

export async function firstKey(
  objects: ObjectStore,
  prefix: string,
  startAfter?: string,
): Promise<string | undefined> {
  for await (const { key } of objects.list(prefix, startAfter)) return key;
  return undefined;
}

interface Emptying {
  /** Done for each object before it is deleted. */
  readonly keep?: (key: string) => Promise<void>;
  /** Once this is true, the objects that have not been listed stay. */
  readonly isLate?: () => boolean;
}

export async function emptyFolder(
  objects: ObjectStore,
  prefix: string,
  { keep, isLate }: Emptying = {},
): Promise<void> {
  const keys: string[] = [];
  const flush = (): Promise<unknown> =>
    pLimit(PARALLEL_DELETES).map(keys.splice(0), async (key) => {
      await keep?.(key);
      await objects.delete(key);
    });
  for await (const { key } of objects.list(prefix)) {
    if (isLate?.()) break;
    if (keys.push(key) === KEYS_AT_ONCE) await flush();
  }
  await flush();
}
