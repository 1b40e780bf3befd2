import { getOrCreate } from '../collections.ts';
import { RowError } from '../errors.ts';
import { type Address, parseKafkaKey } from '../formats/kafka-key.ts';
import { type DecodedMessage, UmsMessage } from '../formats/ums/message.ts';
import type { KafkaRecord } from '../model/record.ts';
import type { Reader } from './compiled-flow.ts';
import type { Delivery } from './flow-batch.ts';

/** A record on its way to its Flows. Its body is parsed at most once, and only if something needs it. */
export class IncomingRecord {
  readonly record: KafkaRecord;
  #message: UmsMessage | RowError | 'tombstone' | undefined;
  #address: Address | RowError | undefined;
  readonly #contents = new Map<string, DecodedMessage | RowError>();

  constructor(record: KafkaRecord) {
    this.record = record;
  }

  get message(): UmsMessage | RowError | 'tombstone' {
    const { value } = this.record;
    this.#message ??= value?.length ? orRowError(() => new UmsMessage(value)) : 'tombstone';
    return this.#message;
  }

  /** The key decides; without a usable one, the body does. Undefined if neither names a namespace. */
  address(): Address | RowError | undefined {
    this.#address ??= this.#findAddress();
    return this.#address;
  }

  #findAddress(): Address | RowError | undefined {
    const fromKey = this.record.key && parseKafkaKey(this.record.key.toString());
    if (fromKey) return fromKey;
    const { message } = this;
    return message instanceof UmsMessage ? orRowError(() => message.address()) : undefined;
  }

  contentFor(flow: Reader): Delivery['content'] {
    const { message } = this;
    if (!(message instanceof UmsMessage)) return message;
    return getOrCreate(this.#contents, flow.decodingKey, () => orRowError(() => message.decode(flow.time)));
  }
}

export function orRowError<Result>(attempt: () => Result): Result | RowError {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof RowError) return error;
    // Only a message can nest deeply enough to exhaust the stack, and it must not block its partition.
    if (error instanceof RangeError)
      return new RowError('TOO_COMPLEX', 'The message is too large or too deep to read.');
    throw error;
  }
}
