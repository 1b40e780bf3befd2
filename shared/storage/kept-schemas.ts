import type { ObjectStore } from './object-store.ts';
import { contentId, parseStored, storedJson } from './stored-format.ts';

export const SCHEMAS_ROOT = 'schemas/';

const FORMAT = 1;

/** One project's copies of the schemas that its messages were written with. */
export class KeptSchemas<Schema extends object> {
  readonly #objects: ObjectStore;
  readonly #prefix: string;

  constructor(objects: ObjectStore, project: string) {
    this.#objects = objects;
    this.#prefix = `${SCHEMAS_ROOT}v${FORMAT}/${project}/`;
  }

  /** The copy by fingerprint never changes. The one by id follows the registry, which may reuse an id. */
  async keep(schema: Schema, registryUrl: string, id: string): Promise<void> {
    const keys = [this.#fingerprintKey(fingerprintOf(schema)), this.#idKey(registryUrl, id)];
    await Promise.all(keys.map((key) => this.#objects.put(key, storedJson(FORMAT, schema))));
  }

  byFingerprint(fingerprint: string): Promise<Schema | undefined> {
    return this.#read(this.#fingerprintKey(fingerprint));
  }

  byId(registryUrl: string, id: string): Promise<Schema | undefined> {
    return this.#read(this.#idKey(registryUrl, id));
  }

  async #read(key: string): Promise<Schema | undefined> {
    const body = await this.#objects.get(key);
    return body && parseStored<Schema>(body, FORMAT, key);
  }

  #fingerprintKey(fingerprint: string): string {
    return `${this.#prefix}${fingerprint}.json`;
  }

  #idKey(registryUrl: string, id: string): string {
    return `${this.#prefix}ids/${contentId(registryUrl)}/${id}.json`;
  }
}

export function fingerprintOf(schema: object): string {
  return contentId(JSON.stringify(schema));
}
