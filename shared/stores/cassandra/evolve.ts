import type { Shape } from '../../core/changes/change.ts';
import { keyColumnsOf } from '../../core/changes/key-shape.ts';
import { Misfit } from '../../core/errors.ts';
import { OPERATION_FIELD } from '../../core/row.ts';
import { asFinite, type Column } from '../../core/values/types.ts';
import type { TableUse } from '../keyed/sink.ts';
import { columnsToCreate } from '../new-table.ts';
import type { SinkTarget } from '../sink.ts';
import { ACTIVE_COLUMN, canAppendWithoutActive } from '../sql/layout.ts';
import type { CassandraConnection } from './connection.ts';
import { ROW_ID_COLUMN, requireKeys } from './layout.ts';
import { sinkSettings } from './settings.ts';
import { addition, createStatement, describeTable, findColumn, newColumn, type Table } from './table.ts';

/** What `createTable` and `evolve` do to a table. Only a write changes it, and other uses foresee the result. */

export interface ReadyTable {
  /** As a write finds it. */
  readonly table: Table;
  /** As it is now. */
  readonly stored: Table | undefined;
}

/** @throws Misfit if the table or a column is missing, and the settings do not allow making it. */
export async function readyTable(
  connection: CassandraConnection,
  target: SinkTarget,
  shape: Shape,
  use: TableUse,
): Promise<ReadyTable> {
  const describe = (): ReturnType<typeof describeTable> =>
    describeTable(connection, target.namespace.database, target.namespace.table);

  const { cqlName, table: stored } = await describe();
  if (stored && target.mode === 'upsert') requireKeys(stored, shape);
  const plan = stored ? widening(stored, shape.columns, target) : creation(cqlName, shape, use, target);
  if (!plan.statement || !use.written) return { table: plan.table, stored };
  const failure = await connection.execute({ query: plan.statement, params: [] }, { prepare: false }).then(
    () => undefined,
    (error: unknown) => error,
  );
  // Another writer may have got there first, with all of these columns or some.
  const { table: changed } = await describe();
  if (changed && changed.columns.length !== stored?.columns.length)
    return readyTable(connection, target, shape, use);
  throw failure ?? new Misfit('MISSING_TABLE', `The nodes do not yet agree on the columns of ${cqlName}.`);
}

interface Plan {
  readonly table: Table;
  readonly statement?: string;
}

function creation(
  cqlName: string,
  shape: Shape,
  use: TableUse,
  { mode, settings, namespace }: SinkTarget,
): Plan {
  const { createTable, onRounding } = sinkSettings.parse(settings);
  const batch = use.written ?? use.checked;
  const missing = (fix: string): Misfit =>
    new Misfit('MISSING_TABLE', `There is no table ${cqlName}. ${fix}`);
  if (!createTable && batch?.allColumns.length === 0) throw missing('Create it, or set createTable.');
  const columns = batch ? columnsToCreate(batch, namespace.table) : shape.columns;
  const keys = mode === 'upsert' ? keyColumnsOf(shape) : [ROW_ID_COLUMN];
  const others = neededColumns(columns).filter(({ name }) => !keys.some((key) => key.name === name));
  const table = {
    cqlName,
    columns: [
      ...keys.map((key) => newColumn(asFinite(key), 'partition_key', false)),
      ...others.map((column) => newColumn(column, 'regular', onRounding === 'round')),
    ],
  };
  const statement = createStatement(table);
  if (createTable) return { table, statement };
  throw missing(`Set createTable, or run: ${statement};`);
}

function widening(stored: Table, columns: readonly Column[], { mode, settings }: SinkTarget): Plan {
  const { evolve, onRounding } = sinkSettings.parse(settings);
  const isInTable = ({ name }: Column): boolean => findColumn(stored, name) !== undefined;
  const mayLackActive = mode === 'append' && canAppendWithoutActive(columns, isInTable);
  const added = neededColumns(columns)
    .filter((column) => !isInTable(column) && !(column === ACTIVE_COLUMN && mayLackActive))
    .map((column) => newColumn(column, 'regular', onRounding === 'round'));
  if (added.length === 0) return { table: stored };
  const statement = addition(stored, added);
  if (evolve) return { table: { ...stored, columns: [...stored.columns, ...added] }, statement };
  const names = added.map(({ name }) => `"${name}"`).join(', ');
  throw new Misfit(
    'MISSING_COLUMN',
    `Table ${stored.cqlName} lacks ${names}. Set evolve, or run: ${statement};`,
  );
}

/** A column that has held nothing but nulls has no type yet, so the table need not have it. */
function neededColumns(columns: readonly Column[]): Column[] {
  const typed = columns.filter(({ name, type }) => name !== OPERATION_FIELD && type.kind !== 'null');
  return [...typed.map(asFinite), ACTIVE_COLUMN];
}
