import { isUtf8 } from 'node:buffer';
import type { KafkaRecord } from '../core/record.ts';

/** Readable text when the bytes are UTF-8, and Base64 when they are not. Both give the same bytes back. */
export type StoredBytes = string | { readonly base64: string };

export interface StoredRecord extends Omit<KafkaRecord, 'key' | 'value' | 'headers'> {
  readonly key: StoredBytes | null;
  readonly value: StoredBytes | null;
  readonly headers: readonly { readonly name: string; readonly value: StoredBytes }[];
}

export function storeRecord({ key, value, headers, ...position }: KafkaRecord): StoredRecord {
  return {
    ...position,
    key: key && storeBytes(key),
    value: value && storeBytes(value),
    headers: headers.map((header) => ({ name: header.name, value: storeBytes(header.value) })),
  };
}

export function restoreRecord(stored: StoredRecord): KafkaRecord {
  return {
    ...stored,
    key: stored.key === null ? null : restoreBytes(stored.key),
    value: stored.value === null ? null : restoreBytes(stored.value),
    headers: stored.headers.map(({ name, value }) => ({ name, value: restoreBytes(value) })),
  };
}

export function storeBytes(bytes: Buffer): StoredBytes {
  return isUtf8(bytes) ? bytes.toString('utf8') : { base64: bytes.toString('base64') };
}

export function restoreBytes(stored: StoredBytes): Buffer {
  return typeof stored === 'string' ? Buffer.from(stored) : Buffer.from(stored.base64, 'base64');
}
