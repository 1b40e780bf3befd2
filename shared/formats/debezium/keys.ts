import { orRowError, RowError } from '../../core/errors.ts';
import { isObject, type JsonObject } from '../../core/values/json.ts';
import type { ChangeSet } from '../change-format.ts';
import type { Message } from '../message.ts';

/** The Kafka key of a record that Kafka Connect wrote, which holds the columns of its row's key. */

export type KeyReader = Message['keyReader'];

/** Debezium's topic routing adds this to each key. It is no column. */
const ROUTED_TABLE = '__dbz__physicalTableIdentifier';

export interface RowKey {
  readonly columns: JsonObject;
  readonly schema: unknown;
}

/** Undefined if it is not an object of columns. */
export function keyIn(read: KeyReader): RowKey | undefined {
  const body = orRowError(() => read().body);
  if (body instanceof RowError) return undefined;
  const isWrapped = 'schema' in body && 'payload' in body;
  const columns = isWrapped || isObject(body.payload) ? body.payload : body;
  return isObject(columns) && Object.keys(columns).length > 0 ? { columns, schema: body.schema } : undefined;
}

/** `bare` is the column that a key of one value stands for. Apart, so that the closure does not keep the parsed message alive. */
export function keyNamesIn(read: KeyReader, bare?: string): ChangeSet['keyNames'] {
  return () => {
    const key = keyIn(read);
    if (!key) return bare === undefined ? undefined : [bare];
    return Object.keys(key.columns).filter((name) => name !== ROUTED_TABLE);
  };
}
