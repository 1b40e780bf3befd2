import { RowError } from '../../core/errors.ts';
import type { Operation } from '../../core/row.ts';
import { isObject, type JsonObject } from '../../core/values/json.ts';
import { engineSettings } from '../../spec/source.ts';
import {
  type ChangeContext,
  changeFormat,
  listedNames,
  originOf,
  requireRow,
  unknownOperation,
  wordOf,
} from '../change-format.ts';
import { defaultsOfStruct, structField, typesOfStruct } from '../connect-schema.ts';
import { editedStruct, omitted, withMembers } from '../editing.ts';
import type { Format } from '../format.ts';
import type { LooseRows } from '../row-layout.ts';
import { type KeyReader, keyIn, keyNamesIn, type RowKey } from './keys.ts';
import { documentRows, rowOrDocumentEditor } from './mongodb.ts';
import { debeziumLog, debeziumOrder, debeziumTime, isMarked } from './order.ts';
import {
  doubtfulNulls,
  gapIn,
  placeholderSetting,
  type WithPlaceholder,
  withoutFillers,
  withUnchangedFrom,
} from './placeholders.ts';

const OPERATIONS = new Map<string, Operation>([
  ['c', 'i'],
  ['r', 'i'],
  ['u', 'u'],
  ['d', 'd'],
]);

/** A document's Kafka key calls it `id`. */
const DOCUMENT_KEY = listedNames(['_id']);

export const debezium: Format = changeFormat<WithPlaceholder>({
  name: 'debezium',
  title: 'Debezium',
  summary: "Debezium's change events as JSON with or without their schemas, or encoded with a registry's.",
  testedAgainst:
    "Debezium's Postgres and MySQL connectors, on Kafka Connect and real databases. For MariaDB and MongoDB, only messages from its documentation and from other projects.",
  settings: {
    placeholder: placeholderSetting,
    ...engineSettings.pick({ partialUpdates: true, registry: true }).shape,
  },
  readsKeys: true,
  mayBePartial: true,
  marksSnapshots: true,
  expected:
    'a Debezium change event, with "op", "source", "before" and "after". For events that ExtractNewRecordState has flattened, use format: connect',

  recognize(body) {
    // Some converters wrap a tombstone's null.
    if (body.payload === null && 'schema' in body) return { kind: 'control', origin: [] };
    const event = payloadOf(body);
    const source = isObject(event.source) ? event.source : {};
    if (typeof event.op === 'string' && (isObject(event.source) || 'after' in event || 'before' in event)) {
      const table = source.table ?? source.collection;
      const origin = table ? originOf(source.db ?? source.keyspace, source.schema, table) : [];
      return { kind: event.op === 'm' ? 'control' : 'rows', origin, isSnapshot: isSnapshot(event) };
    }
    const isSchemaChange = isObject(event.source) && ('ddl' in event || 'tableChanges' in event);
    if (isSchemaChange || ('status' in event && 'event_count' in event))
      return { kind: 'control', origin: [] };
    return Object.keys(event).join() === 'ts_ms' ? { kind: 'heartbeat', origin: [] } : undefined;
  },

  read(body, context) {
    const event = payloadOf(body);
    const source = isObject(event.source) ? event.source : {};
    const log = debeziumLog(event, source);
    const [time, place, isPlaceReliable] = [debeziumTime(event, source), log?.place, log?.isReliable];
    if (event.op === 't') return { content: 'truncate', time, place, isPlaceReliable };
    const operation = OPERATIONS.get(wordOf(event.op));
    if (!operation) throw unknownOperation('op', OPERATIONS.keys());
    const isDocument = source.connector === 'mongodb' || typeof event.after === 'string';
    return {
      content: isDocument
        ? documentRows(operation, event, () => keyOf(context.key).columns)
        : tableRows(operation, body, context),
      time,
      place,
      isPlaceReliable,
      order: debeziumOrder(event, source, context.record),
      keyNames: isDocument ? DOCUMENT_KEY : keyNamesIn(context.key),
    };
  },

  edit(body, edit) {
    const event = payloadOf(body);
    const edited = withMembers(event, {
      before: rowOrDocumentEditor(edit, event.op !== 'd'),
      after: rowOrDocumentEditor(edit, false),
      source: (source) => (isObject(source) ? withMembers(source, { query: omitted }) : source),
      updateDescription: omitted,
      patch: omitted,
    });
    if (event === body) return edited;
    const editRows = (fields: unknown): unknown =>
      Array.isArray(fields)
        ? fields.map((own) => (['before', 'after'].includes(own?.field) ? editedStruct(own, edit) : own))
        : fields;
    const schema = isObject(body.schema) ? withMembers(body.schema, { fields: editRows }) : body.schema;
    return { ...body, ...('schema' in body && { schema }), payload: edited };
  },
});

/** With schemas on, Kafka Connect wraps a key or a value as `{schema, payload}`. */
function payloadOf(body: JsonObject): JsonObject {
  return isObject(body.payload) && !('op' in body) ? body.payload : body;
}

/** Older MySQL connectors send a snapshot's rows as inserts. A streamed one that carries the mark has an LSN or a server's id. */
function isSnapshot({ op, source }: JsonObject): boolean {
  if (op !== 'c' || !isObject(source)) return op === 'r';
  return isMarked(source) && !source.lsn && !(Number(source.server_id) > 0);
}

function tableRows(
  operation: Operation,
  body: JsonObject,
  { key: readKey, source }: ChangeContext<WithPlaceholder>,
): LooseRows {
  const { before, after, source: origin } = payloadOf(body);
  const untyped = isObject(origin) && 'file' in origin ? 'untyped-connect-mysql' : 'untyped-connect';
  if (operation === 'd' && !isObject(before)) {
    const key = keyOf(readKey);
    return { operation, rows: [key.columns], typeOf: typesOfStruct(key.schema), untyped };
  }
  const field = operation === 'd' ? 'before' : 'after';
  const row = withUnchangedFrom(before, requireRow(operation === 'd' ? before : after, field), source);
  const isPostgres = isObject(origin) && origin.connector === 'postgresql';
  const isPostgresDelete = isPostgres && operation === 'd';
  const key = isPostgresDelete ? keyIn(readKey) : undefined;
  const struct = structField(body.schema, field);
  return {
    operation,
    rows: [key ? withoutFillers(row, key.columns, defaultsOfStruct(struct)) : row],
    before: operation === 'u' ? [before] : undefined,
    typeOf: typesOfStruct(struct),
    untyped,
    gapOf: (_name, cell) => gapIn(cell, source, isPostgresDelete),
    cautions: isPostgres && operation === 'u' && !isObject(before) ? doubtfulNulls(row, struct) : undefined,
  };
}

function keyOf(read: KeyReader): RowKey {
  const key = keyIn(read);
  if (key) return key;
  throw new RowError(
    'NO_KEY',
    'The delete has no "before", and its Kafka key is not a JSON object, so nothing says which row is meant. Have the connector write keys as JSON, or give the table a REPLICA IDENTITY.',
  );
}
