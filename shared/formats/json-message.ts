import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../core/collections.ts';
import { RowError } from '../core/errors.ts';
import { isObject, type JsonObject } from '../core/values/json.ts';
import { BINARY, ParsedJson, requireText, UTF8 } from './json-text.ts';
import { MAX_DEPTH } from './limits.ts';
import { contentOf, frameOf } from './schemas/frame.ts';

export const NOT_AN_OBJECT = new RowError(
  'NOT_AN_OBJECT',
  'The message is not a JSON object. Send one object per record.',
);

/** A message whose JSON is read once, however many formats look at it. Its schema may be shared with others. */
export class JsonMessage {
  /** Its bare numbers may be rounded. */
  readonly body: JsonObject;
  readonly #parts: Parts;
  #exact: JsonObject | undefined;

  /** @throws RowError if the bytes are not a JSON object. */
  constructor(sent: Buffer) {
    const bytes = unframed(sent);
    requireText(bytes);
    this.#parts = parseInTwo(bytes) ?? { head: parseWhole(UTF8.decode(bytes)) };
    if (!isObject(this.#parts.head.quick)) throw NOT_AN_OBJECT;
    this.body = joined(this.#parts, 'quick');
  }

  /** The body, in which every number has the digits that were sent. @throws RowError */
  get exact(): JsonObject {
    this.#exact ??= joined(this.#parts, 'exact');
    return this.#exact;
  }
}

/** The serializers of JSON Schema put an id before the text, which can be read without its schema. */
function unframed(bytes: Buffer): Buffer {
  const frame = frameOf(bytes);
  if (!frame) return bytes;
  const content = contentOf(frame);
  if (/^\{\s*["}]/.test(content.toString('latin1', 0, 100))) return content;
  throw BINARY;
}

/** Kafka Connect's JSON converter quotes a value that is JSON text already, such as an outbox's payload. */
function parseWhole(text: string): ParsedJson {
  const json = new ParsedJson(text);
  return typeof json.quick === 'string' && /^\s*\{/.test(json.quick) ? new ParsedJson(json.quick) : json;
}

interface Parts {
  readonly head: ParsedJson;
  /** Absent if the head is the whole message. */
  readonly payload?: ParsedJson;
}

function joined({ head, payload }: Parts, reading: 'quick' | 'exact'): JsonObject {
  const object = head[reading] as JsonObject;
  return payload ? { ...object, payload: payload[reading] } : object;
}

const PAYLOAD_KEY = Buffer.from('"payload":');
const CLOSING_BRACE = '}'.charCodeAt(0);

const heads = new LRUCache<string, ParsedJson>({
  max: 500,
  maxSize: 2_000_000,
  sizeCalculation: (_, text) => text.length + 1,
});

/** Undefined for a message of another form, and for a broken one, whose error needs its whole text. */
function parseInTwo(bytes: Buffer): Parts | undefined {
  try {
    const head = parseHead(bytes);
    if (!head) return undefined;
    // The payload parses only if it is the last member.
    const rest = bytes.toString('utf8', head.end, bytes.length - 1);
    return { head: head.json, payload: new ParsedJson(rest, MAX_DEPTH - 1) };
  } catch (error) {
    if (error instanceof RowError) return undefined;
    throw error;
  }
}

/** UMS and Kafka Connect repeat their schema before every payload, and it is often most of the message. */
function parseHead(bytes: Buffer): { json: ParsedJson; end: number } | undefined {
  const cut = bytes.at(-1) === CLOSING_BRACE ? bytes.indexOf(PAYLOAD_KEY) : -1;
  const text = cut > 0 ? bytes.toString('utf8', 0, cut) : '';
  // After a backslash, the quote would be inside a string.
  if (!text.includes('"schema"') || text.endsWith('\\')) return undefined;
  // It parses only if the key is one of the outermost object's.
  const json = getOrCreate(heads, text, () => new ParsedJson(`${text}"payload":null}`));
  return { json, end: cut + PAYLOAD_KEY.length };
}

/** The members before a message's payload, and where that starts. The rest is not looked at. @throws RowError */
export function headOf(bytes: Buffer): { body: JsonObject; end: number } | undefined {
  requireText(bytes);
  const head = parseHead(bytes);
  return head && { body: head.json.quick as JsonObject, end: head.end };
}
