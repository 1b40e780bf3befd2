import { getOrCreate } from '../core/collections.ts';
import { orRowError, Postponed, RowError } from '../core/errors.ts';
import type { KafkaRecord } from '../core/record.ts';
import type { JsonObject } from '../core/values/json.ts';
import { JsonMessage } from './json-message.ts';
import type { Codec } from './schemas/codec.ts';
import { contentOf, frameIn, type Part } from './schemas/frame.ts';

/** A key or a value as an object, however it was encoded. */
export interface Parsed {
  /** Its bare numbers may be rounded. */
  readonly body: JsonObject;
  /** The same, in which every number has the digits that were sent. @throws RowError */
  readonly exact: JsonObject;
  /** It was read with a registry's schema, and is in Kafka Connect's form `{schema, payload}`. */
  readonly isRegistered?: boolean;
}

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
  #views: Map<string, Message> | undefined;
  #value: Parsed | RowError | undefined;

  constructor(record: KafkaRecord, registries?: ReadonlyMap<string, Schemas>) {
    this.record = record;
    this.bytes = record.value ?? NO_BYTES;
    this.#registries = registries;
  }

  get isTombstone(): boolean {
    return this.bytes.length === 0;
  }

  get isParsed(): boolean {
    return this.#value !== undefined;
  }

  /** @throws RowError */
  get value(): Parsed {
    this.#value ??= orUnreadable(() => parsePart(this.record, 'value', this.#schemas));
    if (this.#value instanceof RowError) throw this.#value;
    return this.#value;
  }

  /** Reads the key when it is called, and does not keep the parsed value alive. The call throws a RowError. */
  get keyReader(): () => Parsed {
    return parsePart.bind(null, this.record, 'key', this.#schemas);
  }

  /** The record as a source with this registry sees it. */
  through(registry: string | undefined): Message {
    if (registry === undefined) return this;
    this.#views ??= new Map();
    return getOrCreate(this.#views, registry, () => {
      const view = new Message(this.record);
      view.#schemas = this.#registries?.get(registry);
      return view;
    });
  }

  /** The fingerprints of its schemas. @throws Postponed if one of them could not be had. */
  schemaPins(): KafkaRecord['schemas'] {
    if (!this.#schemas) return undefined;
    const [key, value] = (['key', 'value'] as const).map(
      (part) => schemaOf(this.record, part, this.#schemas)?.fingerprint,
    );
    return key || value ? { key, value } : undefined;
  }
}

function schemaOf(record: KafkaRecord, part: Part, schemas: Schemas | undefined): FoundSchema | undefined {
  const frame = schemas && frameIn(record, part);
  const found = frame && schemas(record, part, frame.id);
  if (found instanceof Postponed) throw found;
  return found;
}

function parsePart(record: KafkaRecord, part: Part, schemas: Schemas | undefined): Parsed {
  const found = schemaOf(record, part, schemas);
  const frame = found && frameIn(record, part);
  if (!frame) return new JsonMessage(record[part] ?? NO_BYTES);
  const typed = found.codec(contentOf(frame), frame.style);
  return { body: typed, exact: typed, isRegistered: true };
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
