import { isUtf8 } from 'node:buffer';
import { RowError } from '../core/errors.ts';
import { JsonParser } from './json-parser.ts';
import { MAX_MESSAGE_BYTES } from './limits.ts';

/** JSON in which no number is rounded. */

export const BINARY = new RowError(
  'NOT_JSON',
  'The message is binary, like Avro or Protobuf. Name its schema registry in the source\'s "registry", or have the producer send JSON.',
);
const NOT_UTF8 = new RowError(
  'NOT_UTF8',
  "The message is not UTF-8 text. Have the producer send JSON in UTF-8, or Avro or Protobuf with a registry's schema id.",
);

/** For JSON that is text already. @throws RowError */
export function parseExactly(text: string): unknown {
  // UTF-8 has no bytes for half a surrogate pair.
  const escaped = text.isWellFormed()
    ? text
    : text.replace(/\p{Cs}/gu, (half) => JSON.stringify(half).slice(1, -1));
  return new JsonParser(Buffer.from(escaped)).whole();
}

/** For bytes that a producer sent. @throws RowError if they are not text. */
export function parserOf(bytes: Buffer): JsonParser {
  if (bytes.length > MAX_MESSAGE_BYTES)
    throw new RowError('TOO_LARGE', `The message is larger than ${MAX_MESSAGE_BYTES} bytes. Split it.`);
  if (bytes[0] === 0) throw BINARY;
  if (!isUtf8(bytes)) throw NOT_UTF8;
  const hasMark = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf;
  return new JsonParser(bytes, hasMark ? 3 : 0);
}
