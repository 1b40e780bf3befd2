import { ExactNumber, jsonTextOf } from '../../core/values/json.ts';
import { isNumeric, type NativeScalar } from '../../core/values/types.ts';
import { NATIVE_OF_KIND } from '../../formats/connect-schema.ts';
import { type ColumnReading, ifLike, MOMENT, NUMBER, shapeJson, WHOLE_NUMBER } from '../sql/origin-reader.ts';
import type { TableColumn } from '../sql/table.ts';
import { quoteName } from './table.ts';

/** Reads each of Postgres's types as Debezium does with its default settings. */

type Reading = Omit<ColumnReading, 'selection'> & { readonly select?: (name: string) => string };

const TEXT =
  /^(text|varchar|bpchar|char|name|citext|ltree|inet|cidr|macaddr8?|(int[48]|num|ts|tstz|date)range)$/;

const MAX_VARBIT = 2 ** 31 - 1;

const text = (sentAs?: NativeScalar): Reading => ({ type: { kind: 'string' }, sentAs });
const boolean: Reading = { type: { kind: 'boolean' }, respell: (own) => String(/^[t1]/.test(own)) };

const READINGS = new Map<string, (modifier: number) => Reading>([
  ['int2', () => ({ type: { kind: 'int' }, cellOf: wholeOf(16) })],
  ['int4', () => ({ type: { kind: 'int' }, cellOf: wholeOf(32) })],
  ['int8', () => ({ type: { kind: 'long' }, cellOf: wholeOf(64) })],
  ['oid', () => ({ type: { kind: 'long' }, cellOf: wholeOf(64) })],
  ['float4', () => ({ type: { kind: 'float' }, cellOf: NUMBER })],
  ['float8', () => ({ type: { kind: 'double' }, cellOf: NUMBER })],
  ['numeric', numeric],
  ['money', () => ({ type: { kind: 'decimal' }, scale: 2, select: (name) => `${name}::numeric` })],
  ['bool', () => boolean],
  [
    'bytea',
    () => ({
      type: { kind: 'binary' },
      respell: (own) => Buffer.from(own.slice(2), 'hex').toString('base64'),
      cellOf: (own) => `\\x${Buffer.from(own, 'base64').toString('hex')}`,
    }),
  ],
  ['date', () => ({ type: { kind: 'date' }, sentAs: 'date', unit: 'days', cellOf: MOMENT })],
  [
    'timestamp',
    (places) => ({ type: { kind: 'datetime' }, sentAs: 'timestamp', unit: unitOf(places), cellOf: MOMENT }),
  ],
  ['timestamptz', () => ({ type: { kind: 'datetime' }, sentAs: 'timestamptz' })],
  ['time', (places) => ({ ...text('time'), unit: unitOf(places) })],
  [
    'timetz',
    () => ({
      ...text('timetz'),
      select: (name) => `${name} at time zone 'UTC'`,
      respell: (own) => own.replace('+00', 'Z'),
    }),
  ],
  ['interval', () => ({ type: { kind: 'long' }, sentAs: 'interval-micros', select: intervalText })],
  ['uuid', () => ({ ...text('uuid'), cellOf: ifLike(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i) })],
  ['json', () => text('jsonb')],
  ['jsonb', () => text('jsonb')],
  ['xml', () => text('xml')],
  [
    'hstore',
    () => ({
      ...text('jsonb'),
      select: (name) => `hstore_to_json(${name})`,
      respell: (own) => JSON.stringify(JSON.parse(own)),
    }),
  ],
  ['bit', (length) => (length === 1 ? boolean : bits(length))],
  ['varbit', (length) => bits(length < 0 ? MAX_VARBIT : length)],
  ['point', () => ({ type: { kind: 'jsonobject' }, sentAs: 'point', respell: pointJson })],
]);

export function readingOf(column: TableColumn, isEnum: (type: string) => boolean): ColumnReading | undefined {
  const name = quoteName(column.name);
  const { baseType, modifier } = (column.baseType.startsWith('_') && column.element) || column;
  const reading = TEXT.test(baseType) || isEnum(baseType) ? text() : READINGS.get(baseType)?.(modifier);
  if (!reading) return undefined;
  const { select = (own: string): string => own, ...own } = reading;
  if (baseType === column.baseType) return { ...own, selection: select(name) };
  const elements = `array(select (${select('element')})::text from unnest(${name}) as element)`;
  return {
    type: { kind: 'jsonarray' },
    element: { type: own.type, sentAs: own.sentAs, unit: own.unit, scale: own.scale },
    sentAs: `${(own.sentAs as NativeScalar | undefined) ?? NATIVE_OF_KIND[own.type.kind as 'string'] ?? 'text'}[]`,
    selection: `case when ${name} is not null then to_json(${elements}) end`,
    respell: (json) =>
      jsonTextOf((JSON.parse(json) as (string | null)[]).map((item) => elementOf(item, own))),
  };
}

function elementOf(item: string | null, { type, respell }: Reading): unknown {
  const own = item !== null && respell ? respell(item) : item;
  if (own === null) return null;
  if (type.kind === 'boolean') return own === 'true';
  return isNumeric(type) && !own.startsWith('P') ? new ExactNumber(own) : own;
}

function wholeOf(bits: number): (text: string) => string | undefined {
  return (own) => (WHOLE_NUMBER(own) && BigInt.asIntN(bits, BigInt(own)) === BigInt(own) ? own : undefined);
}

function unitOf(places: number): 'millis' | 'micros' {
  return places >= 0 && places <= 3 ? 'millis' : 'micros';
}

/** NaN and the infinities become null. */
function numeric(modifier: number): Reading {
  const scale = modifier < 0 ? undefined : (modifier - 4) & 0xffff;
  return {
    type: { kind: 'decimal' },
    scale,
    respell: (own) => (/[Ny]$/.test(own) ? null : own),
    cellOf: NUMBER,
  };
}

function intervalText(name: string): string {
  const parts = ['year', 'month', 'day', 'hour', 'minute'].map(
    (field) => `extract(${field} from ${name})::bigint`,
  );
  const seconds = `rtrim(rtrim(extract(second from ${name})::numeric(8, 6)::text, '0'), '.')`;
  return `case when ${name} is not null then format('P%sY%sM%sDT%sH%sM%sS', ${parts}, ${seconds}) end`;
}

function bits(length: number): Reading {
  const respell = (own: string): string => {
    const hex = BigInt(`0b0${own}`).toString(16).replace(/^0$/, '');
    const bytes = Math.max(Math.ceil(hex.length / 2), length === MAX_VARBIT ? 0 : Math.ceil(length / 8));
    return Buffer.from(hex.padStart(bytes * 2, '0'), 'hex').toString('base64');
  };
  return { type: { kind: 'binary' }, sentAs: `bit(${length})`, respell };
}

function pointJson(own: string): string {
  const wkb = Buffer.concat([Buffer.from([1, 1, 0, 0, 0])], 21);
  for (const [index, coordinate] of own.slice(1, -1).split(',').entries())
    wkb.writeDoubleLE(Number(coordinate), 5 + 8 * index);
  return shapeJson(wkb, null, true);
}
