import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { isObject, type JsonObject } from '../../core/values/json.ts';
import { DECIMAL, UNION } from '../connect-schema.ts';
import { builderOf } from '../json-shapes.ts';
import { parseExactly } from '../json-text.ts';
import {
  type Read,
  readBase64,
  readBlocks,
  readBoolean,
  readLong,
  readText,
  wholeMessage,
} from './avro-types.ts';
import { budget, type Codec, deeper, floatJson, misfit, type RegisteredSchema } from './codec.ts';
import { uuidAt } from './frame.ts';

/** One type of an Avro schema. It is read with the writer's schema alone, so no default is ever applied. */
interface Translation {
  readonly schema: JsonObject;
  readonly read: Read;
}

const plain = (type: string, read: Read): Translation => ({ schema: { type }, read });

const base64 = (bytes: Buffer): string => bytes.toString('base64');

const PRIMITIVES = new Map<unknown, Translation>([
  ['null', plain('null', () => null)],
  ['boolean', plain('boolean', readBoolean)],
  ['int', plain('int32', (tap) => tap.readLong())],
  ['long', plain('int64', readLong)],
  ['float', plain('float', (tap) => floatJson(tap.readFloat(), 'float'))],
  ['double', plain('double', (tap) => floatJson(tap.readDouble(), 'double'))],
  ['bytes', plain('bytes', readBase64)],
  ['string', plain('string', readText)],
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
  const { schema, read } = translator.translate(parseExactly(text), '');
  // Confluent's serializers write a value of nothing but bytes without its length.
  if (schema.type === 'bytes' && !schema.name) return (bytes) => ({ schema, payload: base64(bytes) });
  const readMessage = wholeMessage(read);
  return (bytes) => {
    budget.start(bytes);
    try {
      return { schema, payload: readMessage(bytes) };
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
    const [fields, readers]: [JsonObject[], Read[]] = [[], []];
    const build = builderOf(declared.map((field) => String(field.name)));
    const read: Read = (tap, depth) => {
      budget.spend(readers.length + 1);
      const values = new Array(readers.length);
      for (let index = 0; index < values.length; index++)
        values[index] = (readers[index] as Read)(tap, deeper(depth));
      return build(values, 0);
    };
    const translation = { schema: { type: 'struct', name, fields }, read };
    // Before its fields, since it may contain itself.
    this.#named.set(name, annotated(translation, node));
    for (const field of declared) {
      const own = this.translate(field.type, name.slice(0, Math.max(name.lastIndexOf('.'), 0)));
      fields.push({ ...own.schema, field: field.name, default: defaultOf(field, own) });
      readers.push(own.read);
    }
    return translation;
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
  return plain('string', (tap) => at(symbols, tap.readLong()));
}

function fixed({ size, logicalType }: JsonObject): Translation {
  if (!Number.isInteger(size) || (size as number) < 0) throw new TypeError('A fixed type has no size.');
  const { name, toJson = base64 } = AS_TEXT.get(`${logicalType} ${size}`) ?? {};
  return {
    schema: { type: name ? 'string' : 'bytes', name },
    read: (tap) => toJson(tap.readFixed(size as number)),
  };
}

function array({ schema, read }: Translation): Translation {
  return { schema: { type: 'array', items: schema }, read: (tap, depth) => readBlocks(tap, depth, read) };
}

function map({ schema, read }: Translation): Translation {
  const readEntry: Read = (tap, depth) => [readText(tap), read(tap, depth)];
  return {
    schema: { type: 'map', keys: { type: 'string' }, values: schema },
    read: (tap, depth) => Object.fromEntries(readBlocks(tap, depth, readEntry) as [string, unknown][]),
  };
}

function union(branches: readonly Translation[]): Translation {
  const fields = branches.flatMap(({ schema }, index) =>
    schema.type === 'null' ? [] : { ...schema, field: String(index) },
  );
  const [isSeveral, readers] = [fields.length > 1, branches.map(({ read }) => read)];
  return {
    schema: isSeveral ? { type: 'struct', name: UNION, fields } : (fields[0] ?? { type: 'null' }),
    read(tap, depth) {
      const index = tap.readLong();
      const value = (readers[index] as Read)(tap, depth);
      return isSeveral && value !== null ? { [index]: value } : value;
    },
  };
}
