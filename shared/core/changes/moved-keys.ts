import { ID_FIELD, OPERATION_FIELD, type Operation, type Origin, type Row } from '../row.ts';
import { columnIndex, type Value } from '../values/types.ts';
import type { Schema } from './change.ts';

/**
 * An update that gives its row another key has to delete the old key. UMS sends the earlier row as a row of its own,
 * and the other formats inside the update. `updatesAmong` makes one form of both.
 */

/** The values that an updated row had before, by column, where they differ. */
export type Previous = Pick<ReadonlyMap<string, Value>, 'has' | 'get'>;

export interface Update {
  readonly row: Row;
  /** The row as it was, as a delete. Its origin is the source row that brought it. */
  readonly earlier: Row;
}

/** The updates that may have changed one of the key's columns. The rows are source rows, in order of arrival. */
export function updatesAmong(
  rows: readonly Row[],
  schema: Schema,
  keyColumns: readonly string[],
  previousOf: (source: number) => Previous | undefined,
): Update[] {
  const [version, operation] = [columnIndex(schema, ID_FIELD), columnIndex(schema, OPERATION_FIELD)];
  const headOf = ({ values, origin }: Row): Head => ({
    version: values[version],
    operation: values[operation],
    origin,
  });
  const updates: Update[] = [];
  let before: Row | undefined;
  for (const row of rows) {
    const { values, origin } = row;
    const previous = previousOf(origin as number);
    if (before?.values[operation] === 'b' && completes(headOf(row), headOf(before)))
      updates.push({ row, earlier: { values: before.values.with(operation, 'd'), origin: before.origin } });
    else if (previous && keyColumns.some((name) => previous.has(name)))
      updates.push({ row, earlier: { values: earlierValues(values, schema, previous, 'd'), origin } });
    before = row;
  }
  return updates;
}

interface Head {
  readonly version: Value | undefined;
  readonly operation: Value | undefined;
  readonly origin: Origin;
}

/** A before-image's update is the next source row, and has the same id. A row with another id is another change. */
export function completes(update: Head, { origin, version }: Head): boolean {
  const isNext = typeof origin === 'number' && update.origin === origin + 1;
  return isNext && update.version === version && update.operation !== 'b';
}

export function earlierValues(
  values: readonly Value[],
  schema: Schema,
  previous: Previous,
  operation: Operation,
): Value[] {
  return schema.map(({ name }, index) =>
    name === OPERATION_FIELD
      ? operation
      : ((previous.has(name) ? previous.get(name) : values[index]) ?? null),
  );
}

interface Keyed {
  readonly key: bigint | string;
  readonly origin: Origin;
}

/**
 * The earlier rows whose keys their updates no longer have. `present` are the updates' keys, each under the origin
 * of its earlier row. Steps can make several rows of either.
 */
export function withLeftKeys<Earlier extends Keyed>(
  earlier: readonly Earlier[],
  present: readonly Keyed[],
): Earlier[] {
  const kept = new Set(present.map(({ origin, key }) => `${origin} ${key}`));
  return earlier.filter(({ origin, key }) => !kept.has(`${origin} ${key}`));
}
