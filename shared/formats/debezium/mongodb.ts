import { orRowError, RowError } from '../../core/errors.ts';
import type { Operation } from '../../core/row.ts';
import { isNumber, isObject, type JsonObject, jsonTextOf, textOf } from '../../core/values/json.ts';
import { type CellType, epochType, PLAIN } from '../cell-types.ts';
import { requireRow } from '../change-format.ts';
import { rowsEditor } from '../editing.ts';
import type { RowEdit } from '../format.ts';
import { parseExactly } from '../json-text.ts';
import type { LooseRows } from '../row-layout.ts';

/** Debezium's MongoDB events, whose documents are Extended JSON inside a string. */

const MILLIS = epochType('millis', 'instant');

const DATE: CellType = {
  kind: 'datetime',
  read: (cell, time) =>
    (isNumber(cell) || /^-?\d+$/.test(textOf(cell)) ? MILLIS : PLAIN.datetime).read(cell, time),
};

/** All its numbers are decimals, as a field may hold an int in one document and a double in the next. */
const WRAPPERS = new Map<string, CellType>([
  ['$oid', PLAIN.string],
  ['$uuid', PLAIN.string],
  ['$symbol', PLAIN.string],
  ['$date', DATE],
  ['$binary', PLAIN.binary],
  ...['$numberInt', '$numberLong', '$numberDouble', '$numberDecimal'].map(
    (name) => [name, PLAIN.decimal] as const,
  ),
]);

export function documentRows(operation: Operation, event: JsonObject, key: () => JsonObject): LooseRows {
  const cells = Object.entries(documentOf(operation, event, key)).map(([name, cell]) => ({
    name,
    ...unwrapped(cell),
  }));
  const types = new Map(cells.map(({ name, type }) => [name, type]));
  return {
    operation,
    rows: [Object.fromEntries(cells.map(({ name, cell }) => [name, cell]))],
    absent: 'null',
    typeOf: (name) => types.get(name),
  };
}

function documentOf(
  operation: Operation,
  { before, after, filter }: JsonObject,
  key: () => JsonObject,
): JsonObject {
  const parsed = (value: unknown): unknown => (typeof value === 'string' ? parseExactly(value) : value);
  if (operation === 'd')
    return (before ?? filter) ? requireRow(parsed(before ?? filter), 'before') : { _id: idIn(key()) };
  if (after) return requireRow(parsed(after), 'after');
  throw new RowError(
    'NO_DOCUMENT',
    "The update has no whole document. Set the connector's capture.mode to change_streams_update_full.",
  );
}

function idIn({ id, _id }: JsonObject): unknown {
  const written = id ?? _id ?? null;
  return typeof written === 'string' ? parseExactly(written) : written;
}

function unwrapped(cell: unknown): { cell: unknown; type?: CellType } {
  const wrapper = isObject(cell) ? Object.keys(cell).find((name) => WRAPPERS.has(name)) : undefined;
  if (!wrapper) return { cell };
  const inner = (cell as JsonObject)[wrapper];
  if (/^(NaN|-?Infinity)$/.test(textOf(inner)) && wrapper.startsWith('$number'))
    return { cell: inner, type: PLAIN.double };
  return {
    cell: isObject(inner) ? (inner.$numberLong ?? inner.base64 ?? inner) : inner,
    type: WRAPPERS.get(wrapper),
  };
}

/** For `before` or `after`. A document that cannot be read may hold anything, so it is left out. */
export function rowOrDocumentEditor(edit: RowEdit, isEarlier: boolean): (member: unknown) => unknown {
  const editRow = rowsEditor(edit, isEarlier);
  return (member) => {
    if (typeof member !== 'string') return editRow(member);
    const document = orRowError(() => parseExactly(member));
    return document instanceof RowError ? null : jsonTextOf(editRow(document));
  };
}
