import { orRowError, RowError } from '../../core/errors.ts';
import { UID_FIELD } from '../../core/row.ts';
import { epochDays, microOf, wallSeconds } from '../../core/values/calendar.ts';
import { parseDatetime, type TimeSettings } from '../../core/values/datetime.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { type Column, isNumeric, isTemporal, isUntyped } from '../../core/values/types.ts';
import { namedType, notFinite } from '../../formats/cell-types.ts';
import type { WithColumns } from '../../formats/loose-rows.ts';
import { settingFor } from '../../spec/mirror.ts';
import type { Source } from '../../spec/source.ts';
import type { OriginColumn } from '../../stores/origin.ts';
import type { StreamColumn, StreamForm } from './stream-form.ts';

/** Gives an origin's values the types and the spellings that they have in the stream. */

export interface Conformed {
  readonly column: Column;
  /** Its place among the origin's columns, or -1 for one that is always null. */
  readonly from: number;
  /** The source's mask will hash it. */
  readonly isHashed?: boolean;
  /** Absent if the text stays as it is. */
  readonly respell?: (text: string) => string;
  /** The column to take instead for a value that its type does not have. */
  readonly standIn?: (text: string) => Column | undefined;
}

type Spelling = Pick<Conformed, 'column' | 'respell'>;

const UTC: TimeSettings = { timeZone: TimeZone.UTC, subMicroseconds: 'truncate' };
const DATETIME = /^\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(?:\.(\d+))?(Z|\+00(?::?00)?)?$/;
const CONNECT_FORMATS = ['debezium', 'connect'];

export function conform(
  columns: readonly OriginColumn[],
  source: Source & WithColumns,
  form: StreamForm | undefined,
  isHashed: (column: string) => boolean,
): Conformed[] {
  const isConnect = CONNECT_FORMATS.includes(source.format);
  const untyped = [...(form?.columns.values() ?? [])].find(
    ({ sentAs }) => isUntyped(sentAs) && sentAs !== 'untyped-base64' && form && lacksSchema(form),
  )?.sentAs;
  const conformed = columns.flatMap((own, from): Conformed[] => {
    const sent = form?.columns.get(own.name.toLowerCase());
    if (form?.isComplete && !sent) return [];
    if (isHashed(own.name))
      return [{ from, isHashed: true, ...asText(own, isConnect ? wireSpelling(own) : undefined) }];
    const pin = namedType(settingFor(source.columns, own.name) ?? '');
    const wanted: StreamColumn | undefined =
      sent && sent.type.kind !== 'null'
        ? sent
        : pin
          ? { name: own.name, type: { kind: pin.kind }, sentAs: pin.sentAs, texts: [] }
          : untyped && own.unit && { name: own.name, type: { kind: 'decimal' }, sentAs: untyped, texts: [] };
    const spelling = wanted ? spellingOf(own, wanted, isConnect) : { column: plain(own) };
    return [{ from, ...spelling, standIn: standInFor(spelling.column) }];
  });
  const uid = form?.columns.get(UID_FIELD);
  const lacksUid = uid && !conformed.some(({ column }) => column.name.toLowerCase() === UID_FIELD);
  return lacksUid ? [...conformed, { from: -1, column: plain(uid) }] : conformed;
}

/** With a schema, only a bigint of MySQL's is marked as being without a type. */
function lacksSchema({ columns }: StreamForm): boolean {
  return [...columns.values()].some(({ type, sentAs }) => isUntyped(sentAs) && type.kind !== 'long');
}

function plain({ name, type, sentAs }: Column): Column {
  return { name, type, sentAs };
}

function asText({ name }: OriginColumn, respell: Conformed['respell']): Spelling {
  return { column: { name, type: { kind: 'string' } }, respell };
}

/** As Kafka Connect sends it by default, which is what a mask has hashed. */
function wireSpelling(own: OriginColumn): Conformed['respell'] {
  if (own.unit) return asCount(own);
  if (own.type.kind === 'decimal' && own.scale !== undefined) return asBase64(own.scale);
  return own.sentAs === 'timestamptz' ? asDatetimeLike('2000-01-01T00:00:00.000000Z') : undefined;
}

function spellingOf(own: OriginColumn, wanted: StreamColumn, isConnect: boolean): Spelling {
  const column = { ...plain(wanted), name: own.name };
  const { texts, type, sentAs } = wanted;
  const isText = type.kind === 'string';
  const spelt = (respell?: Conformed['respell']): Spelling => ({ column, respell });
  if (
    own.unit &&
    (isNumeric(type) || (isText && texts.length > 0 && texts.every((text) => /^-?\d+$/.test(text))))
  )
    return spelt(asCount(own));
  if (own.type.kind === 'boolean' && isNumeric(type)) return spelt((text) => (text === 'true' ? '1' : '0'));
  if (isNumeric(own.type) && type.kind === 'boolean') return spelt((text) => String(text !== '0'));
  if (!isText) return spelt();
  if (
    own.type.kind === 'decimal' &&
    texts.some((text) => !Decimal.parse(text) && notFinite(text) === undefined)
  )
    return spelt(asBase64(own.scale ?? 0));
  if (own.type.kind === 'datetime') return spelt(asDatetimeLike(texts.find((text) => DATETIME.test(text))));
  const isBits = own.sentAs?.startsWith('bit(') && isConnect && isUntyped(sentAs);
  return spelt(isBits ? (text) => Buffer.from(text, 'base64').reverse().toString('base64') : undefined);
}

/** Debezium's numbers for the infinite dates, which no unit could count. */
const INFINITIES = {
  days: { infinity: '2146033979', '-infinity': '-2147472691' },
  other: { infinity: '9223372036825200000', '-infinity': '-9223372036832400000' },
};

function asCount({ unit, sentAs }: OriginColumn): (text: string) => string {
  return (text) => {
    if (text === 'infinity' || text === '-infinity')
      return INFINITIES[unit === 'days' ? unit : 'other'][text];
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

function asDatetimeLike(example: string | undefined): Conformed['respell'] {
  const [, separator, fraction = '', suffix = ''] = DATETIME.exec(example ?? '') ?? [];
  if (!separator) return undefined;
  return (text) => {
    const datetime = inUtc(text);
    if (!datetime) return text;
    const digits = datetime.slice(20).replace(/0+$/, '').padEnd(fraction.length, '0');
    return `${datetime.slice(0, 10)}${separator}${datetime.slice(11, 19)}${digits && '.'}${digits}${suffix}`;
  };
}

/** The same as those that the formats of changes choose. */
function standInFor(column: Column): Conformed['standIn'] {
  const instead = (
    kind: 'string' | 'double' | 'decimal',
    fits: (text: string) => boolean,
  ): Conformed['standIn'] => {
    const other: Column = { ...column, type: { kind }, ...(kind === 'decimal' && { sentAs: undefined }) };
    return (text) => (fits(text) ? other : undefined);
  };
  if (isTemporal(column.type)) return instead('string', (text) => text.endsWith('infinity'));
  if (column.type.kind === 'decimal') return instead('double', (text) => notFinite(text) !== undefined);
  if (column.type.kind !== 'long') return undefined;
  return instead('decimal', (text) => text.length > 18 && /^\d+$/.test(text) && BigInt(text) >= 2n ** 63n);
}
