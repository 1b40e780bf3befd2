import { binlogPosition, counter, LAST_ROW, SNAPSHOT_POSITION } from '../../core/changes/versions.ts';
import { orRowError, RowError } from '../../core/errors.ts';
import type { Operation } from '../../core/row.ts';
import { isObject, type JsonObject } from '../../core/values/json.ts';
import { engineSettings } from '../../spec/source.ts';
import {
  absentInUpdate,
  type ChangeSet,
  changeFormat,
  type LogPlace,
  listedNames,
  originOf,
  requireRow,
  unknownOperation,
  wordOf,
} from '../change-format.ts';
import { omitted, rowsEditor, withMembers } from '../editing.ts';
import type { Format } from '../format.ts';
import type { Message } from '../message.ts';

const BOOTSTRAP = 'bootstrap-insert';

const OPERATIONS = new Map<string, Operation>([
  ['insert', 'i'],
  [BOOTSTRAP, 'i'],
  ['update', 'u'],
  ['delete', 'd'],
]);

const BOOTSTRAP_PLACE: LogPlace = { position: SNAPSHOT_POSITION, order: { scale: 'binlog' } };

const CONTROL = /^(bootstrap-(start|complete)|(table|database)-\w+)$/;

export const maxwell: Format = changeFormat({
  name: 'maxwell',
  title: 'Maxwell',
  summary: "Maxwell's JSON, with one row in each message.",
  testedAgainst:
    'Messages written from its documentation, and samples from other projects. The producer itself was not run.',
  settings: { partialUpdates: engineSettings.shape.partialUpdates },
  expected: 'Maxwell\'s JSON, with "database", "table", "type" and an object as "data"',

  recognize(body) {
    const type = wordOf(body.type);
    if (type === 'heartbeat') return { kind: 'heartbeat', origin: [] };
    if (!type || typeof body.database !== 'string' || 'isDdl' in body || Array.isArray(body.data))
      return undefined;
    const origin = body.table ? originOf(body.database, body.table) : [];
    return { kind: CONTROL.test(type) ? 'control' : 'rows', origin, isSnapshot: type === BOOTSTRAP };
  },

  read(body, { source, key }) {
    const type = wordOf(body.type);
    const operation = OPERATIONS.get(type);
    if (!operation) throw unknownOperation('type', OPERATIONS.keys());
    const row = requireRow(body.data, 'data');
    return {
      content: {
        operation,
        rows: [operation === 'u' ? withNewNulls(row, body.old) : row],
        before: operation === 'u' ? [body.old] : undefined,
        absent: absentInUpdate(operation, source) ?? 'unknown',
        untyped: 'untyped-base64',
      },
      time: body.ts,
      place: () => (type === BOOTSTRAP ? BOOTSTRAP_PLACE : placeOf(body)),
      isPlaceReliable: typeof body.position === 'string',
      // A bootstrap's rows have no position, and their offsets are far below those of streamed rows that do.
      order: type === BOOTSTRAP ? { snapshot: { isRanked: false } } : undefined,
      keyNames: body.primary_key_columns ? listedNames(body.primary_key_columns) : namesInKey(key),
    };
  },

  edit: (body, edit) =>
    withMembers(body, {
      data: rowsEditor(edit),
      old: rowsEditor(edit, true),
      primary_key: omitted,
      query: omitted,
    }),
});

/** Its Kafka key has a field such as "pk.id" for each column of the table's key. */
function namesInKey(read: Message['keyReader']): ChangeSet['keyNames'] {
  return () => {
    const key = orRowError(() => read().body);
    const fields = key instanceof RowError ? [] : Object.keys(key);
    return listedNames(fields.flatMap((field) => /^pk\.(.+)/s.exec(field)?.[1] ?? []))?.();
  };
}

/** With output_nulls=false, a column that has just become null is only in "old". */
function withNewNulls(row: JsonObject, old: unknown): JsonObject {
  const nulled = isObject(old) ? Object.keys(old).filter((name) => !Object.hasOwn(row, name)) : [];
  return nulled.length === 0 ? row : { ...row, ...Object.fromEntries(nulled.map((name) => [name, null])) };
}

/** `xoffset` counts through the whole transaction, so it is capped: it must not reach the next event. */
function placeOf({ position: text, xoffset, commit }: JsonObject): LogPlace {
  const [, file, offset] = /^(.*):(\d+)$/.exec(wordOf(text)) ?? [];
  const row = commit === true ? LAST_ROW : Math.min(Number(counter(xoffset ?? 0)), LAST_ROW - 1);
  const position = binlogPosition(file, offset, row);
  const shared = { upTo: position, isLikely: row === LAST_ROW - 1, isAvoidable: false };
  return { position, order: { scale: 'binlog', shared } };
}
