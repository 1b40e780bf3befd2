import protobuf, { type Field, type Namespace, type Type } from 'protobufjs';
import { getOrCreate } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import type { JsonObject } from '../../core/values/json.ts';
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
import { KNOWN, KNOWN_FILES } from './protobuf-known.ts';

interface Translation {
  readonly schema: JsonObject;
  toJson(value: never, depth: number): unknown;
}

const whole = (schema: JsonObject): Translation => ({
  schema,
  toJson: (number: object | number) => wholeJson(BigInt(String(number))),
});

const SCALARS = new Map<string, Translation>([
  ...['int32', 'sint32', 'sfixed32'].map((name) => [name, whole({ type: 'int32' })] as const),
  ...['uint32', 'fixed32', 'int64', 'sint64', 'sfixed64'].map(
    (name) => [name, whole({ type: 'int64' })] as const,
  ),
  ...['uint64', 'fixed64'].map((name) => [name, whole({ name: 'number' })] as const),
  ['float', { schema: { type: 'float' }, toJson: (number) => floatJson(number, 'float') }],
  ['double', { schema: { type: 'double' }, toJson: (number) => floatJson(number, 'double') }],
  ['bool', { schema: { type: 'boolean' }, toJson: (value) => value }],
  ['string', { schema: { type: 'string' }, toJson: (value) => value }],
  [
    'bytes',
    { schema: { type: 'bytes' }, toJson: (bytes: Uint8Array) => Buffer.from(bytes).toString('base64') },
  ],
]);

const LIBRARY_FILES = ['any', 'duration', 'empty', 'field_mask', 'struct', 'timestamp', 'wrappers'];
const WRAPPER = /^\.google\.protobuf\.(Double|Float|U?Int32|U?Int64|Bool|String|Bytes)Value$/;
const AS_WRITTEN = { keepCase: true };

/** @throws if the schema is not valid. */
export function protobufCodec({ text, references }: RegisteredSchema): Codec {
  const root = new protobuf.Root();
  for (const name of LIBRARY_FILES)
    root.addJSON(protobuf.common.get(`google/protobuf/${name}.proto`)?.nested ?? {});
  const own = references.filter(
    ({ name }) => !name.startsWith('google/protobuf/') && !name.startsWith('confluent/meta'),
  );
  for (const file of [...own.map((reference) => reference.text), text])
    protobuf.parse(file, root, AS_WRITTEN);
  for (const file of KNOWN_FILES) addMissing(root, file);
  // Apart from its imports, since a message is named by its place among the file's own.
  const file = protobuf.parse(text, AS_WRITTEN);
  const outermost = messagesIn(file.package ? (file.root.lookup(file.package) as Namespace) : file.root);
  // Debezium's dates and times are plain integers here, since Protobuf has no place for their logical types.
  const translator = new Translator(
    outermost.some((type) => type.name === 'Envelope' && 'op' in type.fields),
  );
  root.resolveAll();
  return (bytes, style) => {
    budget.start(bytes);
    try {
      const reader = Object.assign(protobuf.Reader.create(bytes), { discardUnknown: false });
      const chosen = style === 'glue' ? gluesChoice(reader, outermost) : confluentsChoice(reader, outermost);
      const type = root.lookupType(chosen?.fullName ?? '');
      const { schema, toJson } = translator.message(type);
      return { schema, payload: toJson(type.decode(reader) as never, 0) };
    } catch (error) {
      throw error instanceof RowError ? error : misfit('Protobuf');
    }
  };
}

function addMissing(root: Namespace, text: string): void {
  const file = protobuf.parse(text, AS_WRITTEN);
  for (const type of messagesIn(file.root.lookup(file.package ?? '') as Namespace))
    if (!root.lookup(type.fullName)) root.define(file.package ?? '').add(type);
}

function messagesIn(parent: Namespace): Type[] {
  return parent.nestedArray.filter((nested) => nested instanceof protobuf.Type);
}

/** A count, and then that many positions from the outermost message inwards. No positions means the first. */
function confluentsChoice(reader: protobuf.Reader, outermost: readonly Type[]): Type | undefined {
  let [chosen, candidates] = [outermost[0], outermost];
  for (let left = reader.sint32(); left > 0 && chosen; left--) {
    chosen = candidates[reader.sint32()];
    candidates = chosen ? messagesIn(chosen) : [];
  }
  return chosen;
}

/** One position among all the file's messages, in order of name. A map's entries count as one. */
function gluesChoice(reader: protobuf.Reader, outermost: readonly Type[]): Type | undefined {
  const all = (type: Type): { name: string; type?: Type }[] => [
    { name: type.fullName, type },
    ...type.fieldsArray.flatMap(({ map, name }) =>
      map ? { name: `${type.fullName}.${entryName(name)}` } : [],
    ),
    ...messagesIn(type).flatMap(all),
  ];
  return outermost.flatMap(all).sort((left, right) => (left.name < right.name ? -1 : 1))[reader.uint32()]
    ?.type;
}

function entryName(field: string): string {
  return `${field.replace(/(?:^|_)+(.)/g, (_, letter: string) => letter.toUpperCase())}Entry`;
}

class Translator {
  readonly #messages = new Map<Type, Translation>();
  readonly #hidesLogicalTypes: boolean;

  constructor(hidesLogicalTypes: boolean) {
    this.#hidesLogicalTypes = hidesLogicalTypes;
  }

  message(type: Type): Translation {
    return getOrCreate(this.#messages, type, (): Translation => {
      const fields: JsonObject[] = [];
      const known = KNOWN.get(type.fullName);
      const toJson = (message: JsonObject, depth: number): unknown => {
        // Its writer had this very schema, so a field that the schema lacks means that the bytes are of another.
        if (message.$unknowns) throw misfit('Protobuf');
        budget.spend(members.length + 1);
        const object = objectOf();
        for (const [field, own] of members)
          object[field.name] = fieldJson(message, field, own, deeper(depth));
        return known ? known.fold(object) : isWrapper ? object.value : object;
      };
      const isWrapper = WRAPPER.test(type.fullName);
      const wrapped = isWrapper && this.#single(type.fields.value as Field).schema;
      const translation = { schema: known?.schema ?? (wrapped || { type: 'struct', fields }), toJson };
      this.#messages.set(type, translation);
      const members = type.fieldsArray.map((field) => [field, this.#field(field)] as const);
      fields.push(...members.map(([{ name }, { schema }]) => ({ ...schema, field: name })));
      return translation;
    });
  }

  #field(field: Field): Translation {
    const { schema, toJson } = this.#single(field);
    if (field.repeated)
      return {
        schema: { type: 'array', items: schema },
        toJson: (items: never[], depth) => items.map((item) => toJson(item, depth)),
      };
    if (!(field instanceof protobuf.MapField)) return { schema, toJson };
    const keyOf = (key: string): string =>
      field.keyType in protobuf.types.long
        ? String(protobuf.util.longFromHash(key, /^(uint|fixed)/.test(field.keyType)))
        : key;
    return {
      schema: { type: 'map', keys: { type: 'string' }, values: schema },
      toJson: (entries: Record<string, never>, depth) =>
        Object.fromEntries(Object.entries(entries).map(([key, value]) => [keyOf(key), toJson(value, depth)])),
    };
  }

  #single({ type, resolvedType }: Field): Translation {
    if (resolvedType instanceof protobuf.Type) return this.message(resolvedType);
    if (resolvedType)
      return {
        schema: { type: 'string' },
        toJson: (number: number) => resolvedType.valuesById[number] ?? String(number),
      };
    const scalar = SCALARS.get(type) as Translation;
    return this.#hidesLogicalTypes && /^int(32|64)$/.test(type) ? { ...scalar, schema: {} } : scalar;
  }
}

/** A field that can be absent is null then, whatever its default. Any other is sent as nothing when it is zero. */
function fieldJson(message: JsonObject, field: Field, { toJson }: Translation, depth: number): unknown {
  if (Object.hasOwn(message, field.name)) return toJson(message[field.name] as never, depth);
  if (field.required) throw misfit('Protobuf');
  const canBeAbsent =
    !field.map && !field.repeated && (field.hasPresence || field.resolvedType instanceof protobuf.Type);
  return canBeAbsent ? null : toJson(message[field.name] as never, depth);
}
