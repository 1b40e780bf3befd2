import type { Change, Shape } from '../../core/changes/change.ts';
import { at } from '../../core/collections.ts';
import { ACTIVE_FIELD, ID_FIELD, OPERATION_FIELD } from '../../core/row.ts';
import type { Column } from '../../core/values/types.ts';
import { columnsToCreate } from '../new-table.ts';
import type { CheckedBatch, SinkTarget } from '../sink.ts';
import { keyNames, neededColumns, storedName } from './layout.ts';
import { quotedName } from './quoting.ts';
import type { ClickHouseSinkSettings } from './settings.ts';
import { columnDefinition, findColumn, replacingEngine, type Table } from './table.ts';

/** What `createTable` and `evolve` do to a table. */

export function createStatement(
  { mode, namespace }: SinkTarget,
  batch: CheckedBatch,
  settings: ClickHouseSinkSettings,
): string {
  const version = storedName(ID_FIELD, settings);
  const isUpsert = mode === 'upsert';
  const keys = isUpsert ? keyNames(batch.shape, settings) : [];
  const required = [storedName(ACTIVE_FIELD, settings), ...(isUpsert ? [version, ...keys] : [])];
  const define = (column: Column): string => columnDefinition(column, !required.includes(column.name));
  const engine = isUpsert ? replacingEngine(keys, version) : 'engine = MergeTree order by tuple()';
  const definitions = neededColumns(columnsToCreate(batch, namespace.table), settings).map(define).join(', ');
  return `create table if not exists ${quotedName(namespace.table)} (${definitions}) ${engine}`;
}

/** Leaves out the columns that `evolve` has yet to add, for the calls that only read. */
export function withoutAdditions(
  table: Table,
  shape: Shape,
  changes: readonly Change[],
  settings: ClickHouseSinkSettings,
): Pick<CheckedBatch, 'shape' | 'changes'> {
  const stays = shape.columns.map(
    ({ name }, index) =>
      !settings.evolve ||
      shape.keys.includes(index) ||
      [ID_FIELD, OPERATION_FIELD].includes(name) ||
      findColumn(table, storedName(name, settings)),
  );
  const columns = shape.columns.filter((_, index) => stays[index]);
  return {
    shape: {
      ...shape,
      columns,
      keys: shape.keys.map((index) => columns.indexOf(at(shape.columns, index))),
    },
    changes: changes.map((change) => ({
      ...change,
      values: change.values.filter((_, index) => stays[index]),
    })),
  };
}
