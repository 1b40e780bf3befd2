import type { ItemTable } from './item-table.ts';

/** How one topic's event-source mapping stood when the reconciler last changed or looked at it. */
export interface MappingState {
  readonly topic: string;
  /** Lambda's own word, such as Enabled or Creating; Missing if there is no mapping. */
  readonly state: string;
  /** Why it delivers nothing although a Flow needs it. */
  readonly problem?: string;
}

const PARTITION = 'mappings';

export async function readMappingStates(table: ItemTable, stream: string): Promise<readonly MappingState[]> {
  return (await table.get<MappingState[]>({ partition: PARTITION, sort: stream }))?.body ?? [];
}

/** The time is the version, so a slow reconciler cannot put back what it saw earlier. */
export async function writeMappingStates(
  table: ItemTable,
  stream: string,
  states: readonly MappingState[],
  seenMs: number,
): Promise<void> {
  await table.putIfNewer({ partition: PARTITION, sort: stream, version: seenMs, body: states });
}
