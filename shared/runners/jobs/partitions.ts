import { wallSeconds } from '../../core/values/calendar.ts';
import type { BackupObject } from '../../engine/backup/layout.ts';
import { partitionOf } from '../../engine/backup/layout.ts';

/** A Job that keeps order takes each Kafka partition apart if it can, and otherwise merges them by time. */

/** The partitions of a busy topic all start within this. A quiet one loses little by having one worker. */
const SAME_START_SECONDS = 60;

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

export interface Timed<Item> {
  readonly item: Item;
  readonly lane: string;
  readonly time: number;
}

/** Each lane keeps its own order, even where its times go back. */
export function mergedByTime<Item>(items: readonly Timed<Item>[]): Item[] {
  const latest = new Map<string, number>();
  const rising = items.map(({ item, lane, time: own }) => {
    const time = Math.max(latest.get(lane) ?? own, own);
    latest.set(lane, time);
    return { item, time };
  });
  return rising.sort((left, right) => left.time - right.time).map(({ item }) => item);
}

/** Objects are listed by folder and day, and then by partition. So it holds one day's names at a time. */
export async function* daysMergedByTime<Item extends { readonly object: BackupObject }>(
  items: AsyncIterable<Item>,
): AsyncIterable<Item> {
  const dayOf = (lane: string): string => lane.slice(0, lane.lastIndexOf('/'));
  let day: Timed<Item>[] = [];
  for await (const item of items) {
    const { lane, from } = item.object;
    if (day[0] && dayOf(day[0].lane) !== dayOf(lane)) {
      yield* mergedByTime(day);
      day = [];
    }
    day.push({ item, lane, time: wallSeconds(from) });
  }
  yield* mergedByTime(day);
}
