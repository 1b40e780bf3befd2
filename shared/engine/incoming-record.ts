import { type Address, parseKafkaKey } from '../core/address.ts';
import { getOrCreate } from '../core/collections.ts';
import { orRowError, RowError } from '../core/errors.ts';
import type { KafkaRecord } from '../core/record.ts';
import type { ChangeFormat, Envelope } from '../formats/change-format.ts';
import type { Decoder } from '../formats/decoder.ts';
import { JsonMessage } from '../formats/json-message.ts';
import { bodyAddress, isPlainlyAddressed } from '../formats/ums/message.ts';
import type { Reader } from './compiled-flow.ts';
import type { Delivery } from './flow-batch.ts';

/** Records mostly come in runs with one key. */
let lastKey: { readonly text: string; readonly address: Address | undefined } | undefined;

function keyAddress(text: string): Address | undefined {
  if (lastKey?.text !== text) lastKey = { text, address: parseKafkaKey(text) };
  return lastKey.address;
}

/** A record on its way to its Flows. Its body is parsed at most once, and only if something needs it. */
export class IncomingRecord {
  readonly record: KafkaRecord;
  readonly #keyAddress: Address | undefined;
  #message: JsonMessage | RowError | 'tombstone' | undefined;
  #address: Address | RowError | undefined;
  readonly #contents = new Map<string, Delivery['content']>();

  constructor(record: KafkaRecord) {
    this.record = record;
    this.#keyAddress = record.key ? keyAddress(record.key.toString()) : undefined;
  }

  get message(): JsonMessage | RowError | 'tombstone' {
    const { value } = this.record;
    this.#message ??= value?.length ? orUnreadable(() => new JsonMessage(value)) : 'tombstone';
    return this.#message;
  }

  /** The key decides; without a usable one, the body does. Undefined if neither names a namespace. */
  address(): Address | RowError | undefined {
    if (this.#keyAddress) return this.#keyAddress;
    const { message } = this;
    this.#address ??=
      message instanceof JsonMessage ? orUnreadable(() => bodyAddress(message.body)) : undefined;
    return this.#address;
  }

  /** False if its address may be nothing but a user's own field called "namespace". */
  get isPlainlyAddressed(): boolean {
    if (this.#keyAddress) return true;
    return this.address() !== undefined && isPlainlyAddressed((this.message as JsonMessage).body);
  }

  envelopeIn(format: ChangeFormat): Envelope | undefined {
    const { message } = this;
    return message instanceof JsonMessage ? format.recognize(message.body) : undefined;
  }

  contentFor({ decoder, decodingKey }: Reader): Delivery['content'] {
    return getOrCreate(this.#contents, decodingKey, () => this.#decodeWith(decoder));
  }

  #decodeWith(decoder: Decoder): Delivery['content'] {
    const { record } = this;
    const quick = record.value && !this.#message && decoder.decodeQuickly(record.value);
    if (quick) return quick;
    const { message } = this;
    return message instanceof JsonMessage ? orUnreadable(() => decoder.decode(message, record)) : message;
  }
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
