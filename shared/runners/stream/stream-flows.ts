import pLimit from 'p-limit';
import { compileFlow } from '../../engine/compile-flow.ts';
import { FlowIndex } from '../../engine/route/flow-index.ts';
import { Reader } from '../../engine/route/reader.ts';
import { destinationConflict, isBackup } from '../../spec/flow.ts';
import type { FlowCatalog } from '../../storage/flow-catalog.ts';

const PARALLEL_READS = 16;

/** A Stream's Flows, kept between invocations and checked against the catalog at each one. */
export class StreamFlows {
  readonly #catalog: FlowCatalog;
  readonly #stream: string;
  #loaded: { readonly list: string; readonly index: FlowIndex } | undefined;

  constructor(catalog: FlowCatalog, stream: string) {
    this.#catalog = catalog;
    this.#stream = stream;
  }

  /** Costs one consistent read while nothing changes. Undefined before the first Flow is published. */
  async current(): Promise<FlowIndex | undefined> {
    const list = await this.#catalog.currentList(this.#stream);
    if (list === undefined) return undefined;
    if (list === this.#loaded?.list) return this.#loaded.index;

    const unchanged = new Map(this.#loaded?.index.flows.map((flow) => [flow.revision, flow]));
    const flows = await pLimit(PARALLEL_READS).map(
      await this.#catalog.revisionsIn(list),
      async (revision) => unchanged.get(revision) ?? (await this.#compile(revision)),
    );
    const index = new FlowIndex(flows);
    this.#loaded = { list, index };
    return index;
  }

  async #compile(revision: string): Promise<Reader> {
    const definition = await this.#catalog.definition(revision);
    if (isBackup(definition)) return new Reader(definition, revision);
    // The destination may have been deployed after the Flow was published.
    return compileFlow(
      definition,
      revision,
      destinationConflict(definition, this.#catalog.streamsWithDestination),
    );
  }
}
