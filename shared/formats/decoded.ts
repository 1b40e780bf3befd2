import { LRUCache } from 'lru-cache';
import type { Caution } from '../core/changes/cautions.ts';
import type { Schema } from '../core/changes/change.ts';
import type { Previous } from '../core/changes/moved-keys.ts';
import type { Order } from '../core/changes/order.ts';
import { getOrCreate } from '../core/collections.ts';
import { RowError } from '../core/errors.ts';
import { OPERATION_FIELD } from '../core/row.ts';
import type { Column, Value } from '../core/values/types.ts';
import { columnIndex } from '../core/values/types.ts';
import type { UmsType } from './cells.ts';

/** What every format is decoded into. */

export interface SourceColumn extends Column {
  /** `null` where the format has no types and the message no value. */
  readonly type: { readonly kind: UmsType | 'null' };
}

export interface DecodedMessage {
  readonly columns: Schema;
  /** In the message's order. A bad row does not spoil its neighbours. */
  readonly rows: readonly (Value[] | RowError)[];
  /** By row. */
  readonly previous?: readonly (Previous | undefined)[];
  /** A row's `ums_ts_`, which can often be read even when the row as a whole cannot. */
  timeOf(position: number): string | undefined;
  /** The least of those, if the decoder has found it while the rows were still in the processor's cache. */
  readonly oldestTime?: string;
  /** Signs that the source's settings do not suit the message. */
  readonly cautions?: readonly Caution[];
  /** Only a format of changes has these two. */
  readonly order?: Order;
  /** The columns of the source table's key, if the message says. */
  readonly keyNames?: () => readonly string[] | undefined;
}

/** Stands in `rows` for one that was erased, so that the others keep their places. It is skipped. */
export const ERASED_ROW = new RowError('ERASED', 'The row was erased.');

export function oldestTimeIn({ rows, timeOf }: Pick<DecodedMessage, 'rows' | 'timeOf'>): string | undefined {
  let oldest: string | undefined;
  for (let position = 0; position < rows.length; position++) {
    const time = timeOf(position);
    if (time && (!oldest || time < oldest)) oldest = time;
  }
  return oldest;
}

const schemas = new LRUCache<string, Schema>({
  max: 2000,
  maxSize: 10_000_000,
  sizeCalculation: (_, key) => key.length + 1,
});

/** @throws RowError if two names differ only in letter case. */
export function schemaOf(columns: readonly Column[], absent?: Schema['absent']): Schema {
  let key = String(absent);
  for (const { name, type, gap = '', sentAs = '' } of columns)
    key += `,${name.length}:${name}${type.kind}${gap}${sentAs}`;
  return getOrCreate(schemas, key, (): Schema => {
    requireDistinct(columns);
    return Object.assign([...columns], absent && { absent });
  });
}

export function requireDistinct(columns: readonly Column[]): void {
  const names = new Set<string>();
  for (const { name } of columns) {
    if (names.has(name.toLowerCase()))
      throw new RowError('BAD_SCHEMA', `The columns include "${name}" twice. Names match ignoring case.`);
    names.add(name.toLowerCase());
  }
}

/** Words a cell's fault for the field that it is in. */
export function fieldError({ name, type }: Column, cause: unknown): RowError {
  if (!(cause instanceof RowError)) throw cause;
  const problem = cause.code === 'BAD_VALUE' ? `${cause.message}.` : `cannot be read. ${cause.message}`;
  return new RowError('BAD_VALUE', `Field "${name}" (${type.kind}) ${problem}`);
}

/** Those of the rows that can be read. */
export function operationsIn({ rows, columns }: DecodedMessage): unknown[] {
  const index = columnIndex(columns, OPERATION_FIELD);
  return rows.flatMap((row) => (row instanceof RowError ? [] : (row[index] ?? 'i')));
}

export function isInsert(message: DecodedMessage): boolean {
  return operationsIn(message).includes('i');
}
