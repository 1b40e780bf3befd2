import { inflateSync } from 'node:zlib';
import { RowError } from '../../core/errors.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { MAX_MESSAGE_BYTES } from '../limits.ts';

/** How a registry's serializer says which schema it wrote with. */

export type Part = 'key' | 'value';

export interface Frame {
  /** A number for Confluent's API, or a UUID for Glue and for Confluent's ids in headers. */
  readonly id: string;
  readonly style: 'confluent' | 'glue';
  readonly bytes: Buffer;
  /** Where its content starts in those. For Protobuf, that is the message type's place in the schema. */
  readonly start: number;
  readonly isCompressed: boolean;
}

const [CONFLUENT_ID, CONFLUENT_GUID, GLUE] = [0, 1, 3];
const [GLUE_PLAIN, GLUE_ZLIB] = [0, 5];

const HEADERS = { key: '__key_schema_id', value: '__value_schema_id' };

/** Undefined if that part of the record names no schema. */
export function frameIn(record: KafkaRecord, part: Part): Frame | undefined {
  const bytes = part === 'key' ? record.key : record.value;
  if (!bytes) return undefined;
  const header =
    record.headers.length > 0 && record.headers.findLast(({ name }) => name === HEADERS[part])?.value;
  if (!header || header[0] !== CONFLUENT_GUID || header.length < 17) return frameOf(bytes);
  return {
    id: uuidAt(header, 1),
    style: 'confluent',
    bytes: Buffer.concat([header, bytes]),
    start: 17,
    isCompressed: false,
  };
}

export function frameOf(bytes: Buffer): Frame | undefined {
  // No schema has the id zero, and a small number in eight bytes starts that way.
  if (bytes[0] === CONFLUENT_ID && bytes.length >= 5 && bytes.readInt32BE(1) > 0)
    return { id: String(bytes.readInt32BE(1)), style: 'confluent', bytes, start: 5, isCompressed: false };
  if (bytes[0] !== GLUE || bytes.length < 18 || (bytes[1] !== GLUE_PLAIN && bytes[1] !== GLUE_ZLIB))
    return undefined;
  return { id: uuidAt(bytes, 2), style: 'glue', bytes, start: 18, isCompressed: bytes[1] === GLUE_ZLIB };
}

/** @throws RowError */
export function contentOf({ bytes, start, isCompressed }: Frame): Buffer {
  const body = bytes.subarray(start);
  try {
    return isCompressed ? inflateSync(body, { maxOutputLength: MAX_MESSAGE_BYTES }) : body;
  } catch {
    throw new RowError(
      'BAD_ENCODING',
      `The message is marked as compressed, but is broken or unpacks to over ${MAX_MESSAGE_BYTES} bytes. Send it again.`,
    );
  }
}

/** What goes before a value that is written with this schema. */
export function prefixFor({ id, style }: Pick<Frame, 'id' | 'style'>): Buffer {
  if (style === 'glue') return Buffer.from([GLUE, GLUE_PLAIN, ...Buffer.from(id.replaceAll('-', ''), 'hex')]);
  const prefix = Buffer.alloc(5, CONFLUENT_ID);
  prefix.writeInt32BE(Number(id), 1);
  return prefix;
}

export function uuidAt(bytes: Buffer, start: number): string {
  return bytes.toString('hex', start, start + 16).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
