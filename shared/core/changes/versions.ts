import { RowError } from '../errors.ts';
import { bigintOf } from '../values/digits.ts';
import { textOf } from '../values/json.ts';

/**
 * How a position becomes `ums_id_`: 5 bits of epoch above 58 bits of position. Stored rows hold these numbers,
 * so the layout can never change.
 */

export const MAX_EPOCH = 31;

const POSITION_BITS = 58n;
const POSITIONS = 1n << POSITION_BITS;
const [FILE_BITS, OFFSET_BITS, ROW_BITS] = [20n, 32n, 6n];

/** For a snapshot's row that has no usable position. It ranks below every streamed change of its epoch. */
export const SNAPSHOT_POSITION = 0n;
export const LAST_ROW = Number(2n ** ROW_BITS) - 1;

export function versionOf(epoch: number, position: bigint): bigint {
  if (position < 0n || position >= POSITIONS) throw doesNotFit();
  return epoch === 0 ? position : epochStart(epoch) | position;
}

export function epochStart(epoch: number): bigint {
  return BigInt(epoch) << POSITION_BITS;
}

export function epochIn(version: bigint): number {
  return Number(version >> POSITION_BITS);
}

export function positionIn(version: bigint): bigint {
  return version - epochStart(epochIn(version));
}

/** Zero for an id that is made of a Kafka offset, since no partition has 2^38 records. */
export function binlogFileIn(version: bigint): bigint {
  return positionIn(version) >> (OFFSET_BITS + ROW_BITS);
}

/** A row takes at least a byte of its event, so a large row number still stays below the next event. */
export function binlogPosition(file: unknown, offset: unknown, row: unknown): bigint {
  const number = counter(/\.(\d+)$/.exec(textOf(file))?.[1]);
  const within = (counter(offset) << ROW_BITS) + counter(row);
  if (number >> FILE_BITS > 0n || within >> (OFFSET_BITS + ROW_BITS) > 0n) throw doesNotFit();
  return (number << (OFFSET_BITS + ROW_BITS)) | within;
}

export function counter(value: unknown): bigint {
  if (Number.isSafeInteger(value) && (value as number) >= 0) return BigInt(value as number);
  const text = textOf(value);
  const plain = bigintOf(text);
  if (plain !== undefined) return plain;
  const digits = /^(\d{1,30})(\.0+)?$/.exec(text)?.[1];
  if (digits) return BigInt(digits);
  throw NO_POSITION;
}

const USE_OFFSETS = "Set the source's idFrom to offset, and raise its epoch if it has written rows.";

export const NO_POSITION = new RowError(
  'NO_POSITION',
  `The message has no log position that can be read. ${USE_OFFSETS}`,
);

export function doesNotFit(): RowError {
  return new RowError('POSITION_TOO_LARGE', `The message's position does not fit ums_id_. ${USE_OFFSETS}`);
}
