import { isIP } from 'node:net';
import { types } from 'cassandra-driver';
import { dateOfEpochDays, epochDays, wallMs } from '../../core/values/calendar.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { Decimal, MAX_DECIMAL_DIGITS } from '../../core/values/decimal.ts';
import { valueText } from '../../core/values/text.ts';
import type { UmsType } from '../../formats/cells.ts';
import {
  type CellWriter,
  type Fit,
  floatingWriter,
  integerWriter,
  numericWriter,
  requireWellFormed,
  temporalWriter,
} from '../sql/cells.ts';

/** One of CQL's plain types. A value is first made text by the checks that the SQL stores have. */
export interface Scalar {
  /** Postgres's name for the nearest type, by which those checks know it. */
  readonly baseType: string;
  /** What a lookup reads it as. */
  readonly kind: UmsType;
  writer(fit: Fit): CellWriter;
  /** The driver's value. Undefined if the type has none for this text. */
  parse(text: string): unknown;
  /** The driver's value as UMS spells it. */
  text(value: never, time: TimeSettings): string;
}

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const TIME_OF_DAY = /^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?$/;
const BOOLEANS = new Map([
  ['true', true],
  ['1', true],
  ['false', false],
  ['0', false],
]);
/** A date is a count of days, in which 1970 is in the middle of 32 unsigned bits. */
const EPOCH_DAY = 2 ** 31;

function spelt(baseType: string, parse: Scalar['parse']): Scalar {
  const writer =
    ({ type, column }: Fit): CellWriter =>
    (value) => {
      const text = valueText(value, type);
      requireWellFormed(text, column);
      return text;
    };
  return { baseType, kind: 'string', writer, parse, text: String };
}

function integer(baseType: string, bits: number): Scalar {
  const [kind, parse] = bits > 32 ? (['long', BigInt] as const) : (['int', Number] as const);
  return { baseType, kind, writer: (fit) => integerWriter(fit, bits), parse, text: String };
}

function floating(baseType: string, kind: 'float' | 'double', narrow: (value: number) => number): Scalar {
  const parse = (text: string): number | undefined => {
    const [given, kept] = [Number(text), narrow(Number(text))];
    const isOutOfRange = Number.isFinite(given) !== Number.isFinite(kept) || (kept === 0 && given !== 0);
    return isOutOfRange ? undefined : kept;
  };
  return {
    baseType,
    kind,
    writer: floatingWriter,
    parse,
    text: (value: number) => valueText(value, { kind }),
  };
}

/** The driver's own text is wrong where the scale is negative, as in 1E+3. */
function decimalText(value: types.BigDecimal): string {
  const bytes = types.BigDecimal.toBuffer(value);
  const unscaled = BigInt.asIntN((bytes.length - 4) * 8, BigInt(`0x0${bytes.toString('hex', 4)}`));
  const text = `${unscaled}e${-bytes.readInt32BE()}`;
  return Decimal.parse(text)?.toString() ?? text;
}

/** The driver reads only some spellings of an IPv6 address, and a URL has one of those. */
function addressOf(text: string): types.InetAddress | undefined {
  if (!isIP(text) || text.includes('%')) return undefined;
  return types.InetAddress.fromString(
    isIP(text) === 4 ? text : new URL(`http://[${text}]`).hostname.slice(1, -1),
  );
}

function dateOf(text: string): types.LocalDate {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(epochDays(text) + EPOCH_DAY);
  return types.LocalDate.fromBuffer(bytes);
}

export const SCALARS: Readonly<Record<string, Scalar>> = {
  text: spelt('text', String),
  ascii: spelt('text', (text) => (/^\p{ASCII}*$/u.test(text) ? text : undefined)),
  uuid: spelt('uuid', (text) => (UUID.test(text) ? types.Uuid.fromString(text) : undefined)),
  timeuuid: spelt('uuid', (text) =>
    UUID.test(text) && text[14] === '1' ? types.Uuid.fromString(text) : undefined,
  ),
  inet: spelt('inet', addressOf),
  time: spelt('time', (text) => (TIME_OF_DAY.test(text) ? types.LocalTime.fromString(text) : undefined)),
  boolean: { ...spelt('bool', (text) => BOOLEANS.get(text.toLowerCase())), kind: 'boolean' },
  tinyint: integer('int2', 8),
  smallint: integer('int2', 16),
  int: integer('int4', 32),
  bigint: integer('int8', 64),
  float: floating('float4', 'float', Math.fround),
  double: floating('float8', 'double', Number),
  varint: {
    baseType: 'numeric',
    kind: 'decimal',
    writer: (fit) => numericWriter(fit, { precision: MAX_DECIMAL_DIGITS, scale: 0 }),
    parse: (text) => (Decimal.parse(text) ? BigInt(text) : undefined),
    text: String,
  },
  decimal: {
    baseType: 'numeric',
    kind: 'decimal',
    writer: (fit) => numericWriter(fit, undefined),
    parse: (text) =>
      Decimal.parse(text) ? types.BigDecimal.fromString(String(Decimal.parse(text))) : undefined,
    text: decimalText,
  },
  blob: {
    baseType: 'bytea',
    kind: 'binary',
    writer:
      ({ type }) =>
      (value) =>
        (Buffer.isBuffer(value) ? value : Buffer.from(valueText(value, type))).toString('base64'),
    parse: (text) => Buffer.from(text, 'base64'),
    text: (value: Buffer) => value.toString('base64'),
  },
  date: {
    baseType: 'date',
    kind: 'date',
    writer: temporalWriter,
    parse: dateOf,
    text: (value: types.LocalDate) => dateOfEpochDays(value.toBuffer().readUInt32BE() - EPOCH_DAY),
  },
  timestamp: {
    baseType: 'timestamptz',
    kind: 'datetime',
    writer: temporalWriter,
    parse: (text) => new Date(wallMs(text)),
    text: (value: Date, { timeZone }) => timeZone.datetimeAtMicros(BigInt(value.getTime()) * 1000n),
  },
};
