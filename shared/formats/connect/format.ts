import * as z from 'zod';
import { RowError } from '../../core/errors.ts';
import { DEFAULT_PROTOCOL, INITIAL_PROTOCOL } from '../../core/protocol.ts';
import { isObject, type JsonObject } from '../../core/values/json.ts';
import { engineSettings, type Source } from '../../spec/source.ts';
import { type ChangeSet, changeDecoder } from '../change-format.ts';
import { defaultsOfStruct, typesOfStruct } from '../connect-schema.ts';
import { debezium } from '../debezium/format.ts';
import { keyIn, keyNamesIn } from '../debezium/keys.ts';
import { debeziumLog, debeziumOrder, debeziumTime, isMarked } from '../debezium/order.ts';
import { gapIn, placeholderSetting, type WithPlaceholder, withoutFillers } from '../debezium/placeholders.ts';
import { editedConnectRow, omitted, withMembers } from '../editing.ts';
import type { Format } from '../format.ts';
import { NOT_AN_OBJECT } from '../json-message.ts';
import { columnsSetting, type WithColumns } from '../loose-rows.ts';
import { type Message, orUnreadable } from '../message.ts';
import { operationOf, unflattened } from './metadata.ts';
import { isTombstone, tombstoneRows } from './tombstones.ts';

type Own = WithColumns & WithPlaceholder & { readonly key?: string };

const WHOLE_EVENT = new RowError(
  'WRONG_FORMAT',
  'The message is a whole Debezium change event, and not a flattened row. Give the source format: debezium.',
);

export const connect: Format<Own> = {
  name: 'connect',
  title: 'Kafka Connect',
  summary:
    "One row in each record, as Kafka Connect's JDBC source and Debezium's ExtractNewRecordState send it. A tombstone deletes its key.",
  testedAgainst:
    "Debezium's Postgres and MySQL connectors with ExtractNewRecordState, in JSON and in Avro. For the JDBC source, only messages written to its documentation.",
  settings: {
    columns: columnsSetting,
    key: z
      .string()
      .min(1)
      .optional()
      .describe('The column that a Kafka key stands for, if keys are bare values.'),
    placeholder: placeholderSetting,
    ...engineSettings.pick({ registry: true, idFrom: true, epoch: true, partialUpdates: true }).shape,
  },
  tableFrom: 'topic',
  mayBePartial: true,
  readsKeys: true,
  readsTombstones: true,

  isSurely: (message) =>
    orUnreadable(() => {
      if (isTombstone(message)) return keyIn(message.keyReader) !== undefined;
      const { schema, fields } = rowIn(message.value.body);
      const hasSchema = isObject(schema) && !message.value.isRegistered;
      return hasSchema || '__deleted' in fields || '__op' in fields;
    }) === true,

  peek(message) {
    const isRead = !isTombstone(message) && rowIn(message.value.body).fields.__op === 'r';
    return { protocol: isRead ? INITIAL_PROTOCOL : DEFAULT_PROTOCOL };
  },

  reader(context) {
    const decode = changeDecoder(context);
    return (message) => {
      if (!isTombstone(message)) return decode(changeIn(message, context.source), message.record);
      const content = tombstoneRows(message, context.source.key);
      const change = {
        content,
        time: undefined,
        keyNames: keyNamesIn(message.keyReader, context.source.key),
      };
      // It has only Kafka's time and offset, which cannot be weighed against those of a database's log.
      return { ...decode(change, message.record), order: undefined };
    };
  },

  edit: (body, edit) =>
    editedConnectRow(body, edit, (row) =>
      isObject(row)
        ? withMembers(edit.row(row, 0, false), { __query: omitted, __source_query: omitted })
        : row,
    ),
};

/** @throws RowError */
function rowIn(body: JsonObject): { schema: unknown; fields: JsonObject } {
  const { schema, payload } = body;
  const isWrapped = 'payload' in body && (schema === null || (isObject(schema) && !('namespace' in schema)));
  if (!isWrapped || Object.keys(body).length > 2) return { schema: undefined, fields: body };
  if (!isObject(payload)) throw NOT_AN_OBJECT;
  return { schema, fields: payload };
}

function changeIn(message: Message, settings: Source & Own): ChangeSet {
  const { schema, fields } = rowIn(message.value.body);
  if (
    'after' in fields &&
    isObject(fields.source) &&
    !(orUnreadable(() => debezium.peek(message)) instanceof RowError)
  )
    throw WHOLE_EVENT;
  const { row, event: sent, source } = unflattened(fields);
  const event = sent.op === undefined && isMarked(source) ? { ...sent, op: 'r' } : sent;
  const log = debeziumLog(event, source);
  // A tombstone has no position, so each delete has to come as a row, and a snapshot's rows have to show as such.
  const isPlaceReliable = log?.isReliable && 'deleted' in event && ('op' in event || 'snapshot' in source);
  const time = debeziumTime(event, source);
  if (event.op === 't') return { content: 'truncate', time, place: log?.place, isPlaceReliable };
  const operation = operationOf(event);
  // Without REPLICA IDENTITY FULL, a delete from Postgres has zeros in the columns that are not its key's.
  const mayHaveFillers = operation === 'd' && !('file' in source);
  const key = mayHaveFillers ? keyIn(message.keyReader) : undefined;

  return {
    content: {
      operation,
      rows: [key ? withoutFillers(row, key.columns, defaultsOfStruct(schema)) : row],
      typeOf: typesOfStruct(schema),
      untyped: 'file' in source ? 'untyped-connect-mysql' : 'untyped-connect',
      gapOf: (_name, cell) => gapIn(cell, settings, mayHaveFillers),
    },
    time,
    place: log?.place,
    isPlaceReliable,
    order: debeziumOrder(event, source, message.record),
    keyNames: keyNamesIn(message.keyReader, settings.key),
  };
}
