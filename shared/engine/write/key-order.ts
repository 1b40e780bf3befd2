import { compareKeys, type RowKey } from '../row-key.ts';

/** `isRepeat` says that the key equals the one before it. */
type Visit = (position: number, isRepeat: boolean) => void;

const KEY_BYTES = 8;
const BYTE_VALUES = 256;
const SIGN_BIT = 0x80;

/** Visits the keys' positions in the order of `compareKeys`. */
export function visitInOrder(keys: readonly RowKey[], visit: Visit): void {
  const bytes = bytesOf(keys);
  if (bytes) visitByBytes(bytes, visit);
  else visitByComparing(keys, visit);
}

function visitByComparing(keys: readonly RowKey[], visit: Visit): void {
  const byKey = (left: number, right: number): number =>
    compareKeys(keys[left] as RowKey, keys[right] as RowKey);
  let previous: RowKey | undefined;
  for (const position of keys.map((_, index) => index).sort(byKey)) {
    visit(position, keys[position] === previous);
    previous = keys[position];
  }
}

/** Whole numbers as bytes that are in the same order, with the highest first. Undefined for any other keys. */
function bytesOf(keys: readonly RowKey[]): Uint8Array | undefined {
  const bytes = new Uint8Array(keys.length * KEY_BYTES);
  const view = new DataView(bytes.buffer);
  for (let position = 0; position < keys.length; position++) {
    const key = keys[position];
    if (typeof key !== 'bigint' || BigInt.asIntN(64, key) !== key) return undefined;
    view.setBigInt64(position * KEY_BYTES, key);
    (bytes[position * KEY_BYTES] as number) ^= SIGN_BIT;
  }
  return bytes;
}

/** A radix sort, which is several times faster than comparing. */
function visitByBytes(bytes: Uint8Array, visit: Visit): void {
  let order: Uint32Array = new Uint32Array(bytes.length / KEY_BYTES);
  for (let position = 0; position < order.length; position++) order[position] = position;
  for (let place = KEY_BYTES - 1; place >= 0; place--)
    if (variesAt(bytes, place)) order = sortedBy(bytes, place, order);
  const halves = new Int32Array(bytes.buffer);
  let previous = -1;
  for (let index = 0; index < order.length; index++) {
    const position = order[index] as number;
    visit(
      position,
      previous >= 0 &&
        halves[2 * position] === halves[2 * previous] &&
        halves[2 * position + 1] === halves[2 * previous + 1],
    );
    previous = position;
  }
}

function variesAt(bytes: Uint8Array, place: number): boolean {
  for (let index = place; index < bytes.length; index += KEY_BYTES)
    if (bytes[index] !== bytes[place]) return true;
  return false;
}

/** Keys with the same byte at this place stay in their order. */
function sortedBy(bytes: Uint8Array, place: number, order: Uint32Array): Uint32Array {
  const ends = new Uint32Array(BYTE_VALUES);
  for (let index = place; index < bytes.length; index += KEY_BYTES)
    (ends[bytes[index] as number] as number)++;
  for (let byte = 1; byte < BYTE_VALUES; byte++) (ends[byte] as number) += ends[byte - 1] as number;
  const sorted = new Uint32Array(order.length);
  for (let index = order.length - 1; index >= 0; index--) {
    const position = order[index] as number;
    sorted[--(ends[bytes[position * KEY_BYTES + place] as number] as number)] = position;
  }
  return sorted;
}
