import type { Operation } from '../../core/row.ts';
import { isObject, type JsonObject } from '../../core/values/json.ts';
import {
  changeFormat,
  originOf,
  requireRow,
  unknownOperation,
  withoutPositions,
  wordOf,
} from '../change-format.ts';
import { omitted, rowsEditor, withMembers } from '../editing.ts';
import type { Format, RowEdit } from '../format.ts';

const OPERATIONS = new Map<string, Operation>([
  ['load', 'i'],
  ['insert', 'i'],
  ['update', 'u'],
  ['delete', 'd'],
]);

const TRUNCATE = 'truncate-table';
const BEFORE_PREFIX = 'BI_';

/** AWS DMS. The order of its positions is not documented, so the Kafka offset orders a row's changes. */
export const dms: Format = changeFormat({
  name: 'dms',
  aliases: ['aws-dms'],
  title: 'AWS DMS',
  summary: 'The JSON that AWS Database Migration Service writes to Kafka.',
  testedAgainst: "Messages written to AWS's documentation. The service itself was not run.",
  settings: {},
  settingsProblems: withoutPositions,
  expected: 'AWS DMS\'s JSON, with "data" and a "metadata" that has "record-type" and "operation"',

  recognize({ metadata }) {
    if (!isObject(metadata) || !(metadata['record-type'] || metadata.operation)) return undefined;
    const operation = wordOf(metadata.operation);
    const isControl = wordOf(metadata['record-type']) === 'control' && operation !== TRUNCATE;
    const origin = metadata['table-name'] ? originOf(metadata['schema-name'], metadata['table-name']) : [];
    return { kind: isControl ? 'control' : 'rows', origin, isSnapshot: operation === 'load' };
  },

  read(body, { source }) {
    const metadata = body.metadata as JsonObject;
    const time = metadata['commit-timestamp'] ?? metadata.timestamp;
    if (wordOf(metadata.operation) === TRUNCATE) return { content: 'truncate', time };
    const operation = OPERATIONS.get(wordOf(metadata.operation));
    if (!operation) throw unknownOperation('metadata.operation', OPERATIONS.keys());
    const cells = Object.entries(requireRow(body.data, 'data'));
    const pinned = Object.keys(source.columns ?? {}).map((name) => name.toLowerCase());
    const isBefore = ([name]: [string, unknown]): boolean =>
      name.startsWith(BEFORE_PREFIX) && !pinned.includes(name.toLowerCase());
    const prefixed = cells.filter(isBefore).map(([name, cell]) => [name.slice(BEFORE_PREFIX.length), cell]);
    const image = isObject(body['before-image']) ? body['before-image'] : Object.fromEntries(prefixed);
    return {
      content: {
        operation,
        rows: [Object.fromEntries(operation === 'u' ? cells.filter((cell) => !isBefore(cell)) : cells)],
        before: operation === 'u' ? [image] : undefined,
        absent: 'null',
        untyped: 'untyped-base64',
      },
      order: wordOf(metadata.operation) === 'load' ? { snapshot: { isRanked: true } } : undefined,
      time,
    };
  },

  edit: (body, edit) =>
    withMembers(body, {
      data: (data) => (isObject(data) ? editedData(data, edit) : data),
      'before-image': rowsEditor(edit, true),
      metadata: (own) => (isObject(own) ? withMembers(own, { 'partition-key-value': omitted }) : own),
    }),
});

function editedData(data: JsonObject, edit: RowEdit): JsonObject {
  const cells = Object.entries(data);
  const isBefore = ([name]: [string, unknown]): boolean => name.startsWith(BEFORE_PREFIX);
  const before = cells.filter(isBefore).map(([name, cell]) => [name.slice(BEFORE_PREFIX.length), cell]);
  const earlier = Object.entries(edit.row(Object.fromEntries(before), 0, true));
  return {
    ...edit.row(Object.fromEntries(cells.filter((cell) => !isBefore(cell))), 0, false),
    ...Object.fromEntries(earlier.map(([name, cell]) => [BEFORE_PREFIX + name, cell])),
  };
}
