import { ID_FIELD, OPERATION_FIELD, type Row } from '../core/row.ts';
import { type Column, columnIndex } from '../core/values/types.ts';
import type { FlowBatch } from './flow-batch.ts';

/** An update that may have given its row another key. */
export interface Move {
  readonly row: Row;
  /** The row as it was, as a delete. */
  readonly old: Row;
}

/** The updates whose own messages say that one of these columns has changed. */
export function movesInUpdates(
  rows: readonly Row[],
  schema: readonly Column[],
  keyColumns: readonly string[],
  batch: FlowBatch,
): Move[] {
  if (!batch.hasEarlierRows) return [];
  return rows.flatMap((row) => {
    const old = batch.earlierRow(row, schema, keyColumns);
    return old && !batch.hasFailed(row.origin) ? [{ row, old }] : [];
  });
}

/** UMS sends a before-image just ahead of its update, with the same id. A row with another id is another change. */
export function movesInBeforeImages(
  rows: readonly Row[],
  schema: readonly Column[],
  batch: FlowBatch,
): Move[] {
  const [version, operation] = [columnIndex(schema, ID_FIELD), columnIndex(schema, OPERATION_FIELD)];
  const moves: Move[] = [];
  for (const [index, { values, origin }] of rows.entries()) {
    const row = values[operation] === 'b' ? rows[index + 1] : undefined;
    if (row?.origin !== (origin as number) + 1 || row.values[operation] === 'b') continue;
    if (row.values[version] === values[version] && !batch.hasFailed([origin as number, row.origin]))
      moves.push({ row, old: { values: values.with(operation, 'd'), origin } });
  }
  return moves;
}
