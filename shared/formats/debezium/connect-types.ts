import { RowError } from '../../core/errors.ts';
import { pad } from '../../core/values/calendar.ts';
import { isNumber, isObject, type JsonObject, jsonTextOf, textOf } from '../../core/values/json.ts';
import { valueText } from '../../core/values/text.ts';
import { base64Decimal, type CellType, EPOCH_DAYS, epochType, PLAIN, wholeNumber } from '../cell-types.ts';

/** The types in a Kafka Connect schema, with Debezium's logical ones. */

const PRIMITIVES = new Map<unknown, CellType>([
  ...['int8', 'int16', 'int32'].map((name) => [name, PLAIN.int] as const),
  ['int64', PLAIN.long],
  ...['float', 'float32'].map((name) => [name, PLAIN.float] as const),
  ...['double', 'float64'].map((name) => [name, PLAIN.double] as const),
  ['boolean', PLAIN.boolean],
  ['string', PLAIN.string],
  ['bytes', PLAIN.binary],
  ['struct', PLAIN.jsonobject],
]);

/** There is no type for a time of day, so it is text. MySQL's can be negative, or longer than a day. */
function timeOfDay(digits: number): CellType {
  return {
    kind: 'string',
    read(cell, time) {
      const count = wholeNumber(cell, time);
      const [size, unit] = [count < 0n ? -count : count, 10n ** BigInt(digits)];
      const seconds = Number(size / unit);
      const clock = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60].map((part) =>
        pad(part, 2),
      );
      const fraction = `.${String(size % unit).padStart(digits, '0')}`.replace(/\.?0*$/, '');
      return `${count < 0n ? '-' : ''}${clock.join(':')}${fraction}`;
    },
  };
}

const VARIABLE_DECIMAL: CellType = {
  kind: 'decimal',
  read(cell, time) {
    if (!isObject(cell)) return PLAIN.decimal.read(cell, time);
    return base64Decimal(isNumber(cell.scale) ? Number(cell.scale) : Number.NaN).read(cell.value, time);
  },
};

/** Debezium adds a "Z" to a datetime that had no zone. */
const ISO_LOCAL: CellType = {
  kind: 'datetime',
  read: (cell, time) => PLAIN.datetime.read(typeof cell === 'string' ? cell.replace(/Z$/, '') : cell, time),
};

const LOGICAL = new Map<unknown, CellType>([
  ['io.debezium.time.Date', EPOCH_DAYS],
  ['io.debezium.time.Time', timeOfDay(3)],
  ['io.debezium.time.MicroTime', timeOfDay(6)],
  ['io.debezium.time.NanoTime', timeOfDay(9)],
  ['io.debezium.time.Timestamp', epochType('millis', 'local')],
  ['io.debezium.time.MicroTimestamp', epochType('micros', 'local')],
  ['io.debezium.time.NanoTimestamp', epochType('nanos', 'local')],
  ['io.debezium.time.ZonedTimestamp', PLAIN.datetime],
  ['io.debezium.time.IsoTimestamp', ISO_LOCAL],
  [
    'io.debezium.time.IsoDate',
    { kind: 'date', read: (cell, time) => PLAIN.date.read(textOf(cell).replace(/Z$/, ''), time) },
  ],
  ['io.debezium.data.VariableScaleDecimal', VARIABLE_DECIMAL],
  ['org.apache.kafka.connect.data.Date', EPOCH_DAYS],
  ['org.apache.kafka.connect.data.Time', timeOfDay(3)],
  ['org.apache.kafka.connect.data.Timestamp', epochType('millis', 'local')],
]);

const DECIMAL = 'org.apache.kafka.connect.data.Decimal';

function fieldsOfStruct(struct: unknown): JsonObject[] {
  return isObject(struct) && Array.isArray(struct.fields) ? struct.fields.filter(isObject) : [];
}

export function structField(struct: unknown, name: string): JsonObject | undefined {
  return fieldsOfStruct(struct).find(({ field }) => field === name);
}

export function typesOfStruct(struct: unknown): (name: string) => CellType | undefined {
  const fields = new Map(fieldsOfStruct(struct).map((own) => [own.field, own]));
  return (name) => connectType(fields.get(name));
}

export function defaultsOfStruct(struct: unknown): ReadonlyMap<unknown, unknown> {
  return new Map(fieldsOfStruct(struct).map((own) => [own.field, own.default]));
}

function connectType(schema: unknown): CellType | undefined {
  if (!isObject(schema)) return undefined;
  if (schema.name === DECIMAL)
    return base64Decimal(isObject(schema.parameters) ? Number(textOf(schema.parameters.scale)) : Number.NaN);
  if (schema.type === 'array') return arrayOf(schema.items);
  return LOGICAL.get(schema.name) ?? PRIMITIVES.get(schema.type);
}

/** JSON, in which decimals and dates read as such and not as Connect encodes them. */
function arrayOf(items: unknown): CellType {
  const element =
    isObject(items) && (items.name === DECIMAL || LOGICAL.has(items.name)) && connectType(items);
  if (!element) return PLAIN.jsonarray;
  return {
    kind: 'jsonarray',
    read(cell, time) {
      if (!Array.isArray(cell)) throw new RowError('BAD_VALUE', 'is not a JSON array');
      const texts = cell.map((item) => {
        const value = item === null ? null : element.read(item, time);
        const text = value === null ? null : valueText(value, { kind: element.kind });
        return element.kind === 'decimal' ? String(text) : jsonTextOf(text);
      });
      return `[${texts.join(',')}]`;
    },
  };
}
