import { RowError } from '../../core/errors.ts';
import type { KafkaRecord } from '../../core/record.ts';
import type { Operation } from '../../core/row.ts';
import { isObject, type JsonObject } from '../../core/values/json.ts';
import { engineSettings } from '../../spec/source.ts';
import {
  type ChangeContext,
  type ChangeSet,
  changeFormat,
  originOf,
  requireRow,
  TRUNCATED,
  unknownOperation,
  wordOf,
} from '../change-format.ts';
import type { Format } from '../format.ts';
import { JsonMessage } from '../json-message.ts';
import type { LooseRows } from '../loose-rows.ts';
import { defaultsOfStruct, structField, typesOfStruct } from './connect-types.ts';
import { documentRows } from './mongodb.ts';
import { debeziumLog, debeziumOrder, debeziumTime, isMarked } from './order.ts';
import {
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

export const debezium: Format = changeFormat<WithPlaceholder>({
  name: 'debezium',
  title: 'Debezium',
  summary: "Debezium's change events from Kafka Connect's JSON converter, with or without their schemas.",
  testedAgainst:
    "Debezium's Postgres and MySQL connectors, on Kafka Connect and real databases. For MariaDB and MongoDB, only messages from its documentation and from other projects.",
  settings: { placeholder: placeholderSetting, partialUpdates: engineSettings.shape.partialUpdates },
  mayBePartial: true,
  marksSnapshots: true,
  expected:
    'a Debezium change event, with "op", "source", "before" and "after". For events that ExtractNewRecordState has flattened, use format: json',

  recognize(body) {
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
    if (event.op === 't') throw TRUNCATED;
    const operation = OPERATIONS.get(wordOf(event.op));
    if (!operation) throw unknownOperation('op', OPERATIONS.keys());
    const rows =
      source.connector === 'mongodb' || typeof event.after === 'string'
        ? documentRows(operation, event, () => payloadOf(keyOf(context.record)))
        : tableRows(operation, body, context);
    const log = debeziumLog(event, source);
    return {
      ...rows,
      time: debeziumTime(event, source),
      place: log?.place,
      isPlaceReliable: log?.isReliable,
      order: debeziumOrder(event, source, context.record),
      keyNames: keyNamesIn(context.record),
    };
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
  { record, source }: ChangeContext<WithPlaceholder>,
): LooseRows {
  const { before, after, source: origin } = payloadOf(body);
  if (operation === 'd' && !isObject(before)) {
    const key = keyOf(record);
    return { operation, rows: [payloadOf(key)], typeOf: typesOfStruct(key.schema) };
  }
  const field = operation === 'd' ? 'before' : 'after';
  const row = withUnchangedFrom(before, requireRow(operation === 'd' ? before : after, field), source);
  const isPostgresDelete = operation === 'd' && isObject(origin) && origin.connector === 'postgresql';
  const key = isPostgresDelete ? keyIn(record) : undefined;
  const struct = structField(body.schema, field);
  return {
    operation,
    rows: [key ? withoutFillers(row, payloadOf(key), defaultsOfStruct(struct)) : row],
    before: operation === 'u' ? [before] : undefined,
    typeOf: typesOfStruct(struct),
    gapOf: (_name, cell) => gapIn(cell, source, isPostgresDelete),
  };
}

function keyIn({ key }: KafkaRecord): JsonObject | undefined {
  try {
    const body = key && new JsonMessage(key).exact;
    if (body && Object.keys(payloadOf(body)).length > 0) return body;
  } catch (error) {
    if (!(error instanceof RowError)) throw error;
  }
  return undefined;
}

function keyOf(record: KafkaRecord): JsonObject {
  const key = keyIn(record);
  if (key) return key;
  throw new RowError(
    'NO_KEY',
    'The delete has no "before", and its Kafka key is not a JSON object, so nothing says which row is meant. Have the connector write keys as JSON, or give the table a REPLICA IDENTITY.',
  );
}

/** Apart, so that the closure does not keep the parsed message alive. */
function keyNamesIn(record: KafkaRecord): ChangeSet['keyNames'] {
  return () => {
    const key = keyIn(record);
    return key && Object.keys(payloadOf(key));
  };
}
