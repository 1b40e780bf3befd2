import { dateOfEpochDays, epochDays, MIDNIGHT } from '../../core/values/calendar.ts';
import { parseDatetime, type TimeSettings } from '../../core/values/datetime.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { hasLeadingZero, shortestFloat, valueText } from '../../core/values/text.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { type DataType, isFloating, isTemporal, type Present } from '../../core/values/types.ts';
import { encodableText } from '../documents/text-records.ts';
import { quotedText } from './quoting.ts';
import type { Extent } from './row-binary.ts';
import { splitType } from './type-names.ts';

/**
 * A ClickHouse type in RowBinary. Given text, the server wraps integers, cuts decimals, clamps dates and
 * misreads a float's last digit without a word, so values are checked here and sent as bytes.
 */
export interface Codec extends Extent {
  /** Undefined if the type cannot hold the value exactly. `mayBeZero` is for the nulls inside a nested value. */
  encode(value: Present, type: DataType, mayBeZero?: boolean): Buffer | undefined;
  /** What stands for a null, if that is not bytes of zero. */
  zero?(): Buffer | undefined;
  /** For a type in which different bytes can be the same value. */
  isSame?(left: Buffer, right: Buffer): boolean;
  text(bytes: Buffer, type: DataType): string;
  /** Absent if the type cannot be a key. */
  literal?(bytes: Buffer): string;
}

const DATE32_DAYS = [BigInt(epochDays('1900-01-01')), BigInt(epochDays('2300-01-01'))] as const;

/** Undefined for a type that is nested, or that the sink cannot write. */
export function scalarCodec(typeName: string, time: TimeSettings): Codec | undefined {
  const { name, parameters } = splitType(typeName);
  const [first = 0, second = 0] = parameters.map(Number);
  const [, unsigned, bits] = /^(U?)Int(\d+)$/.exec(name) ?? [];
  if (bits) return integer(Number(bits) / 8, !unsigned);
  const codecs: Record<string, () => Codec> = {
    String: () => STRING,
    FixedString: () => fixedString(first),
    UUID: () => UUID,
    Bool: () => BOOL,
    Enum8: () => enumeration(1, parameters),
    Enum16: () => enumeration(2, parameters),
    Float32: () => float(4),
    Float64: () => float(8),
    Decimal: () => decimal(first, second),
    Date: () => date(name, time),
    Date32: () => date(name, time),
    DateTime: () => instant(4, 0, time),
    DateTime64: () => instant(8, first, time),
  };
  return codecs[name]?.();
}

function bytesOf(number: bigint | undefined, size: number, isSigned: boolean): Buffer | undefined {
  if (number === undefined || (isSigned ? BigInt.asIntN : BigInt.asUintN)(size * 8, number) !== number)
    return undefined;
  return Buffer.from(
    BigInt.asUintN(size * 8, number)
      .toString(16)
      .padStart(size * 2, '0'),
    'hex',
  ).reverse();
}

function numberIn(bytes: Buffer, isSigned = true): bigint {
  const number = BigInt(`0x${Buffer.from(bytes).reverse().toString('hex')}`);
  return isSigned ? BigInt.asIntN(bytes.length * 8, number) : number;
}

function unscaled(value: Present, type: DataType, scale: number): bigint | undefined {
  if (scale === 0 && typeof value === 'bigint') return value;
  if (hasLeadingZero(value)) return undefined;
  const number = Decimal.parse(valueText(typeof value === 'boolean' ? Number(value) : value, type));
  return number?.fitsScale(scale) ? number.toScale(scale).unscaled : undefined;
}

function integer(size: number, isSigned: boolean): Codec {
  const text = (bytes: Buffer): string => String(numberIn(bytes, isSigned));
  return {
    size,
    encode: (value, type) => bytesOf(unscaled(value, type, 0), size, isSigned),
    text,
    literal: text,
  };
}

function decimal(precision: number, scale: number): Codec {
  const size = 4 << [9, 18, 38].filter((digits) => precision > digits).length;
  const limit = 10n ** BigInt(precision);
  const text = (bytes: Buffer): string =>
    new Decimal(numberIn(bytes), scale).withoutTrailingZeros().toString();
  return {
    size,
    encode(value, type) {
      const number = unscaled(value, type, scale);
      return number !== undefined && number < limit && -number < limit
        ? bytesOf(number, size, true)
        : undefined;
    },
    text,
    literal: (bytes) => `toDecimal${size * 8}('${text(bytes)}', ${scale})`,
  };
}

function float(size: 4 | 8): Codec {
  const text = (bytes: Buffer): string =>
    String(size === 4 ? shortestFloat(bytes.readFloatLE()) : bytes.readDoubleLE());
  return {
    size,
    encode(value, type) {
      const [bytes, written] = [Buffer.alloc(size), valueText(value, type)];
      bytes[size === 4 ? 'writeFloatLE' : 'writeDoubleLE'](Number(written));
      if (isFloating(type) && (size === 8 || type.kind === 'float' || text(bytes) === written)) return bytes;
      const [sent, kept] = [Decimal.parse(written), Decimal.parse(text(bytes))];
      return sent && kept?.compare(sent) === 0 ? bytes : undefined;
    },
    text,
  };
}

function datetimeOf(value: Present, type: DataType, time: TimeSettings): string | undefined {
  if (isTemporal(type)) return type.kind === 'date' ? `${value}${MIDNIGHT}` : String(value);
  return (typeof value === 'string' && parseDatetime(value, time)) || undefined;
}

function date(name: string, time: TimeSettings): Codec {
  const isWide = name === 'Date32';
  const size = isWide ? 4 : 2;
  const text = (bytes: Buffer): string => dateOfEpochDays(Number(numberIn(bytes, isWide)));
  return {
    size,
    encode(value, type) {
      const datetime = datetimeOf(value, type, time);
      if (!datetime?.endsWith(MIDNIGHT)) return undefined;
      const days = BigInt(epochDays(datetime));
      return isInCalendar(days) ? bytesOf(days, size, isWide) : undefined;
    },
    text,
    literal: (bytes) => `to${name}('${text(bytes)}')`,
  };
}

function isInCalendar(days: bigint): boolean {
  return days >= DATE32_DAYS[0] && days < DATE32_DAYS[1];
}

function instant(size: 4 | 8, places: number, time: TimeSettings): Codec {
  const ticksPerSecond = 10n ** BigInt(places);
  const microsIn = (bytes: Buffer): bigint => (numberIn(bytes, size === 8) * 1_000_000n) / ticksPerSecond;
  return {
    size,
    encode(value, type) {
      const datetime = datetimeOf(value, type, time);
      if (!datetime) return undefined;
      const micros = time.timeZone.epochMicros(datetime);
      // A time that the zone's clocks skipped has no instant.
      const isReal = time.timeZone.datetimeAtMicros(micros) === datetime;
      const isExact = (micros * ticksPerSecond) % 1_000_000n === 0n;
      if (!isReal || !isExact || !isInCalendar(BigInt(epochDays(datetime)))) return undefined;
      return bytesOf((micros * ticksPerSecond) / 1_000_000n, size, size === 8);
    },
    text: (bytes) => time.timeZone.datetimeAtMicros(microsIn(bytes)),
    literal(bytes) {
      const text = TimeZone.UTC.datetimeAtMicros(microsIn(bytes));
      return size === 4
        ? `toDateTime('${text.slice(0, 19)}', 'UTC')`
        : `toDateTime64('${text}', ${places}, 'UTC')`;
    },
  };
}

const STRING: Codec = {
  encode: (value, type) => (Buffer.isBuffer(value) ? value : Buffer.from(encodableText('', value, type))),
  text: (bytes, { kind }) => bytes.toString(kind === 'binary' ? 'base64' : 'utf8'),
  literal: quotedText,
};

/** A shorter value would be padded, and so come back as another. */
function fixedString(size: number): Codec {
  return {
    ...STRING,
    size,
    encode(value, type) {
      const bytes = STRING.encode(value, type);
      return bytes?.length === size ? bytes : undefined;
    },
  };
}

const BOOL: Codec = {
  ...integer(1, false),
  encode(value, type) {
    const number = unscaled(value, type, 0);
    return number === 0n || number === 1n ? bytesOf(number, 1, false) : undefined;
  },
  text: (bytes) => String(bytes[0] !== 0),
};

function uuidText(bytes: Buffer): string {
  return Buffer.from(bytes)
    .swap64()
    .toString('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

const UUID: Codec = {
  size: 16,
  encode: (value) =>
    typeof value === 'string' && /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(value)
      ? Buffer.from(value.replaceAll('-', ''), 'hex').swap64()
      : undefined,
  text: uuidText,
  literal: (bytes) => `toUUID('${uuidText(bytes)}')`,
};

function enumeration(size: number, parameters: readonly string[]): Codec {
  const members = [...parameters.join().matchAll(/'((?:[^'\\]|\\.)*)' = (-?\d+)/g)].map(
    ([, name = '', number = '']) => ({
      name: name.replace(/\\(['\\])/g, '$1'),
      number: BigInt(number),
    }),
  );
  const text = (bytes: Buffer): string =>
    members.find(({ number }) => number === numberIn(bytes))?.name ?? '';
  return {
    size,
    // An Enum need not have a zero.
    zero: () => bytesOf(members[0]?.number, size, true),
    encode: (value) => bytesOf(members.find(({ name }) => name === value)?.number, size, true),
    text,
    literal: (bytes) => quotedText(text(bytes)),
  };
}
