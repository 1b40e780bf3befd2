/**
 * The two hashes that Spark computes over typed values. Libraries do not fit: Spark's Murmur3 departs
 * from the standard in its last bytes, and both chain a signed seed from one value to the next.
 */

export function murmur3(bytes: Buffer, seed: bigint): bigint {
  const rotate = (value: number, bits: number): number => (value << bits) | (value >>> (32 - bits));
  let hash = Number(seed);
  const mix = (word: number): void => {
    hash ^= Math.imul(rotate(Math.imul(word, 0xcc9e2d51), 15), 0x1b873593);
    hash = (Math.imul(rotate(hash, 13), 5) + 0xe6546b64) | 0;
  };
  let offset = 0;
  for (; offset + 4 <= bytes.length; offset += 4) mix(bytes.readInt32LE(offset));
  for (; offset < bytes.length; offset++) mix(bytes.readInt8(offset));

  hash ^= bytes.length;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return BigInt(hash ^ (hash >>> 16));
}

const PRIME_1 = 0x9e3779b185ebca87n;
const PRIME_2 = 0xc2b2ae3d27d4eb4fn;
const PRIME_3 = 0x165667b19e3779f9n;
const PRIME_4 = 0x85ebca77c2b2ae63n;
const PRIME_5 = 0x27d4eb2f165667c5n;

const wrap = (value: bigint): bigint => BigInt.asUintN(64, value);
const rotate64 = (value: bigint, bits: bigint): bigint =>
  wrap(wrap(value) << bits) | (wrap(value) >> (64n - bits));
const round64 = (lane: bigint, word: bigint): bigint => wrap(rotate64(lane + word * PRIME_2, 31n) * PRIME_1);

export function xxHash64(bytes: Buffer, seed: bigint): bigint {
  let offset = bytes.length - (bytes.length % 32);
  let hash = wrap((offset > 0 ? hashStripes(bytes, offset, seed) : seed + PRIME_5) + BigInt(bytes.length));
  for (; offset + 8 <= bytes.length; offset += 8) {
    hash = wrap(rotate64(hash ^ round64(0n, bytes.readBigUInt64LE(offset)), 27n) * PRIME_1 + PRIME_4);
  }
  for (; offset + 4 <= bytes.length; offset += 4) {
    hash = wrap(rotate64(hash ^ wrap(BigInt(bytes.readUInt32LE(offset)) * PRIME_1), 23n) * PRIME_2 + PRIME_3);
  }
  for (; offset < bytes.length; offset++) {
    hash = wrap(rotate64(hash ^ wrap(BigInt(bytes.readUInt8(offset)) * PRIME_5), 11n) * PRIME_1);
  }
  hash = wrap((hash ^ (hash >> 33n)) * PRIME_2);
  hash = wrap((hash ^ (hash >> 29n)) * PRIME_3);
  return BigInt.asIntN(64, hash ^ (hash >> 32n));
}

function hashStripes(bytes: Buffer, end: number, seed: bigint): bigint {
  let lanes = [seed + PRIME_1 + PRIME_2, seed + PRIME_2, seed, seed - PRIME_1];
  for (let offset = 0; offset < end; offset += 32) {
    lanes = lanes.map((lane, index) => round64(lane, bytes.readBigUInt64LE(offset + index * 8)));
  }
  const rotations = [1n, 7n, 12n, 18n];
  const merged = lanes.reduce((sum, lane, index) => sum + rotate64(lane, rotations[index] ?? 0n), 0n);
  return lanes.reduce((hash, lane) => wrap((wrap(hash) ^ round64(0n, lane)) * PRIME_1 + PRIME_4), merged);
}
