import pLimit from 'p-limit';
import { groupBy } from '../core/collections.ts';
import { ConfigurationError } from '../core/errors.ts';
import { type AnyDefinition, destinationConflict } from '../spec/flow.ts';
import type { ItemKey, ItemTable } from './item-table.ts';
import { contentId } from './stored-format.ts';

/** For each project on a Stream, the revisions of its Flows. */
type FlowList = readonly { readonly project: string; readonly revisions: readonly string[] }[];

interface Pointer {
  readonly list: string;
  /** For each project, the version of the configuration that its Flows are from. */
  readonly versions?: Readonly<Record<string, number>>;
}

const POINTERS = 'streams';
const PARALLEL_REQUESTS = 16;
const PUBLISH_ATTEMPTS = 20;
/** Below DynamoDB's 400 KB, with room for the key. A list of this size names over 10,000 Flows. */
export const MAX_ITEM_BYTES = 390_000;

/**
 * Which Flows each Stream runs. Revisions and lists are immutable and named by their content, so the one
 * conditional write of a Stream's pointer publishes a whole change, and a reader never sees half of it.
 */
export class FlowCatalog {
  readonly #table: ItemTable;

  readonly streamsWithDestination: readonly string[];

  constructor(table: ItemTable, streamsWithDestination: readonly string[] = []) {
    this.streamsWithDestination = streamsWithDestination;
    this.#table = table;
  }

  /**
   * Makes these the project's only Flows, leaving other projects' alone. With the `version` of a validated
   * configuration, it never replaces the Flows of a later one. An upgrade can give one version other definitions.
   */
  async publish(project: string, definitions: readonly AnyDefinition[], version?: number): Promise<void> {
    const [conflict] = definitions.flatMap(
      (own) => destinationConflict(own, this.streamsWithDestination) ?? [],
    );
    if (conflict && version === undefined) throw new ConfigurationError(conflict);
    const byStream = groupBy(definitions, ({ flow }) => flow.stream);
    // Streams that gain Flows go first, so that a Flow that moves is never on neither.
    const streams = new Set(byStream.keys());
    for (const stream of await this.streams()) streams.add(stream);

    for (const stream of streams) await this.#point(stream, project, byStream.get(stream) ?? [], version);
  }

  /** Every Stream that has ever had a Flow. */
  async streams(): Promise<string[]> {
    const streams: string[] = [];
    for await (const pointer of this.#table.list(POINTERS)) streams.push(pointer.sort);
    return streams;
  }

  /** The id of the Stream's current list of Flows, or undefined if none was ever published. */
  async currentList(stream: string): Promise<string | undefined> {
    return (await this.#table.get<Pointer>({ partition: POINTERS, sort: stream }))?.body.list;
  }

  async revisionsIn(list: string): Promise<string[]> {
    return (await this.#load<FlowList>('list', list)).flatMap(({ revisions }) => revisions);
  }

  definition(revision: string): Promise<AnyDefinition> {
    return this.#load('revision', revision);
  }

  async #point(
    stream: string,
    project: string,
    definitions: readonly AnyDefinition[],
    version: number | undefined,
  ): Promise<void> {
    const key = { partition: POINTERS, sort: stream };
    for (let attempt = 0; attempt < PUBLISH_ATTEMPTS; attempt++) {
      const pointer = await this.#table.get<Pointer>(key);
      const versions = new Map(Object.entries(pointer?.body.versions ?? {}));
      const published = versions.get(project);
      if (version !== undefined && version < (published ?? 0)) return;
      const before = pointer ? await this.#load<FlowList>('list', pointer.body.list) : [];
      const revisions = await this.#storeNew(definitions, before);
      const after = [...before.filter((entry) => entry.project !== project), { project, revisions }]
        .filter((entry) => entry.revisions.length > 0)
        .sort((left, right) => (left.project < right.project ? -1 : 1));
      const list = await this.#store('list', after, `The list of Flows on Stream "${stream}"`);
      if (list === pointer?.body.list && (version === undefined || version === published)) return;
      if (version !== undefined) versions.set(project, version);
      const body = { list, versions: Object.fromEntries(versions) };
      if (await this.#table.putIfNewer({ ...key, version: (pointer?.version ?? 0) + 1, body })) return;
    }
    throw new Error(`Stream "${stream}" kept changing while its Flows were being published. Try again.`);
  }

  /** An edit of one Flow among thousands writes one revision. */
  #storeNew(definitions: readonly AnyDefinition[], current: FlowList): Promise<string[]> {
    const stored = new Set(current.flatMap(({ revisions }) => revisions));
    return pLimit(PARALLEL_REQUESTS).map(definitions, (definition) => {
      const id = contentId(JSON.stringify(definition));
      return stored.has(id) ? id : this.#store('revision', definition, `Flow "${definition.flow.name}"`);
    });
  }

  async #store(kind: 'revision' | 'list', body: unknown, what: string): Promise<string> {
    const text = JSON.stringify(body);
    if (Buffer.byteLength(text) > MAX_ITEM_BYTES) {
      throw new ConfigurationError(`${what} is larger than ${MAX_ITEM_BYTES} bytes. Split it.`);
    }
    const id = contentId(text);
    await this.#table.putIfNewer({ ...immutableKey(kind, id), version: 1, body });
    return id;
  }

  async #load<Body>(kind: 'revision' | 'list', id: string): Promise<Body> {
    const item = await this.#table.get<Body>(immutableKey(kind, id));
    if (!item) throw new Error(`The ${kind} ${id} is missing from the table. Publish the Flows again.`);
    return item.body;
  }
}

function immutableKey(kind: string, id: string): ItemKey {
  return { partition: `${kind}#${id}`, sort: kind };
}
