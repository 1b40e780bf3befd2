import { isUtf8 } from 'node:buffer';
import { parse as parseLosslessly } from 'lossless-json';
import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../core/collections.ts';
import { RowError } from '../core/errors.ts';
import { isObject, type JsonObject } from '../core/values/json.ts';
import { MAX_DEPTH, MAX_MESSAGE_BYTES } from './limits.ts';
import type { Encoding } from './message.ts';

const UTF8 = new TextDecoder();

class ParsedJson {
  readonly quick: unknown;
  readonly #text: string;
  readonly #maxDepth: number;
  #exact: unknown;

  /** @throws RowError */
  constructor(text: string, maxDepth = MAX_DEPTH) {
    this.#text = text;
    this.#maxDepth = maxDepth;
    this.quick = parseJson(text);
  }

  get exact(): unknown {
    this.#exact ??= exactly(this.#text, this.quick, this.#maxDepth);
    return this.#exact;
  }
}

/** A message whose JSON is read once, however many formats look at it. Its schema may be shared with others. */
export class JsonMessage {
  /** Its bare numbers may be rounded. */
  readonly body: JsonObject;
  readonly #parts: Parts;
  #exact: JsonObject | undefined;

  /** @throws RowError if the bytes are not a JSON object. */
  constructor(bytes: Buffer) {
    requireText(bytes);
    this.#parts = parseInTwo(bytes) ?? { head: new ParsedJson(UTF8.decode(bytes)) };
    if (!isObject(this.#parts.head.quick))
      throw new RowError('NOT_AN_OBJECT', 'The message is not a JSON object. Send one object per record.');
    this.body = joined(this.#parts, 'quick');
  }

  /** The body, in which every number has the digits that were sent. @throws RowError */
  get exact(): JsonObject {
    this.#exact ??= joined(this.#parts, 'exact');
    return this.#exact;
  }
}

export const JSON_TEXT: Encoding<JsonMessage> = (bytes) => new JsonMessage(bytes);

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

/** For JSON that a message holds as text. @throws RowError */
export function parseExactly(text: string): unknown {
  return exactly(text, parseJson(text), MAX_DEPTH);
}

/** Refuses broken bytes, which `toString` would silently turn into U+FFFD. */
function requireText(bytes: Buffer): void {
  if (bytes.length > MAX_MESSAGE_BYTES)
    throw new RowError('TOO_LARGE', `The message is larger than ${MAX_MESSAGE_BYTES} bytes. Split it.`);
  if (bytes[0] === 0)
    throw new RowError(
      'NOT_JSON',
      'The message is binary, like Avro or Protobuf. Have the producer send JSON.',
    );
  if (!isUtf8(bytes))
    throw new RowError('NOT_UTF8', 'The message is not UTF-8 text. Have the producer send JSON in UTF-8.');
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the text around the fault, and so a row's values.
    const position = /at position (\d+)/.exec((error as Error).message)?.[1];
    const where = position ? ` at character ${Number(position) + 1}` : '';
    throw new RowError('NOT_JSON', `The message is not valid JSON${where}. Mend it and send it again.`);
  }
}

/** Any number but a short whole one. A match inside a string only costs time. */
const INEXACT_NUMBER = /(?:^|[:,[])\s*(?:-0|-?\d{16}|-?\d+[.eE])/;

/** The exact parser is several times slower, so it runs only where the quick one may have changed a number. */
function exactly(text: string, parsed: unknown, maxDepth: number): unknown {
  requireDepth(parsed, maxDepth);
  if (!INEXACT_NUMBER.test(text)) return parsed;
  return parseLosslessly(text, null, { onDuplicateKey: ({ newValue }) => newValue });
}

function requireDepth(value: unknown, levelsLeft: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (levelsLeft === 0)
    throw new RowError('TOO_DEEP', `The message nests more than ${MAX_DEPTH} levels deep. Flatten it.`);
  for (const inner of Array.isArray(value) ? value : Object.values(value))
    requireDepth(inner, levelsLeft - 1);
}
