import { groupBy } from '../core/collections.ts';
import { messageOf } from '../core/errors.ts';
import type { Clock } from '../core/ports.ts';
import type { KafkaRecord } from '../core/record.ts';
import { mayBePartial } from '../formats/registry.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import {
  type HeldBatch,
  type HeldRecord,
  rowCount,
  type Shelf,
  storeHeldBatch,
} from '../storage/set-aside.ts';
import type { Reader } from './route/reader.ts';

/** The rows of a batch that failed for one reason, and the object that holds them. */
export interface Trouble {
  readonly shelf: Shelf;
  readonly code: string;
  readonly reason: string;
  /** The first row's. It may quote that row, so it must not be logged. */
  readonly detail: string | undefined;
  readonly rows: number;
  readonly key: string;
  /** Where in Kafka the first of them is. */
  readonly first?: Pick<KafkaRecord, 'topic' | 'partition' | 'offset'>;
}

export function heldBatch(
  { definition, revision }: Reader,
  entries: readonly HeldRecord[],
  clock: Clock,
): HeldBatch {
  return {
    project: definition.project,
    flow: definition.flow.name,
    revision,
    storedAt: new Date(clock.now()).toISOString(),
    entries,
  };
}

/** Stores rows in S3. `from` is the key of the held batch that they were taken from, if any. */
export async function shelve(
  flow: Reader,
  shelf: Shelf,
  entries: readonly HeldRecord[],
  { objects, clock }: { readonly objects: ObjectStore; readonly clock: Clock },
  from?: string,
): Promise<Trouble[]> {
  if (entries.length === 0) return [];
  // Parked batches are drained in order of key, which is the order of offsets only within one partition.
  const lanes = groupBy(entries, ({ record }) => `${record.topic} ${record.partition}`);
  if (shelf === 'parked' && lanes.size > 1 && mayBePartial(flow.definition.source))
    return (
      await Promise.all(
        [...lanes.values()].map((lane) => shelve(flow, shelf, lane, { objects, clock }, from)),
      )
    ).flat();
  const held = heldBatch(flow, entries, clock);
  const key = await storeHeldBatch(objects, shelf, held, from).catch((cause: unknown) => {
    throw new Error(`Flow "${held.flow}" cannot store its rows under ${shelf}/: ${messageOf(cause)}`, {
      cause,
    });
  });
  return troublesOf(shelf, key, entries);
}

export function troublesOf(shelf: Shelf, key: string, entries: readonly HeldRecord[]): Trouble[] {
  const byReason = groupBy(
    entries.flatMap(({ record: { topic, partition, offset }, failures }) =>
      failures.map((failure) => ({ ...failure, place: { topic, partition, offset } })),
    ),
    ({ reason }) => reason,
  );
  return [...byReason].map(([reason, alike]) => ({
    shelf,
    code: alike[0]?.code ?? '',
    reason,
    detail: alike[0]?.detail,
    rows: rowCount(alike),
    key,
    first: alike[0]?.place,
  }));
}
