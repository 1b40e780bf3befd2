import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { topicOf } from '../../spec/source.ts';
import type { FlowCatalog } from '../../storage/flow-catalog.ts';

interface Need {
  readonly isRunning: boolean;
  readonly topic: string | undefined;
}

const PARALLEL_READS = 16;
const CACHED_REVISIONS = 50_000;

/** Which topics a Stream's Flows read. Revisions never change, so each is fetched once. */
export class NeededTopics {
  readonly #catalog: FlowCatalog;
  readonly #needs = new LRUCache<string, Need>({ max: CACHED_REVISIONS });

  constructor(catalog: FlowCatalog) {
    this.#catalog = catalog;
  }

  async of(stream: string, declared: readonly string[]): Promise<Set<string>> {
    const list = await this.#catalog.currentList(stream);
    const revisions = list === undefined ? [] : await this.#catalog.revisionsIn(list);
    const needs = await pLimit(PARALLEL_READS).map(revisions, (revision) => this.#needOf(revision));
    return new Set(needs.flatMap(({ isRunning, topic }) => (isRunning ? resolve(topic, declared) : [])));
  }

  async #needOf(revision: string): Promise<Need> {
    const known = this.#needs.get(revision);
    if (known) return known;
    const { flow, source } = await this.#catalog.definition(revision);
    const need = { isRunning: !flow.stopped, topic: topicOf(source) };
    this.#needs.set(revision, need);
    return need;
  }
}

/** A source that names no topic may be on any. Namespaces ignore case, so a declared spelling wins. */
function resolve(topic: string | undefined, declared: readonly string[]): readonly string[] {
  if (topic === undefined) return declared;
  if (declared.includes(topic)) return [topic];
  return [declared.find((name) => name.toLowerCase() === topic.toLowerCase()) ?? topic];
}
