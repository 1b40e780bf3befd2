import { shortestFloat } from '../../core/values/text.ts';
import { type ColumnReading, MOMENT, NUMBER, shapeJson, WHOLE_NUMBER } from '../sql/origin-reader.ts';
import type { TableColumn } from '../sql/table.ts';
import { selection } from './spelling.ts';
import { scaleOf } from './types.ts';

/** Reads each of MySQL's types as Debezium does with its default settings. */

type Reading = Omit<ColumnReading, 'selection'>;

export function readingOf(column: TableColumn): ColumnReading | undefined {
  if (column.castType === 'vector') return undefined;
  return { ...plainReading(column), selection: selection(column) };
}

function plainReading(column: TableColumn): Reading {
  const { baseType, castType, modifier } = column;
  if (column.isSpatial) return shape(castType === 'point');
  if (castType === 'bit') return bits(modifier);
  if (castType === 'json') return { type: { kind: 'string' }, sentAs: 'jsonb' };
  if (castType === 'time')
    return {
      type: { kind: 'string' },
      sentAs: 'time',
      unit: 'micros',
      respell: (text) => text.replace(/\.0*$|(?<=\.\d*[1-9])0+$/, ''),
    };
  switch (baseType) {
    case 'int8':
      return wholeNumber(column);
    case 'numeric':
      return { type: { kind: 'decimal' }, scale: scaleOf(column) ?? 0, cellOf: NUMBER };
    case 'float4':
      return {
        type: { kind: 'float' },
        respell: (text) => String(shortestFloat(Math.fround(Number(text)))),
        cellOf: NUMBER,
      };
    case 'float8':
      return { type: { kind: 'double' }, cellOf: NUMBER };
    case 'date':
      return { type: { kind: 'date' }, sentAs: 'date', unit: 'days', respell: unlessZero, cellOf: MOMENT };
    case 'timestamp':
      return {
        type: { kind: 'datetime' },
        sentAs: 'timestamp',
        unit: modifier <= 3 ? 'millis' : 'micros',
        respell: unlessZero,
        cellOf: MOMENT,
      };
    case 'timestamptz':
      return {
        type: { kind: 'datetime' },
        sentAs: 'timestamptz',
        respell: (text) => unlessZero(`${text}+00`),
        cellOf: MOMENT,
      };
    case 'bytea':
      return {
        type: { kind: 'binary' },
        respell: (hex) => Buffer.from(hex, 'hex').toString('base64'),
        cellOf: (text) => Buffer.from(text, 'base64').toString('hex'),
      };
    default:
      return { type: { kind: 'string' } };
  }
}

function wholeNumber({ castType, declaredType }: TableColumn): Reading {
  const isLong = castType === 'bigint' || (castType === 'int' && declaredType.includes('unsigned'));
  return {
    type: { kind: isLong ? 'long' : 'int' },
    ...(isLong && { sentAs: 'untyped-connect-mysql' }),
    ...(declaredType.includes('zerofill') && { respell: (text) => String(BigInt(text)) }),
    cellOf: WHOLE_NUMBER,
  };
}

function unlessZero(text: string): string | null {
  return /^(0000|\d{4}-00|\d{4}-\d\d-00)/.test(text) ? null : text;
}

function bits(length: number): Reading {
  if (length === 1) return { type: { kind: 'boolean' }, respell: (text) => String(text !== '0') };
  const respell = (text: string): string =>
    Buffer.from(
      BigInt(text)
        .toString(16)
        .padStart(2 * Math.ceil(length / 8), '0'),
      'hex',
    ).toString('base64');
  return { type: { kind: 'binary' }, sentAs: `bit(${length})`, respell };
}

/** MySQL keeps a shape as the number of its reference system, and then its well-known binary. */
function shape(isPoint: boolean): Reading {
  const respell = (hex: string): string => {
    const bytes = Buffer.from(hex, 'hex');
    return shapeJson(bytes.subarray(4), bytes.readUInt32LE() || null, isPoint);
  };
  return { type: { kind: 'jsonobject' }, sentAs: isPoint ? 'point' : undefined, respell };
}
