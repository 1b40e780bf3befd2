import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { topicOf } from '../../spec/source.ts';
import type { FlowCatalog } from '../../storage/flow-catalog.ts';

interface Need {
  readonly isRunning: boolean;
  readonly topic: string | undefined;
}

export type NeededTopics = (stream: string, declared: readonly string[]) => Promise<Set<string>>;

const PARALLEL_READS = 16;
const CACHED_REVISIONS = 50_000;

/** Which topics a Stream's Flows read. Revisions never change, so each is fetched once. */
export function neededTopics(catalog: FlowCatalog): NeededTopics {
  const cache = new LRUCache<string, Need>({ max: CACHED_REVISIONS });
  const needOf = async (revision: string): Promise<Need> => {
    const known = cache.get(revision);
    if (known) return known;
    const { flow, source } = await catalog.definition(revision);
    const need = { isRunning: !flow.stopped, topic: topicOf(source) };
    cache.set(revision, need);
    return need;
  };
  return async (stream, declared) => {
    const list = await catalog.currentList(stream);
    const revisions = list === undefined ? [] : await catalog.revisionsIn(list);
    const needs = await pLimit(PARALLEL_READS).map(revisions, needOf);
    return new Set(needs.flatMap(({ isRunning, topic }) => (isRunning ? resolve(topic, declared) : [])));
  };
}

/** A source that names no topic may be on any. Namespaces ignore case, so a declared spelling wins. */
function resolve(topic: string | undefined, declared: readonly string[]): readonly string[] {
  if (topic === undefined) return declared;
  if (declared.includes(topic)) return [topic];
  return [declared.find((name) => name.toLowerCase() === topic.toLowerCase()) ?? topic];
}
