import { getOrCreate } from '../core/collections.ts';
import { RowError } from '../core/errors.ts';
import type { TimeSettings } from '../core/values/datetime.ts';
import { fieldOf, isObject, type JsonObject, textOf } from '../core/values/json.ts';
import { isNumeric, type NativeScalar, type SentAs } from '../core/values/types.ts';
import {
  base64Decimal,
  bitsType,
  type CellType,
  EPOCH_DAYS,
  epochType,
  INTERVAL_MICROS,
  notFinite,
  orInfinite,
  PLAIN,
  plainJson,
  timeOfDay,
  UNSIGNED_LONG,
  VARIABLE_DECIMAL,
} from './cell-types.ts';

/**
 * The types in a Kafka Connect schema, with Debezium's logical ones. Avro, Protobuf and JSON Schema are put into
 * this form too, so that a type means the same however it was encoded.
 */

export const DECIMAL = 'org.apache.kafka.connect.data.Decimal';
/** A struct with one field for each branch, of which one has a value. */
export const UNION = 'io.confluent.connect.avro.Union';

const native = (type: CellType, sentAs: SentAs): CellType => ({ ...type, sentAs });

const PRIMITIVES = new Map<unknown, CellType>([
  ...['int8', 'int16', 'int32'].map((name) => [name, PLAIN.int] as const),
  ['int64', PLAIN.long],
  ...['float', 'float32'].map((name) => [name, PLAIN.float] as const),
  ...['double', 'float64'].map((name) => [name, PLAIN.double] as const),
  ['boolean', PLAIN.boolean],
  ['string', PLAIN.string],
  ['bytes', PLAIN.binary],
]);

/** Debezium adds a "Z" to a date or a time that had no zone. */
function withoutZone(type: CellType): CellType {
  return { ...type, read: (cell, time) => type.read(textOf(cell).replace(/Z$/, ''), time) };
}

const LOGICAL = new Map<unknown, CellType>([
  ['io.debezium.time.Date', EPOCH_DAYS],
  ['io.debezium.time.Time', timeOfDay(3)],
  ['io.debezium.time.MicroTime', timeOfDay(6)],
  ['io.debezium.time.NanoTime', timeOfDay(9)],
  ['io.debezium.time.ZonedTime', native(PLAIN.string, 'timetz')],
  ['io.debezium.time.Timestamp', epochType('millis', 'local')],
  ['io.debezium.time.MicroTimestamp', epochType('micros', 'local')],
  ['io.debezium.time.NanoTimestamp', epochType('nanos', 'local')],
  ['io.debezium.time.ZonedTimestamp', orInfinite(PLAIN.datetime, 'timestamptz')],
  ['io.debezium.time.IsoTimestamp', orInfinite(withoutZone(PLAIN.datetime), 'timestamp')],
  ['io.debezium.time.IsoDate', orInfinite(withoutZone(PLAIN.date), 'date')],
  ['io.debezium.time.MicroDuration', INTERVAL_MICROS],
  ['io.debezium.time.Interval', native(PLAIN.string, 'interval')],
  ['io.debezium.data.VariableScaleDecimal', VARIABLE_DECIMAL],
  ['io.debezium.data.Uuid', native(PLAIN.string, 'uuid')],
  ['io.debezium.data.Json', native(PLAIN.string, 'jsonb')],
  ['io.debezium.data.Xml', native(PLAIN.string, 'xml')],
  ['io.debezium.data.geometry.Point', native(PLAIN.jsonobject, 'point')],
  ['org.apache.kafka.connect.data.Date', EPOCH_DAYS],
  ['org.apache.kafka.connect.data.Time', timeOfDay(3)],
  ['org.apache.kafka.connect.data.Timestamp', epochType('millis', 'local')],
  // For the types that other kinds of schema have and Connect lacks.
  ['number', PLAIN.decimal],
  ['timestamp-millis', epochType('millis', 'instant')],
  ['timestamp-micros', epochType('micros', 'instant')],
  ['timestamp-nanos', epochType('nanos', 'instant')],
]);

export const NATIVE_OF_KIND: Partial<Record<CellType['kind'], NativeScalar>> = {
  boolean: 'bool',
  int: 'int4',
  long: 'int8',
  float: 'float4',
  double: 'float8',
  decimal: 'numeric',
  string: 'text',
  binary: 'bytea',
};

export function fieldsOfStruct(struct: unknown): JsonObject[] {
  return isObject(struct) && Array.isArray(struct.fields) ? struct.fields.filter(isObject) : [];
}

export function structField(struct: unknown, name: string): JsonObject | undefined {
  return fieldsOfStruct(struct).find(({ field }) => field === name);
}

/** A schema is parsed once and shared by its messages, and a recursive one refers to itself. */
const fieldTypes = new WeakMap<JsonObject, ReadonlyMap<unknown, CellType | undefined>>();

export function typesOfStruct(struct: unknown): (name: string) => CellType | undefined {
  if (!isObject(struct)) return () => undefined;
  const types = getOrCreate(
    fieldTypes,
    struct,
    (): ReadonlyMap<unknown, CellType | undefined> =>
      new Map(fieldsOfStruct(struct).map((own) => [own.field, connectType(own)])),
  );
  return (name) => types.get(name);
}

export function defaultsOfStruct(struct: unknown): ReadonlyMap<unknown, unknown> {
  return new Map(fieldsOfStruct(struct).map((own) => [own.field, own.default]));
}

export function connectType(schema: unknown): CellType | undefined {
  if (!isObject(schema)) return undefined;
  const parameter = (name: string): string =>
    textOf(isObject(schema.parameters) ? schema.parameters[name] : null);
  if (schema.name === DECIMAL) return base64Decimal(Number(parameter('scale')));
  if (schema.name === 'io.debezium.data.Bits') return bitsType(Number(parameter('length')) || 0);
  if (schema.name === UNION) return unionType(schema);
  if (schema.type === 'int64' && parameter('__debezium.source.column.type').startsWith('BIGINT UNSIGNED'))
    return UNSIGNED_LONG;
  return LOGICAL.get(schema.name) ?? PRIMITIVES.get(schema.type) ?? nestedType(schema);
}

/** JSON, in which decimals and dates read as such and not as Connect encodes them. */
function nestedType(schema: JsonObject): CellType | undefined {
  const isArray =
    schema.type === 'array' ||
    (schema.type === 'map' && isObject(schema.keys) && schema.keys.type !== 'string');
  if (!isArray && schema.type !== 'struct' && schema.type !== 'map') return undefined;
  const plain = isArray ? PLAIN.jsonarray : PLAIN.jsonobject;
  return {
    kind: plain.kind,
    sentAs: schema.type === 'array' ? arrayNameOf(schema.items) : undefined,
    read: (cell, time) => plain.read(readable(cell, schema, time), time),
  };
}

function arrayNameOf(items: unknown): SentAs | undefined {
  const isNested = !isObject(items) || items.type === 'array' || items.name === UNION;
  const element = isNested ? undefined : connectType(items);
  const name = element && ((element.sentAs as NativeScalar | undefined) ?? NATIVE_OF_KIND[element.kind]);
  return name && `${name}[]`;
}

/** A column has one type, so branches that differ are all numbers or else text. */
function unionType(schema: JsonObject): CellType {
  const kinds = [...new Set(fieldsOfStruct(schema).map((branch) => connectType(branch)?.kind ?? 'string'))];
  const areWhole = kinds.every((kind) => kind === 'int' || kind === 'long');
  const shared =
    kinds.length === 1
      ? kinds[0]
      : areWhole
        ? 'long'
        : kinds.every((kind) => isNumeric({ kind }))
          ? 'decimal'
          : 'string';
  const plain = shared && shared !== 'null' ? PLAIN[shared] : PLAIN.string;
  const reading = (type: CellType): CellType => ({
    kind: type.kind,
    read(cell, time) {
      const value = readable(cell, schema, time);
      return value === null ? null : type.read(value, time);
    },
  });
  const double = reading(PLAIN.double);
  const isNotFinite = (cell: unknown): boolean =>
    isObject(cell) && Object.values(cell).some((own) => notFinite(own) !== undefined);
  return {
    ...reading(plain),
    standIn: (cell) => (shared === 'decimal' && isNotFinite(cell) ? double : undefined),
  };
}

/** The value as plain JSON that needs no schema: a decimal is a number, and a date is text. @throws RowError */
export function readable(cell: unknown, schema: unknown, time: TimeSettings): unknown {
  if (cell === null || cell === undefined || !isObject(schema)) return cell ?? null;
  const isLogical =
    schema.name === DECIMAL || schema.name === 'io.debezium.data.Bits' || LOGICAL.has(schema.name);
  if (isLogical) return plainJson(cell, connectType(schema) as CellType, time);
  if (schema.type === 'array') {
    if (!Array.isArray(cell)) throw new RowError('BAD_VALUE', 'is not a JSON array');
    return cell.map((item) => readable(item, schema.items, time));
  }
  if (schema.type === 'map' && Array.isArray(cell))
    return cell.map((pair) =>
      [schema.keys, schema.values].map((own, index) => readable(pair?.[index], own, time)),
    );
  if (!isObject(cell)) return cell;
  const fields = new Map(fieldsOfStruct(schema).map((own) => [own.field, own]));
  const members = Object.keys(cell).map((name) => [
    name,
    readable(fieldOf(cell, name), fields.get(name) ?? schema.values, time),
  ]);
  if (schema.name !== UNION) return Object.fromEntries(members);
  const [branch, value = null] = members.find(([, own]) => own !== null) ?? [];
  const records = fieldsOfStruct(schema).filter(({ type }) => type === 'struct');
  // Only its name tells one kind of record from another.
  const name = records.length > 1 && records.find(({ field }) => field === branch)?.name;
  return name ? { [String(name).replace(/^.*\./, '')]: value } : value;
}
