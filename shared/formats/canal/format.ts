import type { Operation } from '../../core/row.ts';
import { fieldOf, isObject } from '../../core/values/json.ts';
import { engineSettings } from '../../spec/source.ts';
import {
  absentInUpdate,
  changeFormat,
  listedNames,
  originOf,
  requireRow,
  unknownOperation,
  withoutPositions,
  wordOf,
} from '../change-format.ts';
import { omitted, rowsEditor, withMembers } from '../editing.ts';
import type { Format } from '../format.ts';
import { mysqlType } from './mysql-types.ts';

const OPERATIONS = new Map<string, Operation>([
  ['insert', 'i'],
  ['init', 'i'],
  ['update', 'u'],
  ['delete', 'd'],
]);

const HEARTBEATS = ['heartbeat', 'mheartbeat', 'tidb_watermark'];
const MARKERS = ['query', 'gtid', 'xacommit', 'xarollback', 'transactionbegin', 'transactionend'];

/** Canal's flat JSON. Nothing in it orders a row's changes, so the Kafka offset does. */
export const canal: Format = changeFormat({
  name: 'canal',
  title: 'Canal',
  summary: "Canal's flat JSON, in which one message can hold several rows.",
  testedAgainst:
    'Messages written from its documentation, and samples from other projects. The producer itself was not run.',
  settings: { partialUpdates: engineSettings.shape.partialUpdates },
  settingsProblems: withoutPositions,
  expected:
    'Canal\'s flat JSON, with "type", "table", "es" and a list as "data". Set canal.mq.flatMessage to true',
  rowBits: 16,

  recognize(body) {
    const type = wordOf(body.type);
    if (!type || !('isDdl' in body || Array.isArray(body.data))) return undefined;
    const origin = body.table ? originOf(body.database, body.table) : [];
    if (HEARTBEATS.includes(type)) return { kind: 'heartbeat', origin: [] };
    if (type !== 'truncate' && (body.isDdl === true || MARKERS.includes(type)))
      return { kind: 'control', origin };
    return {
      kind: 'rows',
      origin,
      isSnapshot: type === 'init',
      rowCount: Array.isArray(body.data) ? body.data.length : 1,
    };
  },

  read(body, { source }) {
    if (wordOf(body.type) === 'truncate') return { content: 'truncate', time: body.es };
    const operation = OPERATIONS.get(wordOf(body.type));
    if (!operation) throw unknownOperation('type', OPERATIONS.keys());
    const old = Array.isArray(body.old) ? body.old : undefined;
    // Some producers put a deleted row in "old".
    const data = body.data ?? (operation === 'd' ? old : undefined);
    const types = isObject(body.mysqlType) ? body.mysqlType : {};
    return {
      content: {
        operation,
        rows: (Array.isArray(data) ? data : [data]).map((row) => requireRow(row, 'data')),
        before: operation === 'u' ? old : undefined,
        absent: absentInUpdate(operation, source),
        typeOf: (name) => mysqlType(fieldOf(types, name)),
      },
      time: body.es,
      order: wordOf(body.type) === 'init' ? { snapshot: { isRanked: true } } : undefined,
      keyNames: listedNames(body.pkNames),
    };
  },

  edit: (body, edit) =>
    withMembers(body, {
      data: rowsEditor(edit),
      old: rowsEditor(edit, Boolean(body.data)),
      mysqlType: (types) =>
        isObject(types)
          ? Object.fromEntries(
              Object.entries(types).map(([name, type]) => [name, edit.fateOf(name) ? 'text' : type]),
            )
          : types,
      sql: omitted,
    }),
});
