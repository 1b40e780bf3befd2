import { wallSeconds } from '../../core/values/calendar.ts';
import type { BackupObject } from '../../engine/backup/layout.ts';

/** A Job that keeps order takes each Kafka partition apart if it can, and otherwise merges them by time. */

/** The partitions of a busy topic all start within this. A quiet one loses little by having one worker. */
const SAME_START_SECONDS = 60;

export function partitionOf({ lane }: BackupObject): string {
  return lane.slice(lane.lastIndexOf('/') + 1);
}

/** Whether a key may be in several of them, as when the source moved to a new topic or its topic got more partitions. */
export async function surveyPartitions(
  objects: AsyncIterable<BackupObject>,
): Promise<{ count: number; bytes: number; mayShareKeys: boolean }> {
  const starts = new Map<string, number>();
  let bytes = 0;
  for await (const object of objects) {
    const [partition, start] = [partitionOf(object), wallSeconds(object.from)];
    starts.set(partition, Math.min(starts.get(partition) ?? start, start));
    bytes += object.bytes;
  }
  const topics = new Set([...starts.keys()].map((partition) => partition.split('-')[0]));
  const spread = Math.max(...starts.values()) - Math.min(...starts.values());
  return { count: starts.size, bytes, mayShareKeys: topics.size > 1 || spread > SAME_START_SECONDS };
}

/** Each partition keeps its own order, even where its times go back. */
export function mergedByTime<Item>(
  items: readonly Item[],
  placeOf: (item: Item) => readonly [partition: string, time: number],
): Item[] {
  const latest = new Map<string, number>();
  const timed = items.map((item) => {
    const [partition, own] = placeOf(item);
    const time = Math.max(latest.get(partition) ?? own, own);
    latest.set(partition, time);
    return { item, time };
  });
  return timed.sort((left, right) => left.time - right.time).map(({ item }) => item);
}

/** Objects are listed by folder and day, and then by partition. So it holds one day's names at a time. */
export async function* daysMergedByTime<Item extends { readonly object: BackupObject }>(
  items: AsyncIterable<Item>,
): AsyncIterable<Item> {
  const dayOf = ({ object: { lane } }: Item): string => lane.slice(0, lane.lastIndexOf('/'));
  const placeOf = ({ object }: Item): [string, number] => [partitionOf(object), wallSeconds(object.from)];
  let day: Item[] = [];
  for await (const item of items) {
    if (day[0] && dayOf(day[0]) !== dayOf(item)) {
      yield* mergedByTime(day, placeOf);
      day = [];
    }
    day.push(item);
  }
  yield* mergedByTime(day, placeOf);
}
