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
