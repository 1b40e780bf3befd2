import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { getOrCreate } from '../../shared/core/collections.ts';
import type { ObjectStore } from '../../shared/storage/object-store.ts';
import { parseStored, storedJson } from '../../shared/storage/stored-format.ts';
import type { InputFile } from './input-file.ts';

/** A run of a file's messages that were first fed together. */
interface Segment {
  readonly firstOffset: number;
  readonly count: number;
  /** When they were first fed, in epoch milliseconds. */
  readonly timestamp: number;
}

/** The offsets of a file as it once was. A file that has grown since starts with the same segments. */
interface Claim {
  readonly path: string;
  readonly hash: string;
  readonly segments: readonly Segment[];
}

interface ClaimedSegment extends Segment {
  /** For messages that were fed before, the path of the file that they came in. */
  readonly fedAs?: string;
}

const FORMAT = 1;
const PREFIX = 'inputs/';
const MAX_PREFIX_BYTES = 17;

/** A folder's claims, each read once, so that a file costs the same however many came before it. */
class Claims {
  /** The last of each hash, so that feeding a file again finishes an interrupted run that took it as new. */
  readonly byHash = new Map<string, Claim>();
  readonly byPath = new Map<string, Claim[]>();
  last: Claim | undefined;
  #lastKey = '';

  async readNew(objects: ObjectStore): Promise<void> {
    for await (const { key } of objects.list(PREFIX, this.#lastKey))
      this.add(key, parseStored(await objects.get(key), FORMAT, key));
  }

  add(key: string, claim: Claim): void {
    this.byHash.set(claim.hash, claim);
    getOrCreate(this.byPath, claim.path, (): Claim[] => []).push(claim);
    [this.last, this.#lastKey] = [claim, key];
  }
}

const claimsOfFolders = new WeakMap<ObjectStore, Claims>();

/**
 * Gives a file's messages offsets that continue from the files before it. Messages that were fed before
 * keep their offsets, so that feeding them again is a redelivery, just as it would be from Kafka.
 * With `asNew`, they all get new ones.
 */
export async function claimOffsets(
  file: InputFile,
  objects: ObjectStore,
  asNew = false,
): Promise<readonly ClaimedSegment[]> {
  const path = resolve(file.name);
  const claims = getOrCreate(claimsOfFolders, objects, () => new Claims());
  for (;;) {
    if (!claims.last) await claims.readNew(objects);
    const earlierVersions = asNew || file.name === '-' ? [] : (claims.byPath.get(path) ?? []);
    const { hash, count, prefixHashes } = await fingerprint(file, new Set(earlierVersions.map(lengthOf)));
    const same = asNew ? undefined : claims.byHash.get(hash);
    if (same || count === 0) return fedBefore(same);

    const before = earlierVersions.findLast((claim) => prefixHashes.has(claim.hash));
    const last = claims.last?.segments.at(-1);
    const firstOffset = last ? last.firstOffset + last.count : 0;
    const added = { firstOffset, count: count - (before ? lengthOf(before) : 0), timestamp: Date.now() };
    const claim: Claim = { path, hash, segments: [...(before?.segments ?? []), added] };
    const key = `${PREFIX}${String(firstOffset).padStart(16, '0')}.json`;
    // Another run on the same folder may have claimed these offsets first.
    if (await objects.create(key, storedJson(FORMAT, claim))) {
      claims.add(key, claim);
      return [...fedBefore(before), added];
    }
    await claims.readNew(objects);
  }
}

function fedBefore(claim: Claim | undefined): ClaimedSegment[] {
  return claim?.segments.map((segment) => ({ ...segment, fedAs: claim.path })) ?? [];
}

function lengthOf({ segments }: Claim): number {
  return segments.reduce((total, { count }) => total + count, 0);
}

/** Hashes the messages and not the file, so that line endings and blank lines make no difference. */
async function fingerprint(
  file: InputFile,
  prefixLengths: ReadonlySet<number>,
): Promise<{ hash: string; count: number; prefixHashes: Set<string> }> {
  const hash = createHash('sha256');
  const prefixHashes = new Set<string>();
  let count = 0;
  for await (const pieces of file.pieces()) {
    // One call for many pieces, since a call costs more than hashing a message.
    const framed = Buffer.allocUnsafe(
      pieces.reduce((size, { bytes }) => size + bytes.length + MAX_PREFIX_BYTES, 0),
    );
    let [start, end] = [0, 0];
    for (const { bytes } of pieces) {
      for (const character of `${bytes.length}:`) framed[end++] = character.charCodeAt(0);
      framed.set(bytes, end);
      end += bytes.length;
      if (!prefixLengths.has(++count)) continue;
      prefixHashes.add(hash.update(framed.subarray(start, end)).copy().digest('hex'));
      start = end;
    }
    hash.update(framed.subarray(start, end));
  }
  return { hash: hash.digest('hex'), count, prefixHashes };
}
