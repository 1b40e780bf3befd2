import { LRUCache } from 'lru-cache';
import type { UnmatchedKey } from '../../engine/route/routing.ts';
import type { ItemTable } from '../../storage/item-table.ts';
import { contentId } from '../../storage/stored-format.ts';
import type { Recording } from './recording.ts';

/** A key that no Flow wanted, with its rows in the last batch that had any. */
export interface Sighting extends UnmatchedKey {
  readonly seenMs: number;
  /** Some Flow did want it, and then `rows` counts messages. */
  readonly isRead: boolean;
}

/** Producers choose the keys, so each takes one of a fixed number of items, and may displace another. */
const SLOTS = 256;
const MAX_KEYS_PER_BATCH = 10;
const MAX_ADDRESS_LENGTH = 500;
const REFRESH_MS = 900_000;
const REMEMBERED_MS = 7 * 86_400_000;

export function unmatchedRecordings(
  table: ItemTable,
  stream: string,
  keys: readonly UnmatchedKey[],
  seenMs: number,
  area: 'unmatched' | 'read' = 'unmatched',
): Recording[] {
  const largest = keys
    .filter(({ address }) => address.length <= MAX_ADDRESS_LENGTH)
    .sort((left, right) => right.rows - left.rows)
    .slice(0, MAX_KEYS_PER_BATCH);
  return largest.map((key) => () => {
    const slot = Number.parseInt(contentId(idOf(key)).slice(0, 8), 16) % SLOTS;
    return table.putFields(
      { partition: `unmatched#${stream}`, sort: `${area}-${slot}` },
      { ...key, seenMs, area },
    );
  });
}

/** Every batch has keys that are read, so each is stored only now and then. */
export function readKeyRecorder(
  table: ItemTable,
  stream: string,
): (keys: readonly UnmatchedKey[], seenMs: number) => Recording[] {
  const stored = new LRUCache<string, true>({ max: 5000, ttl: REFRESH_MS });
  return (keys, seenMs) => {
    const due = keys.filter((key) => !stored.has(idOf(key))).slice(0, MAX_KEYS_PER_BATCH);
    for (const key of due) stored.set(idOf(key), true);
    return unmatchedRecordings(table, stream, due, seenMs, 'read');
  };
}

function idOf({ topic, address }: UnmatchedKey): string {
  return `${topic} ${address}`;
}

/** Newest first. */
export async function readUnmatched(table: ItemTable, stream: string, nowMs: number): Promise<Sighting[]> {
  const sightings: Sighting[] = [];
  for await (const { topic, address, rows, seenMs, area } of table.listFields(`unmatched#${stream}`)) {
    sightings.push({
      topic: String(topic),
      address: String(address),
      rows: Number(rows),
      seenMs: Number(seenMs),
      isRead: area === 'read',
    });
  }
  return sightings
    .filter(({ seenMs }) => nowMs - seenMs < REMEMBERED_MS)
    .sort((left, right) => right.seenMs - left.seenMs);
}
