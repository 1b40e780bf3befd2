import avsc, { type Type } from 'avsc';
import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { isObject, type JsonObject } from '../../core/values/json.ts';
import { DECIMAL, UNION } from '../connect-schema.ts';
import { parseExactly } from '../json-text.ts';
import { BOOLEAN, deferred, LONG, listOf, meter, TEXT, unionOf } from './avro-types.ts';
import {
  budget,
  type Codec,
  deeper,
  floatJson,
  misfit,
  objectOf,
  type RegisteredSchema,
  wholeJson,
} from './codec.ts';
import { uuidAt } from './frame.ts';

/** One type of an Avro schema. The library gets only its shape, so it never applies a default or judges a name. */
interface Translation {
  readonly wire: Type;
  readonly schema: JsonObject;
  toJson(value: never, depth: number): unknown;
}

const plain = (
  name: string,
  type: string,
  toJson: Translation['toJson'] = (value) => value,
): Translation => ({
  wire: avsc.Type.forSchema(name),
  schema: { type },
  toJson,
});

const base64 = (bytes: Buffer): string => bytes.toString('base64');

const PRIMITIVES = new Map<unknown, Translation>([
  ['null', plain('null', 'null')],
  ['boolean', { ...plain('boolean', 'boolean'), wire: BOOLEAN }],
  ['int', plain('int', 'int32')],
  ['long', { wire: LONG, schema: { type: 'int64' }, toJson: wholeJson }],
  ['float', plain('float', 'float', (number) => floatJson(number, 'float'))],
  ['double', plain('double', 'double', (number) => floatJson(number, 'double'))],
  ['bytes', plain('bytes', 'bytes', base64)],
  ['string', { ...plain('string', 'string'), wire: TEXT }],
]);

/** By the logical type and the type that it annotates. On any other, Avro says to ignore it. */
const LOGICAL = new Map([
  ['decimal bytes', DECIMAL],
  ['date int32', 'org.apache.kafka.connect.data.Date'],
  ['time-millis int32', 'io.debezium.time.Time'],
  ['time-micros int64', 'io.debezium.time.MicroTime'],
  ['timestamp-millis int64', 'timestamp-millis'],
  ['timestamp-micros int64', 'timestamp-micros'],
  ['timestamp-nanos int64', 'timestamp-nanos'],
  ['local-timestamp-millis int64', 'io.debezium.time.Timestamp'],
  ['local-timestamp-micros int64', 'io.debezium.time.MicroTimestamp'],
  ['local-timestamp-nanos int64', 'io.debezium.time.NanoTimestamp'],
  ['uuid string', 'io.debezium.data.Uuid'],
]);

/** Logical types of `fixed` that become text. */
const AS_TEXT = new Map([
  ['uuid 16', { name: 'io.debezium.data.Uuid', toJson: (bytes: Buffer) => uuidAt(bytes, 0) }],
  ['duration 12', { name: 'io.debezium.time.Interval', toJson: durationText }],
]);

function durationText(bytes: Buffer): string {
  return `P${bytes.readUInt32LE(0)}M${bytes.readUInt32LE(4)}DT${bytes.readUInt32LE(8) / 1000}S`;
}

/** @throws if the schema is not valid. */
export function avroCodec({ text, references }: RegisteredSchema): Codec {
  const translator = new Translator();
  for (const reference of references) translator.translate(parseExactly(reference.text), '');
  const { wire, schema, toJson } = translator.translate(parseExactly(text), '');
  // Confluent's serializers write a value of nothing but bytes without its length.
  if (schema.type === 'bytes' && !schema.name) return (bytes) => ({ schema, payload: base64(bytes) });
  return (bytes) => {
    budget.start(bytes);
    try {
      return { schema, payload: toJson(wire.fromBuffer(bytes) as never, 0) };
    } catch (error) {
      throw error instanceof RowError ? error : misfit('Avro');
    }
  };
}

class Translator {
  readonly #named = new Map<string, Translation>();

  translate(node: unknown, namespace: string): Translation {
    if (Array.isArray(node)) return union(node.map((branch) => this.translate(branch, namespace)));
    if (isObject(node)) return annotated(this.#complex(node, namespace), node);
    const known =
      PRIMITIVES.get(node) ?? this.#named.get(`${namespace}.${node}`) ?? this.#named.get(`${node}`);
    if (known) return known;
    throw new TypeError(`The type "${node}" is not defined.`);
  }

  #complex(node: JsonObject, outer: string): Translation {
    if (node.type === 'array') return array(this.translate(node.items, outer));
    if (node.type === 'map') return map(this.translate(node.values, outer));
    if (!['record', 'error', 'enum', 'fixed'].includes(node.type as string))
      return this.translate(node.type, outer);
    const [own, namespace] = [String(node.name), node.namespace ?? outer];
    const name = own.includes('.') || !namespace ? own : `${namespace}.${own}`;
    if (node.type !== 'enum' && node.type !== 'fixed') return this.#record(node, name);
    const translation = node.type === 'enum' ? enumeration(node.symbols as string[]) : fixed(node);
    this.#named.set(name, annotated(translation, node));
    return translation;
  }

  #record(node: JsonObject, name: string): Translation {
    const declared = node.fields as JsonObject[];
    const fields: JsonObject[] = [];
    const toJson = (values: JsonObject, depth: number): JsonObject => {
      const [object, inner] = [objectOf(), deeper(depth)];
      for (const { field, slot, translation } of members)
        object[field] = translation.toJson(values[slot] as never, inner);
      return object;
    };
    const own = { schema: { type: 'struct', name, fields }, toJson };
    this.#named.set(name, annotated({ ...own, wire: deferred(() => wire) }, node));
    const namespace = name.slice(0, Math.max(name.lastIndexOf('.'), 0));
    const members = declared.map((field, index) => {
      const translation = this.translate(field.type, namespace);
      fields.push({ ...translation.schema, field: field.name, default: defaultOf(field, translation) });
      return { field: String(field.name), slot: `field${index}`, translation };
    });
    const slots = members.map(({ slot, translation }) => ({ name: slot, type: translation.wire }));
    const wire: Type = avsc.Type.forSchema({
      type: 'record',
      name: 'Fields',
      fields: [{ name: 'meter', type: meter(slots.length) }, ...slots],
    });
    return { ...own, wire };
  }
}

/** Connect's converters note its own name for a type, which says more than Avro's. */
function annotated(translation: Translation, node: JsonObject): Translation {
  const { schema } = translation;
  const name = node['connect.name'] ?? LOGICAL.get(`${node.logicalType} ${schema.type}`) ?? schema.name;
  const parameters = node['connect.parameters'] ?? schema.parameters;
  const scale = name === DECIMAL && { scale: node.scale ?? 0 };
  return { ...translation, schema: { ...schema, name, parameters: { ...scale, ...(parameters as object) } } };
}

/** It is never read into a row. It only shows which values of a delete Debezium made up. */
function defaultOf(field: JsonObject, { schema }: Translation): unknown {
  const isBytes = schema.type === 'bytes' && typeof field.default === 'string';
  return isBytes ? base64(Buffer.from(field.default as string, 'latin1')) : field.default;
}

function enumeration(symbols: readonly string[]): Translation {
  const toJson = (index: number): string => {
    const symbol = symbols[index];
    if (symbol === undefined) throw misfit('Avro');
    return symbol;
  };
  return plain('int', 'string', toJson);
}

function fixed({ size, logicalType }: JsonObject): Translation {
  const wire = avsc.Type.forSchema({ type: 'fixed', name: 'Fixed', size: size as number });
  const text = AS_TEXT.get(`${logicalType} ${size}`);
  if (text) return { wire, schema: { type: 'string', name: text.name }, toJson: text.toJson };
  return { wire, schema: { type: 'bytes' }, toJson: base64 };
}

function array({ wire, schema, toJson }: Translation): Translation {
  return {
    wire: listOf('array', wire),
    schema: { type: 'array', items: schema },
    toJson: (items: never[], depth) => items.map((item) => toJson(item, deeper(depth))),
  };
}

function map({ wire, schema, toJson }: Translation): Translation {
  return {
    wire: listOf('map', wire),
    schema: { type: 'map', keys: { type: 'string' }, values: schema },
    toJson: (entries: [string, never][], depth) =>
      Object.fromEntries(entries.map(([key, value]) => [key, toJson(value, deeper(depth))])),
  };
}

function union(branches: readonly Translation[]): Translation {
  const fields = branches.flatMap(({ schema }, index) =>
    schema.type === 'null' ? [] : { ...schema, field: String(index) },
  );
  const isSeveral = fields.length > 1;
  return {
    wire: unionOf(branches.map(({ wire }) => wire)),
    schema: isSeveral ? { type: 'struct', name: UNION, fields } : (fields[0] ?? { type: 'null' }),
    toJson([index, value]: [number, never], depth) {
      const own = at(branches, index).toJson(value, depth);
      return isSeveral && own !== null ? { [index]: own } : own;
    },
  };
}
