import { RowError } from '../../errors.ts';
import type { KafkaRecord } from '../../model/record.ts';
import type { Operation } from '../../model/row.ts';
import { isObject, JsonMessage, type JsonObject, textOf } from '../json.ts';
import type { LooseRows } from '../loose-rows.ts';
import { binlogPosition, counter, doesNotFit, SNAPSHOT_POSITION } from '../versions.ts';
import {
  type ChangeFormat,
  type ChangeSet,
  originOf,
  type ReadContext,
  requireRow,
  TRUNCATED,
  unknownOperation,
  wordOf,
} from './change-format.ts';
import { structField, typesOfStruct } from './connect-types.ts';
import { documentRows } from './mongodb.ts';
import { gapIn, withoutFillers, withUnchangedFrom } from './placeholders.ts';

const OPERATIONS = new Map<string, Operation>([
  ['c', 'i'],
  ['r', 'i'],
  ['u', 'u'],
  ['d', 'd'],
]);

export const debezium: ChangeFormat = {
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
    // MySQL's snapshots have no time of their own.
    return {
      ...rows,
      time: Number(textOf(source.ts_ms)) > 0 ? (source.ts_us ?? source.ts_ms) : event.ts_ms,
      ...orderOf(event, source),
    };
  },
};

/** With schemas on, Kafka Connect wraps a key or a value as `{schema, payload}`. */
function payloadOf(body: JsonObject): JsonObject {
  return isObject(body.payload) && !('op' in body) ? body.payload : body;
}

function isSnapshot({ op, source }: JsonObject): boolean {
  const mark = isObject(source) ? source.snapshot : undefined;
  return op === 'r' || (op === 'c' && Boolean(mark) && mark !== 'false');
}

function tableRows(operation: Operation, body: JsonObject, { record, source }: ReadContext): LooseRows {
  const { before, after, source: origin } = payloadOf(body);
  if (operation === 'd' && !isObject(before)) {
    const key = keyOf(record);
    return { operation, rows: [payloadOf(key)], typeOf: typesOfStruct(key.schema) };
  }
  const field = operation === 'd' ? 'before' : 'after';
  const row = withUnchangedFrom(before, requireRow(operation === 'd' ? before : after, field), source);
  const isPostgresDelete = operation === 'd' && isObject(origin) && origin.connector === 'postgresql';
  const key = isPostgresDelete ? keyIn(record) : undefined;
  return {
    operation,
    rows: [key ? withoutFillers(row, payloadOf(key)) : row],
    before: operation === 'u' ? [before] : undefined,
    typeOf: typesOfStruct(structField(body.schema, field)),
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

function orderOf(event: JsonObject, source: JsonObject): Pick<ChangeSet, 'position' | 'isPositionReliable'> {
  const ranked = (position: () => bigint) => () => (isSnapshot(event) ? SNAPSHOT_POSITION : position());
  // By its fields and not its name, so that MariaDB counts too.
  if ('file' in source && 'pos' in source)
    return {
      position: ranked(() => binlogPosition(source.file, source.pos, source.row ?? 0)),
      isPositionReliable: true,
    };
  // The pair in "sequence" needs 128 bits. For one row, locks keep its second half rising.
  if ('lsn' in source || (source.connector === 'postgresql' && ('sequence' in source || isSnapshot(event))))
    return {
      position: ranked(() => counter(source.lsn ?? /(\d+)"?\s*\]$/.exec(textOf(source.sequence))?.[1])),
      isPositionReliable: true,
    };
  // All the changes of a MongoDB transaction share one.
  return 'ord' in source ? { position: ranked(() => oplogPosition(source)) } : {};
}

const ORDINAL_BITS = 26n;

function oplogPosition(source: JsonObject): bigint {
  const ordinal = counter(source.ord);
  if (ordinal >> ORDINAL_BITS > 0n) throw doesNotFit();
  return ((counter(source.ts_ms) / 1000n) << ORDINAL_BITS) | ordinal;
}
