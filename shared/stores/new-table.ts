import { Misfit } from '../core/errors.ts';
import type { Column } from '../core/values/types.ts';
import type { CheckedBatch } from './sink.ts';

/** The columns with which a sink creates its table. @throws Misfit if the batch has no whole row to show them. */
export function columnsToCreate({ allColumns }: CheckedBatch, table: string): readonly Column[] {
  if (allColumns.length > 0) return allColumns;
  throw new Misfit(
    'MISSING_TABLE',
    `Table "${table}" does not exist. It will be created from the first whole row; these deletes carry only their key.`,
  );
}
