import { fieldOf, isObject, type JsonObject } from '../../core/values/json.ts';
import { parseExactly, parserOf } from '../json-text.ts';
import { type Codec, misfit, type RegisteredSchema } from './codec.ts';

/** A JSON Schema gives its messages' columns and their types. Its other rules are the producer's to enforce. */

const BY_TYPE = new Map<unknown, JsonObject>([
  ['integer', { type: 'int64' }],
  ['number', { name: 'number' }],
  ['boolean', { type: 'boolean' }],
  ['string', { type: 'string' }],
]);

const BY_FORMAT = new Map<unknown, string>([
  ['date-time', 'io.debezium.time.ZonedTimestamp'],
  ['date', 'io.debezium.time.IsoDate'],
  ['uuid', 'io.debezium.data.Uuid'],
]);

/** @throws if the schema is not JSON. */
export function jsonSchemaCodec({ text, references }: RegisteredSchema): Codec {
  const documents = new Map(references.map((own) => [own.name, parseExactly(own.text)]));
  const root = parseExactly(text);
  const schema = new Translator(documents).translate(root, root);
  const required = isObject(root) && Array.isArray(root.required) ? root.required.map(String) : [];
  return (bytes) => {
    const payload = parserOf(bytes).whole();
    if (isObject(payload) && !required.every((name) => Object.hasOwn(payload, name))) throw misfit('JSON');
    return { schema, payload };
  };
}

class Translator {
  readonly #documents: ReadonlyMap<string, unknown>;
  readonly #done = new Map<JsonObject, JsonObject>();

  constructor(documents: ReadonlyMap<string, unknown>) {
    this.#documents = documents;
  }

  /** Empty where the schema leaves the type open, which the value then decides. */
  translate(node: unknown, document: unknown): JsonObject {
    if (!isObject(node)) return {};
    const done = this.#done.get(node);
    if (done) return done;
    // What a node that contains itself finds there.
    this.#done.set(node, {});
    const schema = this.#anew(node, document);
    this.#done.set(node, schema);
    return schema;
  }

  #anew(node: JsonObject, document: unknown): JsonObject {
    if (typeof node.$ref === 'string') return this.#referred(node.$ref, document);
    const branches = node.oneOf ?? node.anyOf;
    if (Array.isArray(branches)) {
      const others = branches.filter((branch) => branch?.type !== 'null');
      return others.length === 1 ? this.translate(others[0], document) : {};
    }
    const [type, ...more] = [node.type].flat().filter((own) => own !== 'null');
    if (more.length > 0) return {};
    // Kafka Connect's converter notes its own type, and gives a logical one as the title.
    const isConnects = /^(io\.debezium|org\.apache\.kafka)\./.test(String(node.title));
    const name = isConnects ? node.title : type === 'string' ? BY_FORMAT.get(node.format) : undefined;
    const noted = { ...(name !== undefined && { name }), parameters: node['connect.parameters'] };
    if (type === 'array') return { type, items: this.translate(node.items, document) };
    if (type === 'object') return { type: 'struct', fields: this.#fields(node, document), ...noted };
    return { ...(node['connect.type'] ? { type: node['connect.type'] } : BY_TYPE.get(type)), ...noted };
  }

  #fields({ properties }: JsonObject, document: unknown): JsonObject[] {
    return Object.entries(isObject(properties) ? properties : {}).map(([field, own]) => ({
      ...this.translate(own, document),
      field,
    }));
  }

  #referred(reference: string, from: unknown): JsonObject {
    const [name = '', pointer = ''] = reference.split('#');
    const document = name === '' ? from : this.#documents.get(name);
    const steps = pointer.split('/').slice(1);
    const node = steps.reduce(
      (outer, step) => isObject(outer) && fieldOf(outer, step.replaceAll('~1', '/').replaceAll('~0', '~')),
      document,
    );
    return this.translate(node, document);
  }
}
