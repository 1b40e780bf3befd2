const SEED = 0xf7ca7fd2;

/** Scala's `MurmurHash3.stringHash`, which takes UTF-16 units in pairs, and not bytes. */
export function stringHash(text: string): number {
  let hash = SEED;
  for (let index = 0; index + 1 < text.length; index += 2) {
    hash ^= scrambled((text.charCodeAt(index) << 16) + text.charCodeAt(index + 1));
    hash = Math.imul(rotated(hash, 13), 5) + 0xe6546b64;
  }
  if (text.length % 2 === 1) hash ^= scrambled(text.charCodeAt(text.length - 1));
  hash ^= text.length;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

function scrambled(block: number): number {
  return Math.imul(rotated(Math.imul(block, 0xcc9e2d51), 15), 0x1b873593);
}

function rotated(bits: number, by: number): number {
  return (bits << by) | (bits >>> (32 - by));
}
