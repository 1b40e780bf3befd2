import { orRowError, RowError } from '../../core/errors.ts';
import { epochDays, microOf, wallSeconds } from '../../core/values/calendar.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { parseDatetime } from '../../core/values/datetime.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { ExactNumber, jsonTextOf, textOf } from '../../core/values/json.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { isNumeric, isUntyped } from '../../core/values/types.ts';
import { notFinite } from '../../formats/cell-types.ts';
import { parseExactly } from '../../formats/json-text.ts';
import type { OriginColumn } from '../../stores/origin.ts';
import type { StreamColumn } from './stream-form.ts';

/** From an origin's text of a value to the producer's. */
export type Respell = (text: string) => string;

const UTC: TimeSettings = { timeZone: TimeZone.UTC, subMicroseconds: 'truncate' };
const DATETIME = /^\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(?:\.(\d+))?(Z|\+00(?::?00)?)?$/;

/** As Kafka Connect sends it by default, which is what a mask has hashed. */
export function wireSpelling(own: OriginColumn): Respell | undefined {
  if (own.unit) return asCount(own);
  if (own.sentAs === 'interval-micros') return intervalMicros;
  if (own.type.kind === 'decimal' && own.scale !== undefined) return asBase64(own.scale);
  return own.sentAs === 'timestamptz' ? asDatetimeLike('2000-01-01T00:00:00.000000Z') : undefined;
}

export function respelling(own: OriginColumn, { texts, type, sentAs }: StreamColumn): Respell | undefined {
  const isCount = isNumeric(type) || (texts.length > 0 && texts.every((text) => /^-?\d+$/.test(text)));
  if (own.unit && isCount) return asCount(own);
  if (own.sentAs === 'interval-micros') return isCount ? intervalMicros : undefined;
  if (own.type.kind === 'boolean' && isNumeric(type)) return (text) => (text === 'true' ? '1' : '0');
  if (isNumeric(own.type) && type.kind === 'boolean') return (text) => String(text !== '0');
  if (type.kind !== 'string') return undefined;
  if (
    own.type.kind === 'decimal' &&
    texts.some((text) => !Decimal.parse(text) && notFinite(text) === undefined)
  )
    return asBase64(own.scale ?? 0);
  if (own.type.kind === 'datetime') return asDatetimeLike(texts.find((text) => DATETIME.test(text)));
  return own.sentAs?.startsWith('bit(') && sentAs?.startsWith('untyped-connect')
    ? asBitSet(sentAs === 'untyped-connect')
    : undefined;
}

/** With a schema, the engine writes an array's times in its own way. Without one, they stay as they were sent. */
export function ofElements(
  { name, element }: OriginColumn,
  { texts, sentAs }: StreamColumn,
): Respell | undefined {
  const own = { ...(element as OriginColumn), name };
  const samples = texts
    .flatMap((text) => [orRowError(() => parseExactly(text))].flat())
    .filter((item) => item !== null);
  const isText = samples.length > 0 ? typeof samples[0] === 'string' : !own.unit && !isNumeric(own.type);
  const sent: StreamColumn = isUntyped(sentAs)
    ? {
        name,
        type: { kind: isText ? 'string' : own.type.kind === 'boolean' ? 'boolean' : 'decimal' },
        sentAs,
        texts: samples.map(textOf),
      }
    : {
        ...own,
        ...(own.type.kind === 'datetime' && { type: { kind: 'string' } }),
        texts: ['2000-01-01 00:00:00.000000'],
      };
  const respell = respelling(own, sent);
  if (!respell && isNumeric(own.type) === isNumeric(sent.type)) return undefined;
  const respelt = (item: unknown): unknown => {
    const text = respell?.(textOf(item)) ?? textOf(item);
    return isNumeric(sent.type) ? new ExactNumber(text) : text;
  };
  return (json) =>
    jsonTextOf((parseExactly(json) as unknown[]).map((item) => (item === null ? null : respelt(item))));
}

/** The lowest byte comes first. From Postgres, the highest are left out if they are zero. */
function asBitSet(isTrimmed: boolean): (text: string) => string {
  return (text) => {
    const bytes = Buffer.from(text, 'base64').reverse();
    return bytes
      .subarray(0, isTrimmed ? bytes.findLastIndex((byte) => byte !== 0) + 1 : undefined)
      .toString('base64');
  };
}

/** Debezium's month has 30.4375 days. */
const SECONDS_IN = [31_557_600n, 2_629_800n, 86_400n, 3600n, 60n];

function intervalMicros(text: string): string {
  const parts = text.match(/-?[\d.]+/g) ?? [];
  const whole = SECONDS_IN.reduce((total, seconds, index) => total + seconds * BigInt(parts[index] ?? 0), 0n);
  return String(whole * 1_000_000n + (Decimal.parse(parts[5] ?? '0')?.toScale(6).unscaled ?? 0n));
}

/** Debezium's numbers for the infinite dates, which no unit could count. */
const INFINITIES = {
  days: { infinity: '2146033979', '-infinity': '-2147472691' },
  millis: { infinity: '9223372036825200000', '-infinity': '-9223372036832400000' },
  micros: { infinity: '9223372036854775807', '-infinity': '-9223372036854775808' },
};

function asCount({ unit, sentAs }: OriginColumn): (text: string) => string {
  return (text) => {
    if (text === 'infinity' || text === '-infinity') return INFINITIES[unit ?? 'micros'][text];
    const micros = sentAs === 'time' ? microsOfDay(text) : inUtc(text);
    if (typeof micros === 'string' && unit === 'days') return String(epochDays(micros));
    if (micros === undefined) return text;
    const count =
      typeof micros === 'string'
        ? BigInt(wallSeconds(micros)) * 1_000_000n + BigInt(microOf(micros))
        : micros;
    return String(unit === 'millis' ? count / 1000n : count);
  };
}

/** Undefined for a time that the engine does not have. Its row then fails, as it does in the stream. */
function inUtc(text: string): string | undefined {
  const datetime = orRowError(() => parseDatetime(text, UTC));
  return datetime instanceof RowError ? undefined : (datetime ?? undefined);
}

function microsOfDay(text: string): bigint {
  const [hours = 0n, minutes = 0n, seconds = 0n, micros = 0n] = text
    .replace('-', '')
    .split(/[:.]/)
    .map((part, index) => BigInt(index === 3 ? part.padEnd(6, '0') : part));
  const size = ((hours * 60n + minutes) * 60n + seconds) * 1_000_000n + micros;
  return text.startsWith('-') ? -size : size;
}

/** Big-endian two's complement, in as few bytes as it takes. */
function asBase64(scale: number): (text: string) => string {
  return (text) => {
    const unscaled = Decimal.parse(text)?.toScale(scale).unscaled ?? 0n;
    let bits = 8;
    while (BigInt.asIntN(bits, unscaled) !== unscaled) bits += 8;
    return Buffer.from(
      BigInt.asUintN(bits, unscaled)
        .toString(16)
        .padStart(bits / 4, '0'),
      'hex',
    ).toString('base64');
  };
}

function asDatetimeLike(example: string | undefined): Respell | undefined {
  const [, separator, fraction = '', suffix = ''] = DATETIME.exec(example ?? '') ?? [];
  if (!separator) return undefined;
  return (text) => {
    const datetime = inUtc(text);
    if (!datetime) return text;
    const digits = datetime.slice(20).replace(/0+$/, '').padEnd(fraction.length, '0');
    return `${datetime.slice(0, 10)}${separator}${datetime.slice(11, 19)}${digits && '.'}${digits}${suffix}`;
  };
}
