import { orRowError, Postponed, RowError } from '../core/errors.ts';
import type { KafkaRecord } from '../core/record.ts';
import { NOT_AN_OBJECT, type Parsed, parseJsonMessage } from './json-message.ts';
import { OPEN_BRACE } from './json-parser.ts';
import { BINARY } from './json-text.ts';
import type { Codec } from './schemas/codec.ts';
import { contentOf, type Frame, frameIn, type Part } from './schemas/frame.ts';

export interface FoundSchema {
  readonly codec: Codec;
  /** The name under which it is kept beside the backup. */
  readonly fingerprint: string;
}

/** What one registry has said of a batch's schemas. Undefined for a part whose schema was not looked for. */
export type Schemas = (record: KafkaRecord, part: Part, id: string) => FoundSchema | Postponed | undefined;

const NO_BYTES = Buffer.alloc(0);

/** A record whose value is parsed at most once for each registry, and only if a format asks for that. */
export class Message {
  readonly record: KafkaRecord;
  readonly bytes: Buffer;
  readonly #registries: ReadonlyMap<string, Schemas> | undefined;
  #schemas: Schemas | undefined;
  #registry: string | undefined;
  /** A list of the same record as each registry's sources see it. There is seldom more than one. */
  #nextView: Message | undefined;
  #head: Parsed | RowError | undefined;
  #value: Parsed | RowError | undefined;

  constructor(record: KafkaRecord, registries?: ReadonlyMap<string, Schemas>) {
    this.record = record;
    this.bytes = record.value ?? NO_BYTES;
    this.#registries = registries;
  }

  get isTombstone(): boolean {
    return this.bytes.length === 0;
  }

  /** As much of the value as routing needs, which is all of it unless it is UMS. It does not throw. */
  get head(): Parsed | RowError {
    this.#head ??= orUnreadable(() => parsePart(this.record, 'value', this.#schemas, true));
    return this.#head;
  }

  /** @throws RowError */
  get value(): Parsed {
    const { head } = this;
    if (head instanceof RowError) throw head;
    if (head.payloadAt === undefined) return head;
    this.#value ??= orUnreadable(() => parsePart(this.record, 'value', this.#schemas, false));
    if (this.#value instanceof RowError) throw this.#value;
    return this.#value;
  }

  /** Reads the key when it is called, and does not keep the parsed value alive. The call throws a RowError. */
  get keyReader(): () => Parsed {
    return parseKey.bind(null, this.record, this.#schemas);
  }

  /** The record as a source with this registry sees it. */
  through(registry: string | undefined): Message {
    if (registry === undefined) return this;
    for (let view = this.#nextView; view; view = view.#nextView) if (view.#registry === registry) return view;
    const view = new Message(this.record);
    view.#registry = registry;
    view.#schemas = this.#registries?.get(registry);
    view.#nextView = this.#nextView;
    this.#nextView = view;
    return view;
  }

  /** The fingerprints of its schemas. @throws Postponed if one of them could not be had. */
  schemaPins(): KafkaRecord['schemas'] {
    if (!this.#schemas) return undefined;
    const key = schemaOf(this.record, 'key', frameIn(this.record, 'key'), this.#schemas)?.fingerprint;
    const value = schemaOf(this.record, 'value', frameIn(this.record, 'value'), this.#schemas)?.fingerprint;
    return key || value ? { key, value } : undefined;
  }
}

function schemaOf(
  record: KafkaRecord,
  part: Part,
  frame: Frame | undefined,
  schemas: Schemas | undefined,
): FoundSchema | undefined {
  const found = frame && schemas?.(record, part, frame.id);
  if (found instanceof Postponed) throw found;
  return found;
}

function parseKey(record: KafkaRecord, schemas: Schemas | undefined): Parsed {
  const parsed = record.key ? parsePart(record, 'key', schemas, false) : NOT_AN_OBJECT;
  if (parsed instanceof RowError) throw parsed;
  return parsed;
}

/** Every record in Avro is first looked at without its registry, and throwing would cost more than reading it. */
function parsePart(
  record: KafkaRecord,
  part: Part,
  schemas: Schemas | undefined,
  onlyHead: boolean,
): Parsed | RowError {
  const frame = frameIn(record, part);
  if (!frame) {
    const parsed = parseJsonMessage(record[part] ?? NO_BYTES, onlyHead);
    return record.wasRegistered ? { ...parsed, isRegistered: true } : parsed;
  }
  const found = schemaOf(record, part, frame, schemas);
  if (found)
    return { body: found.codec(contentOf(frame), frame.style), isRegistered: true, payloadAt: undefined };
  // The serializers of JSON Schema put an id before the text, which can be read without its schema.
  const content = (frame.isCompressed || frame.bytes[frame.start] === OPEN_BRACE) && contentOf(frame);
  return content && /^\{\s*["}]/.test(content.toString('latin1', 0, 100))
    ? parseJsonMessage(content)
    : BINARY;
}

export function orUnreadable<Result>(attempt: () => Result): Result | RowError {
  try {
    return orRowError(attempt);
  } catch (error) {
    // Only a message can nest deeply enough to exhaust the stack, and it must not block its partition.
    if (error instanceof RangeError)
      return new RowError('TOO_COMPLEX', 'The message is too large or too deep to read.');
    throw error;
  }
}
