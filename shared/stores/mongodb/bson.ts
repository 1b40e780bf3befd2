import { Binary, Decimal128, Double, Int32, ObjectId } from 'mongodb';
import { RowError } from '../../core/errors.ts';
import { TIME_FIELD } from '../../core/row.ts';
import { MIDNIGHT, microOf } from '../../core/values/calendar.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { ExactNumber, isNumber, isObject } from '../../core/values/json.ts';
import { shortestFloat, valueText } from '../../core/values/text.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import type { DataType, Present, Value } from '../../core/values/types.ts';
import { parseExactly } from '../../formats/json-text.ts';
import type { Cell } from '../documents/tree.ts';
import { wellFormed } from '../row-errors.ts';
import type { MongoSinkSettings } from './settings.ts';

export interface BsonOptions {
  readonly zone: TimeZone;
  readonly datetimes: MongoSinkSettings['datetimes'];
}

/** Objects are Maps, in which no name means anything to the driver. @throws RowError */
export function bsonOf({ name, type, value }: Cell, options: BsonOptions): unknown {
  if (value === null) return null;
  const inner = (own: Value, ownType: DataType): unknown =>
    bsonOf({ name, type: ownType, value: own }, options);
  const items = value as readonly Value[];
  switch (type.kind) {
    case 'string':
      return bsonText(value as string, name);
    case 'float':
      return new Double(shortestFloat(value as number));
    case 'double':
      return new Double(value as number);
    case 'decimal':
      return decimal128(String(value), name);
    case 'binary':
      return new Binary(value as Buffer);
    case 'date':
    case 'datetime':
      if (options.datetimes === 'text') return value;
      return bsonDate(type.kind === 'date' ? `${value}${MIDNIGHT}` : (value as string), name, options);
    case 'jsonobject':
    case 'jsonarray':
      return bsonOfJson(parseExactly(value as string), name);
    case 'array':
      return items.map((item) => inner(item, type.element));
    case 'struct':
      return new Map(
        type.fields.map((field, index) => [
          fieldName(field.name, name),
          inner(items[index] ?? null, field.type),
        ]),
      );
    case 'map':
      return new Map(
        (items as readonly [Present, Value][]).map(([key, item]) => [
          fieldName(valueText(key, type.key), name),
          inner(item, type.value),
        ]),
      );
    default:
      return value;
  }
}

/** A BSON value as JSON whose numbers have every digit, and whose dates are wall-clock text. */
export function jsonOf(value: unknown, zone: TimeZone): unknown {
  if (value === null || value === undefined) return null;
  if (typeof value === 'bigint') return new ExactNumber(String(value));
  if (typeof value !== 'object') return value;
  if (value instanceof Double || value instanceof Int32) return value.value;
  if (value instanceof Decimal128)
    return /\d$/.test(String(value)) ? new ExactNumber(String(value)) : String(value);
  if (value instanceof Date)
    return Number.isNaN(value.getTime())
      ? String(value)
      : zone.datetimeAtMicros(BigInt(value.getTime()) * 1000n);
  if (value instanceof Binary) return Buffer.from(value.value()).toString('base64');
  if (value instanceof ObjectId || value instanceof RegExp) return String(value);
  if (Array.isArray(value)) return value.map((item) => jsonOf(item, zone));
  const members = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(members.map(([name, item]) => [name, jsonOf(item, zone)]));
}

function bsonText(text: string, column: string): string {
  return wellFormed(text, column, 'BAD_VALUE');
}

function bsonDate(datetime: string, column: string, { zone, datetimes }: BsonOptions): Date {
  const micro = microOf(datetime);
  // Nothing is ordered by ums_ts_, and refusing its microseconds would refuse nearly every row.
  if (micro % 1000 !== 0 && datetimes === 'date' && column !== TIME_FIELD)
    throw new RowError(
      'WOULD_ROUND',
      `Column "${column}" has microseconds, which a BSON date cannot keep. Set the sink's datetimes to "text" or "truncate".`,
    );
  return new Date(zone.epochSeconds(datetime) * 1000 + Math.floor(micro / 1000));
}

function decimal128(text: string, column: string): Decimal128 {
  try {
    return Decimal128.fromString(text);
  } catch {
    throw new RowError(
      'WOULD_ROUND',
      `Column "${column}" has a number beyond the 34 digits of a Decimal128. Round it or cast it to a string in a SQL step.`,
    );
  }
}

function bsonOfJson(json: unknown, column: string): unknown {
  if (typeof json === 'string') return bsonText(json, column);
  if (isNumber(json)) return bsonNumber(String(json), column);
  if (Array.isArray(json)) return json.map((item) => bsonOfJson(item, column));
  if (!isObject(json)) return json;
  return new Map(
    Object.entries(json).map(([name, item]) => [fieldName(name, column), bsonOfJson(item, column)]),
  );
}

/** The plainest type that gives the same digits back. */
function bsonNumber(text: string, column: string): unknown {
  if (/^-?\d{1,9}$/.test(text)) return new Int32(Number(text));
  if (/^-?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)) return BigInt(text);
  const [exact, rounded] = [Decimal.parse(text), Decimal.parse(String(Number(text)))];
  return exact && rounded?.compare(exact) === 0 ? new Double(Number(text)) : decimal128(text, column);
}

function fieldName(name: string, column: string): string {
  if (!name.includes('\0')) return bsonText(name, column);
  throw new RowError(
    'BAD_VALUE',
    `Column "${column}" has a field with NUL in its name. Cast it to a string in a SQL step.`,
  );
}
