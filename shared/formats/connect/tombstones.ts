import { isUtf8 } from 'node:buffer';
import { orRowError, RowError } from '../../core/errors.ts';
import { typesOfStruct } from '../connect-schema.ts';
import { keyIn, type RowKey } from '../debezium/keys.ts';
import { parseExactly } from '../json-text.ts';
import type { Message } from '../message.ts';
import type { LooseRows } from '../row-layout.ts';

const NO_KEY = new RowError(
  'NO_KEY',
  'The record is a tombstone, and its key cannot be read as text, as JSON or with the source\'s "registry", so nothing says which row to delete. Have the producer write keys in one of those ways.',
);
const UNNAMED_KEY = new RowError(
  'NO_KEY',
  'The record is a tombstone whose key is one bare value. Name the column that it stands for in the source\'s "key".',
);

/** Converters write the null of a tombstone as nothing, as the word, or inside their wrapping. @throws RowError */
export function isTombstone(message: Message): boolean {
  if (message.isTombstone || (message.bytes.length === 4 && message.bytes.toString() === 'null')) return true;
  const { body } = message.value;
  return body.payload === null && 'schema' in body && Object.keys(body).length === 2;
}

/** @throws RowError */
export function tombstoneRows(message: Message, keyColumn: string | undefined): LooseRows {
  const { columns, schema } = keyIn(message.keyReader) ?? bareKey(message, keyColumn);
  return { operation: 'd', rows: [columns], typeOf: typesOfStruct(schema), untyped: 'untyped-connect' };
}

/** Kafka Connect's ExtractField leaves a key that is only its column's value. */
function bareKey({ record: { key }, keyReader }: Message, column: string | undefined): RowKey {
  const wrapped = orRowError(() => keyReader().body);
  const isText = key?.length && isUtf8(key) && !/^(Struct\{|[{[])|\p{Cc}/u.test(key.toString());
  const { schema, payload } =
    wrapped instanceof RowError ? { schema: undefined, payload: isText && valueIn(key) } : wrapped;
  if (payload === null || payload === undefined || (wrapped instanceof RowError && !isText)) throw NO_KEY;
  if (!column) throw UNNAMED_KEY;
  return { columns: { [column]: payload }, schema: { fields: [{ ...(schema as object), field: column }] } };
}

/** The string converter writes text without quotes, so "1e3" or "true" is text, as a row would have it. */
function valueIn(key: Buffer): unknown {
  const text = key.toString();
  const value = /^(".*"|-?(0|[1-9]\d*)(\.\d+)?)$/s.test(text) ? orRowError(() => parseExactly(text)) : text;
  return value instanceof RowError ? text : value;
}
