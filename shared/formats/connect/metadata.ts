import { RowError } from '../../core/errors.ts';
import type { Operation } from '../../core/row.ts';
import { fieldOf, type JsonObject, textOf } from '../../core/values/json.ts';
import { unknownOperation } from '../change-format.ts';

/** What Debezium's ExtractNewRecordState adds to a row, under names that start with two underscores. */

const OF_THE_EVENT = ['deleted', 'op', 'ts_ms', 'ts_us', 'ts_ns'];
const OF_THE_SOURCE = [
  ...['version', 'connector', 'name', 'snapshot', 'db', 'schema', 'table', 'collection', 'sequence', 'txId'],
  ...['lsn', 'xmin', 'server_id', 'gtid', 'file', 'pos', 'row', 'thread', 'query', 'ord'],
];
const OF_THE_TRANSACTION = ['total_order', 'data_collection_order'].flatMap((name) => [
  name,
  `transaction_${name}`,
]);

/** Any other field is the table's own, whatever its name starts with. */
const ADDED = new Set(
  [...OF_THE_EVENT, ...OF_THE_SOURCE, ...OF_THE_TRANSACTION, 'transaction_id'].map((name) => `__${name}`),
);

export function isMetadata(name: string): boolean {
  return ADDED.has(name) || name.startsWith('__source_');
}

export interface Flattened {
  readonly row: JsonObject;
  /** The event and its source block, as far as the record has them. */
  readonly event: JsonObject;
  readonly source: JsonObject;
}

export function unflattened(fields: JsonObject): Flattened {
  const [row, event, source]: [[string, unknown][], JsonObject, JsonObject] = [[], {}, {}];
  for (const [name, value] of Object.entries(fields)) {
    const own = name.replace(/^__(source_)?/, '');
    if (!isMetadata(name)) row.push([name, value]);
    else if (value !== null) (OF_THE_EVENT.includes(name.slice(2)) ? event : source)[own] = value;
  }
  return { row: Object.fromEntries(row), event, source };
}

const OPERATIONS = new Map<string, Operation>([
  ['c', 'i'],
  ['r', 'i'],
  ['u', 'u'],
  ['d', 'd'],
]);

/** A record that does not say may be of a row that exists. @throws RowError */
export function operationOf(event: JsonObject): Operation {
  const deleted = textOf(fieldOf(event, 'deleted') ?? false).toLowerCase();
  if (deleted === 'true') return 'd';
  if (deleted !== 'false')
    throw new RowError('BAD_OPERATION', 'The message\'s "__deleted" is neither true nor false.');

  const operation = OPERATIONS.get(textOf(event.op ?? 'u'));
  if (!operation) throw unknownOperation('__op', OPERATIONS.keys());
  return operation;
}
