import { getOrCreate } from '../core/collections.ts';
import { orRowError, RowError } from '../core/errors.ts';
import type { KafkaRecord } from '../core/record.ts';

/** A way to parse a record's bytes, such as JSON. @throws RowError */
export type Encoding<Parsed> = (bytes: Buffer) => Parsed;

const NO_BYTES = Buffer.alloc(0);

/** A record whose value is parsed at most once in each encoding, and only if a format asks for that. */
export class Message {
  readonly record: KafkaRecord;
  readonly bytes: Buffer;
  readonly #parsed = new Map<Encoding<unknown>, unknown>();

  constructor(record: KafkaRecord) {
    this.record = record;
    this.bytes = record.value ?? NO_BYTES;
  }

  get isTombstone(): boolean {
    return this.bytes.length === 0;
  }

  /** @throws RowError */
  as<Parsed>(encoding: Encoding<Parsed>): Parsed {
    const parsed = getOrCreate(this.#parsed, encoding, (): unknown =>
      orUnreadable(() => encoding(this.bytes)),
    );
    if (parsed instanceof RowError) throw parsed;
    return parsed as Parsed;
  }

  isParsedAs(encoding: Encoding<unknown>): boolean {
    return this.#parsed.has(encoding);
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
