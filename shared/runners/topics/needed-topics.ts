import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { isPattern } from '../../core/pattern.ts';
import { type AnyDefinition, isImplied, sourcesRead } from '../../spec/flow.ts';
import { readsTopic, type Source, topicOf } from '../../spec/source.ts';
import type { FlowCatalog } from '../../storage/flow-catalog.ts';
import type { FoundTopics } from '../../storage/found-topics.ts';

export interface Needs {
  readonly needed: ReadonlySet<string>;
  /** Those that only a pattern asks for, in the order in which they were found. */
  readonly matched: readonly string[];
  /** Those that only a wildcard's namespace implies, and that the cluster lacks. */
  readonly absent: ReadonlySet<string>;
}

export type NeededTopics = (
  stream: string,
  declared: readonly string[],
  found: FoundTopics,
) => Promise<Needs>;

/** One source of a running Flow. */
interface Need {
  readonly source: Pick<Source, 'namespace' | 'topic' | 'tableOfTopic'>;
  readonly isImplied: boolean;
}

const PARALLEL_READS = 16;
const CACHED_REVISIONS = 50_000;

/** Which topics a Stream's Flows read. Revisions never change, so each is fetched once. */
export function neededTopics(catalog: FlowCatalog): NeededTopics {
  const cache = new LRUCache<string, Need[]>({ max: CACHED_REVISIONS });
  const needsOf = async (revision: string): Promise<Need[]> => {
    const needs = cache.get(revision) ?? needsIn(await catalog.definition(revision));
    cache.set(revision, needs);
    return needs;
  };

  return async (stream, declared, found) => {
    const list = await catalog.currentList(stream);
    const revisions = list === undefined ? [] : await catalog.revisionsIn(list);
    const needs = (await pLimit(PARALLEL_READS).map(revisions, needsOf)).flat();
    const named = (some: readonly Need[]): Set<string> =>
      new Set(some.flatMap(({ source }) => resolve(source, declared)));
    const [all, certain] = [named(needs), named(needs.filter(({ isImplied }) => !isImplied))];
    const patterns = needs.filter(({ source }) => isPattern(source.topic));
    const matched = found.topics.filter(
      (topic) => !all.has(topic) && patterns.some(({ source }) => readsTopic(source, topic)),
    );
    return {
      needed: new Set([...all, ...matched]),
      matched,
      absent: new Set(found.absent.filter((topic) => !certain.has(topic))),
    };
  };
}

function needsIn(definition: AnyDefinition): Need[] {
  if (definition.flow.stopped) return [];
  return sourcesRead(definition).map((source) => ({
    source: { namespace: source.namespace, topic: source.topic, tableOfTopic: source.tableOfTopic },
    isImplied: isImplied(definition, source),
  }));
}

/** A source that names no topic may be on any. Namespaces ignore case, so a declared spelling wins. */
function resolve(source: Need['source'], declared: readonly string[]): readonly string[] {
  const topic = topicOf(source);
  if (topic === undefined || isPattern(topic)) return declared.filter((name) => readsTopic(source, name));
  if (declared.includes(topic)) return [topic];
  return [declared.find((name) => readsTopic(source, name)) ?? topic];
}
