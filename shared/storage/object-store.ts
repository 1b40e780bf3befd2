/** S3, or a folder in the local runtime. A write is durable and whole when its promise resolves. */
export interface ObjectStore {
  put(key: string, body: Buffer): Promise<void>;
  /** Writes only if the key is free, and says whether it did. */
  create(key: string, body: Buffer): Promise<boolean>;
  get(key: string): Promise<Buffer | undefined>;
  delete(key: string): Promise<void>;
  /** The objects under a prefix that ends in "/", in order of key, fetched a page at a time. */
  list(prefix: string, startAfter?: string): AsyncIterable<StoredObject>;
}

export interface StoredObject {
  readonly key: string;
  readonly bytes: number;
}

/** The folders directly under a prefix, found by skipping past each one's objects. */
export async function* foldersUnder(objects: ObjectStore, prefix: string): AsyncIterable<string> {
  for (let key = await firstKey(objects, prefix); key; ) {
    const name = key.slice(prefix.length).split('/', 1)[0] ?? '';
    if (key.length > prefix.length + name.length) yield name;
    key = await firstKey(objects, prefix, key === prefix + name ? key : `${prefix}${name}/\uffff`);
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
