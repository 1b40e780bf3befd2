import type { UnmatchedKey } from '../pipeline/route.ts';
import type { ItemTable } from '../storage/item-table.ts';
import { contentId } from '../storage/stored-format.ts';
import type { Recording } from './recording.ts';

/** A key that no Flow wanted, with its rows in the last batch that had any. */
export interface Sighting extends UnmatchedKey {
  readonly seenMs: number;
}

/** Producers choose the keys, so each takes one of a fixed number of items, and may displace another. */
const SLOTS = 256;
const MAX_KEYS_PER_BATCH = 10;
const MAX_ADDRESS_LENGTH = 500;
const REMEMBERED_MS = 7 * 86_400_000;

export function unmatchedRecordings(
  table: ItemTable,
  stream: string,
  keys: readonly UnmatchedKey[],
  seenMs: number,
): Recording[] {
  const largest = keys
    .filter(({ address }) => address.length <= MAX_ADDRESS_LENGTH)
    .sort((left, right) => right.rows - left.rows)
    .slice(0, MAX_KEYS_PER_BATCH);
  return largest.map((key) => () => {
    const slot = Number.parseInt(contentId(`${key.topic} ${key.address}`).slice(0, 8), 16) % SLOTS;
    return table.putFields({ partition: `unmatched#${stream}`, sort: String(slot) }, { ...key, seenMs });
  });
}

/** Newest first. */
export async function readUnmatched(table: ItemTable, stream: string, nowMs: number): Promise<Sighting[]> {
  const sightings: Sighting[] = [];
  for await (const { topic, address, rows, seenMs } of table.listFields(`unmatched#${stream}`)) {
    sightings.push({
      topic: String(topic),
      address: String(address),
      rows: Number(rows),
      seenMs: Number(seenMs),
    });
  }
  return sightings
    .filter(({ seenMs }) => nowMs - seenMs < REMEMBERED_MS)
    .sort((left, right) => right.seenMs - left.seenMs);
}
