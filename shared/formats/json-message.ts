import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../core/collections.ts';
import { RowError } from '../core/errors.ts';
import { isObject, type JsonObject } from '../core/values/json.ts';
import { JsonParser, type Shortcut } from './json-parser.ts';
import { parseExactly, parserOf } from './json-text.ts';

export const NOT_AN_OBJECT = new RowError(
  'NOT_AN_OBJECT',
  'The message is not a JSON object. Send one object per record.',
);

/** A key or a value as an object, however it was encoded. Its schema may be shared with other messages. */
export interface Parsed {
  readonly body: JsonObject;
  /** It was read with a registry's schema, and is in Kafka Connect's form `{schema, payload}`. */
  readonly isRegistered?: boolean;
  /** Where the payload starts, if the body has only the members before that. */
  readonly payloadAt?: number;
}

/** For JSON without a registry's prefix. With `onlyHead`, it stops before the payload of UMS, which has a quicker reader. @throws RowError */
export function parseJsonMessage(bytes: Buffer, onlyHead = false): Parsed {
  const parser = parserOf(bytes);
  let schema: unknown;
  const parsed = parser.whole((name): Shortcut => {
    if (name === 'payload' && onlyHead && isObject(schema) && 'namespace' in schema) return 'stop';
    if (name !== 'schema') return undefined;
    const known = repeatedSchema(bytes, parser);
    schema = known.value;
    return known;
  });
  // Kafka Connect's JSON converter quotes a value that is JSON text already, such as an outbox's payload.
  const body = typeof parsed === 'string' && /^\s*\{/.test(parsed) ? parseExactly(parsed) : parsed;
  if (!isObject(body)) throw NOT_AN_OBJECT;
  return { body, isRegistered: false, payloadAt: parser.hasStopped ? parser.position : undefined };
}

interface KnownSchema {
  readonly bytes: Buffer;
  readonly value: unknown;
}

const MAX_SCHEMA_BYTES = 1_000_000;
const MAX_RECENT = 16;

const schemas = new LRUCache<string, KnownSchema>({
  max: 1000,
  maxSize: 4 * MAX_SCHEMA_BYTES,
  sizeCalculation: (_, text) => text.length + 1,
});
/** The latest first. Comparing bytes with these needs no parse to find where a schema ends. */
let recent: readonly KnownSchema[] = [];

/** UMS and Kafka Connect repeat their schema in every message, and it is often most of it. */
function repeatedSchema(bytes: Buffer, parser: JsonParser): { value: unknown; end: number } {
  const start = parser.position;
  for (const { bytes: own, value } of recent) {
    const end = start + own.length;
    if (end <= bytes.length && bytes.compare(own, 0, own.length, start, end) === 0) return { value, end };
  }
  const [value, end] = [parser.value(1), parser.position];
  if (!isObject(value) || end - start > MAX_SCHEMA_BYTES) return { value, end };
  const known = getOrCreate(schemas, bytes.toString('latin1', start, end), (): KnownSchema => {
    // Parsed again from a copy, so that it does not keep the whole message alive.
    const copy = Buffer.alloc(end - start, bytes.subarray(start, end));
    return { bytes: copy, value: new JsonParser(copy).whole() };
  });
  recent = [known, ...recent.slice(0, MAX_RECENT - 1)];
  return { value: known.value, end };
}
