import { RowError } from '../../core/errors.ts';
import { Decimal, MAX_DECIMAL_DIGITS } from '../../core/values/decimal.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import type { Present, ValueOf } from '../../core/values/types.ts';
import type { UmsType } from '../../formats/cells.ts';

/** The bytes of HBase's `Bytes.toBytes`, which are big-endian. A type that is not here is UTF-8. */

export interface Codec<Held = Present> {
  /** Absent if it varies. */
  readonly length?: number;
  write(value: Held, zone: TimeZone): Buffer;
  read(bytes: Buffer, zone: TimeZone): Held;
}

export const UNREADABLE: RowError = new RowError('BAD_VALUE', 'The cell is not of its type.');

/** The years 1 to 9999, with a day to spare for the zone. */
const [FIRST_MS, LAST_MS] = [-62_135_683_200_000n, 253_402_387_200_000n];

const CODECS: { readonly [Kind in UmsType]?: Codec<ValueOf[Kind]> } = {
  int: fixed(4, Buffer.prototype.writeInt32BE, Buffer.prototype.readInt32BE),
  long: fixed(8, Buffer.prototype.writeBigInt64BE, Buffer.prototype.readBigInt64BE),
  float: fixed(4, Buffer.prototype.writeFloatBE, Buffer.prototype.readFloatBE),
  double: fixed(8, Buffer.prototype.writeDoubleBE, Buffer.prototype.readDoubleBE),
  boolean: { length: 1, write: (value) => Buffer.of(value ? 0xff : 0), read: (bytes) => bytes[0] !== 0 },
  binary: { write: (value) => value, read: (bytes) => bytes },
  decimal: { write: decimalBytes, read: readDecimal },
  date: {
    length: 8,
    write: (value, zone) => longBytes(epochMillis(`${value} 00:00:00.000000`, zone)),
    read: (bytes, zone) => datetimeAtMillis(bytes.readBigInt64BE(), zone).slice(0, 10),
  },
  datetime: {
    length: 8,
    write: (value, zone) => longBytes(epochMillis(value, zone)),
    read: (bytes, zone) => datetimeAtMillis(bytes.readBigInt64BE(), zone),
  },
};

export function codecOf(type: UmsType): Codec | undefined {
  return CODECS[type];
}

export function wholeMillis(datetime: string): string {
  return `${datetime.slice(0, -3)}000`;
}

export function epochMillis(datetime: string, zone: TimeZone): bigint {
  return zone.epochMicros(wholeMillis(datetime)) / 1000n;
}

export function datetimeAtMillis(millis: bigint, zone: TimeZone): string {
  if (millis < FIRST_MS || millis > LAST_MS) throw UNREADABLE;
  return zone.datetimeAtMicros(millis * 1000n);
}

export function longBytes(value: bigint): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(value);
  return bytes;
}

function fixed<Held>(length: number, write: (value: Held) => unknown, read: () => Held): Codec<Held> {
  return {
    length,
    write(value) {
      const bytes = Buffer.alloc(length);
      write.call(bytes, value);
      return bytes;
    },
    read: (bytes) => read.call(bytes),
  };
}

/** Four bytes of scale, then the shortest two's complement of the digits. */
function decimalBytes(value: Decimal): Buffer {
  const { unscaled, scale } = value.withoutTrailingZeros();
  let length = 1;
  while (BigInt.asIntN(length * 8, unscaled) !== unscaled) length++;
  const digits = BigInt.asUintN(length * 8, unscaled).toString(16);
  return Buffer.from(scale.toString(16).padStart(8, '0') + digits.padStart(length * 2, '0'), 'hex');
}

function readDecimal(bytes: Buffer): Decimal {
  if (bytes.length < 5 || Math.max(bytes.length, Math.abs(bytes.readInt32BE())) > MAX_DECIMAL_DIGITS)
    throw UNREADABLE;
  const unscaled = BigInt.asIntN((bytes.length - 4) * 8, BigInt(`0x${bytes.toString('hex', 4)}`));
  return new Decimal(unscaled, bytes.readInt32BE());
}
