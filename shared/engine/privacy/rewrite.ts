import { RowError } from '../../core/errors.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { type JsonObject, jsonTextOf } from '../../core/values/json.ts';
import { editedAtAnyDepth, editedConnectRow } from '../../formats/editing.ts';
import type { Format, RowEdit } from '../../formats/format.ts';
import { type Message, orUnreadable } from '../../formats/message.ts';

/** Maxwell's Kafka key has this before the name of each column. */
const KEY_PREFIX = /^pk\./;
/** Debezium's hold the key that a row had, or is to have. */
const KEY_HEADER = /^__debezium\.(new|old)key$/;

/** The record with an edited value, as JSON whatever it was encoded in. Its key stays as it is. @throws RowError */
export function withEditedValue(message: Message, format: Format, edit: RowEdit): KafkaRecord {
  const { record } = message;
  if (message.isTombstone) return record;
  const { body, isRegistered } = message.value;
  return {
    ...record,
    value: jsonBytes(format.edit(body, edit)),
    headers: record.headers.map((own) =>
      KEY_HEADER.test(own.name) ? { ...own, value: Buffer.alloc(0) } : own,
    ),
    ...(isRegistered && { wasRegistered: true }),
  };
}

/** Undefined if the key is no object of columns. */
export function editedKey(message: Message, edit: RowEdit): Buffer | undefined {
  const key = orUnreadable(message.keyReader);
  if (key instanceof RowError) return undefined;
  const unprefixed: RowEdit = { ...edit, row: (cells) => withPrefixes(cells, edit) };
  return jsonBytes(editedConnectRow(key.body, edit, (row) => editedAtAnyDepth(row, unprefixed)));
}

function withPrefixes(cells: JsonObject, edit: RowEdit): JsonObject {
  const prefixed = Object.entries(cells).filter(([name]) => KEY_PREFIX.test(name));
  if (prefixed.length === 0) return edit.row(cells, 0, false);
  const columns = edit.row(
    Object.fromEntries(prefixed.map(([name, cell]) => [name.replace(KEY_PREFIX, ''), cell])),
    0,
    false,
  );
  return Object.fromEntries([
    ...Object.entries(cells).filter(([name]) => !KEY_PREFIX.test(name)),
    ...Object.entries(columns).map(([name, cell]) => [`pk.${name}`, cell]),
  ]);
}

function jsonBytes(body: JsonObject): Buffer {
  return Buffer.from(jsonTextOf(body));
}
