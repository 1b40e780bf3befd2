import type { Change, Shape } from '../../core/changes/change.ts';
import { mayLackColumns } from '../../core/changes/partial-rows.ts';
import { Misfit, RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD } from '../../core/row.ts';
import { type Column, columnIndex, isTemporal } from '../../core/values/types.ts';
import { ROW_ID_FIELD } from '../row-ids.ts';
import type { S3SinkSettings } from './settings.ts';

const PARTITION_KEYS = { none: [], day: ['dt'], hour: ['dt', 'hr'] };

/** @throws Misfit if a column has a name that the layout takes. */
export function fileColumns({ columns }: Shape, { partitionBy }: S3SinkSettings): Column[] {
  const taken = [ROW_ID_FIELD, ...PARTITION_KEYS[partitionBy]].find(
    (name) => columnIndex(columns, name) >= 0,
  );
  if (taken)
    throw new Misfit('RESERVED_COLUMN', `The S3 sink adds "${taken}" itself. Rename the Flow's column.`);
  return [
    ...columns,
    { name: ACTIVE_FIELD, type: { kind: 'int' } },
    { name: ROW_ID_FIELD, type: { kind: 'string' } },
  ];
}

/**
 * A row's folder, in Hive's style. It follows from the row and never from the clock, so that a retry finds it again.
 * @throws Misfit if whole rows have no such date.
 */
export function partitioner(shape: Shape, settings: S3SinkSettings): (change: Change) => string {
  const { partitionBy, partitionColumn } = settings;
  if (partitionBy === 'none') return () => '';
  const index = columnIndex(shape.columns, partitionColumn);
  const column = shape.columns[index];
  if (column ? !isTemporal(column.type) : !mayLackColumns(shape))
    throw new Misfit(
      'MISSING_COLUMN',
      `The Flow produces no date or datetime "${partitionColumn}". Set partitionColumn, or partitionBy: none.`,
    );
  return ({ values }) => {
    const time = values[index];
    if (typeof time !== 'string')
      throw new RowError(
        'NULL_PARTITION',
        `"${partitionColumn}" is null, so the row has no partition. Give it a value in a SQL step.`,
      );
    const day = `dt=${time.slice(0, 10)}/`;
    return partitionBy === 'day' ? day : `${day}hr=${time.slice(11, 13) || '00'}/`;
  };
}
