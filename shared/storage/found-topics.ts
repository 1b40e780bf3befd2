import type { ItemTable } from './item-table.ts';

/** What the cluster last said of the topics that a Stream's Flows do not name one by one. */
export interface FoundTopics {
  /** Those that match a pattern, in the order in which they were found. */
  readonly topics: readonly string[];
  /** Those that only a wildcard's namespace implies, and that the cluster does not have. */
  readonly absent: readonly string[];
  /** Why a Flow may be missing topics. */
  readonly problems: readonly { readonly project: string; readonly flow: string; readonly message: string }[];
}

export const NO_TOPICS_FOUND: FoundTopics = { topics: [], absent: [], problems: [] };

/** More than a Stream reads, and few enough for one item. */
export const MAX_FOUND_TOPICS = 1200;

const PARTITION = 'topics-found';

export async function readFoundTopics(table: ItemTable, stream: string): Promise<FoundTopics> {
  return (await table.get<FoundTopics>({ partition: PARTITION, sort: stream }))?.body ?? NO_TOPICS_FOUND;
}

/** The time is the version, so a slow listing cannot put back what it saw earlier. */
export async function writeFoundTopics(
  table: ItemTable,
  stream: string,
  found: FoundTopics,
  seenMs: number,
): Promise<void> {
  await table.putIfNewer(
    { partition: PARTITION, sort: stream, version: seenMs, body: found },
    { orEqual: true },
  );
}
