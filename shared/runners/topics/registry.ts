import type { ItemKey, ItemTable } from '../../storage/item-table.ts';
import type { MappingSettings } from './mapping-settings.ts';

/** Says that the stack declares a topic, and so owns its mapping. */
export interface Claim {
  readonly topic: string;
  readonly sinceMs: number;
}

/** Every partition of the registry and of the reconciler's lease begins with this. */
export const TOPICS_PARTITION = 'topics';

/**
 * What deployments have told the reconciler. It is in the table, and not in the function's variables,
 * because it has to change at exact points of a deployment and of its rollback.
 */
export class TopicRegistry {
  readonly #table: ItemTable;

  constructor(table: ItemTable) {
    this.#table = table;
  }

  /** The settings of each deployed Stream, by its name. */
  streams(): Promise<Map<string, MappingSettings>> {
    return this.#read(TOPICS_PARTITION);
  }

  /** Null withdraws the Stream. */
  setStream(stream: string, settings: MappingSettings | null): Promise<void> {
    return this.#write({ partition: TOPICS_PARTITION, sort: stream }, settings);
  }

  async claims(stream: string): Promise<Claim[]> {
    return [...(await this.#read<Claim>(`${TOPICS_PARTITION}#${stream}`)).values()];
  }

  /** A claim has an id of its own, because a topic has two while its mapping is being replaced. */
  setClaim(stream: string, id: string, claim: Claim | null): Promise<void> {
    return this.#write({ partition: `${TOPICS_PARTITION}#${stream}`, sort: id }, claim);
  }

  async #read<Body>(partition: string): Promise<Map<string, Body>> {
    const bodies = new Map<string, Body>();
    for await (const { sort, body } of this.#table.list<Body | null>(partition)) {
      if (body !== null) bodies.set(sort, body);
    }
    return bodies;
  }

  async #write(key: ItemKey, body: unknown): Promise<void> {
    const version = ((await this.#table.get(key))?.version ?? 0) + 1;
    if (!(await this.#table.putIfNewer({ ...key, version, body })))
      throw new Error(`The item ${key.partition}/${key.sort} changed during the deployment. Deploy again.`);
  }
}
