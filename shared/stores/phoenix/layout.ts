import type { Change, Shape } from '../../core/changes/change.ts';
import { clearsOthers } from '../../core/changes/partial-rows.ts';
import { Misfit } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD, OPERATION_FIELD, SYSTEM_FIELDS, TIME_FIELD } from '../../core/row.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import type { Column, Value } from '../../core/values/types.ts';
import { encodeEach, type Failures } from '../row-errors.ts';
import { fitted, storedNull } from './cells.ts';
import type { PhoenixSettings } from './settings.ts';
import { addStatement, findColumn, newColumn, type Table, type TableColumn } from './table.ts';
import { kindOf } from './types.ts';

/** One column of the table, and how a change fills it. */
interface Field {
  readonly column: TableColumn;
  /** @throws RowError if the value does not fit. */
  value(change: Change): Value;
}

export interface Layout {
  readonly table: Table;
  readonly fields: readonly Field[];
  readonly version: TableColumn;
  readonly active: TableColumn;
}

/** A change's values, in the order of the fields. */
export interface FittedRow {
  readonly change: Change;
  readonly values: readonly Value[];
}

const ACTIVE_COLUMN: Column = { name: ACTIVE_FIELD, type: { kind: 'int' } };
const ID_COLUMN: Column = { name: ID_FIELD, type: { kind: 'long' } };

/** The columns that a table needs. One that has held nothing but nulls has no type yet. */
export function neededColumns(columns: readonly Column[]): Column[] {
  const own = columns.filter(
    ({ name, type }) => type.kind !== 'null' && ![OPERATION_FIELD, ID_FIELD].includes(name),
  );
  return [...own, ID_COLUMN, ACTIVE_COLUMN];
}

export function missingColumns(
  table: Table,
  columns: readonly Column[],
  settings: PhoenixSettings,
): TableColumn[] {
  return neededColumns(columns)
    .filter(({ name }) => !findColumn(table, name))
    .map((column) => newColumn(column, false, settings));
}

/** @throws Misfit that says how to change the table. */
export function layOut(shape: Shape, table: Table, settings: PhoenixSettings, time: TimeSettings): Layout {
  requireKeys(shape, table);
  const [missing] = missingColumns(table, shape.columns, settings);
  if (missing) {
    const fix = `Set evolve, or run: ${addStatement(table, missing)}`;
    throw new Misfit('MISSING_COLUMN', `Table ${table.sqlName} lacks "${missing.name}". ${fix}`);
  }
  const [version, active] = [ID_FIELD, ACTIVE_FIELD].map((name) => findColumn(table, name)) as [
    TableColumn,
    TableColumn,
  ];
  if (version.isKey || !['long', 'decimal'].includes(kindOf(version) ?? '')) {
    const problem = `Column "${version.name}" of ${table.sqlName} cannot order versions.`;
    throw new Misfit('BAD_VERSION_COLUMN', `${problem} It has to be a BIGINT outside the primary key.`);
  }
  const fieldFor = ({ name, type }: Column, column: TableColumn, read: (change: Change) => Value): Field => {
    if (!kindOf(column))
      throw new Misfit(
        'WRONG_TYPE',
        `Column "${column.name}" is ${column.typeName}, which cannot be written. Leave it out with resultFields.`,
      );
    const { isKey } = column;
    // ums_ts_ decides nothing, and nearly always has microseconds.
    const mayRound = !isKey && name !== ID_FIELD && (settings.onRounding === 'round' || name === TIME_FIELD);
    const fit = { type, column, time, isKey, mayRound, mayBeEmpty: !isKey && settings.onEmpty === 'setNull' };
    return { column, value: (change) => fitted(read(change), fit) };
  };
  const fields = [
    ...shape.columns.flatMap((source, index) => {
      const column = findColumn(table, source.name);
      if (!column || column === version) return [];
      if (shape.keyOnly && !column.isKey && !SYSTEM_FIELDS.includes(source.name)) return [];
      return fieldFor(source, column, ({ values }) => values[index] ?? null);
    }),
    fieldFor(ID_COLUMN, version, (change) => change.version),
    fieldFor(ACTIVE_COLUMN, active, ({ operation }) => Number(operation !== 'd')),
  ];
  if (new Set(fields.map(({ column }) => column)).size < fields.length)
    throw new Misfit('BAD_NAME', `Two fields would fill one column of ${table.sqlName}. Rename one.`);
  const cleared = clearsOthers(shape) ? clearedFields(table, fields) : [];
  return { table, fields: [...fields, ...cleared], version, active };
}

function requireKeys({ keys, columns }: Shape, table: Table): void {
  const primary = table.columns.filter(({ isKey }) => isKey);
  const isPrimary = (key: number): boolean => findColumn(table, columns[key]?.name ?? '')?.isKey ?? false;
  if (primary.length === keys.length && keys.every(isPrimary)) return;
  const names = primary.map(({ name }) => name).join(', ');
  throw new Misfit('WRONG_KEYS', `The sink's keys have to be the primary key of ${table.sqlName}: ${names}.`);
}

function clearedFields({ columns }: Table, fields: readonly Field[]): Field[] {
  return columns
    .filter((column) => kindOf(column) && !fields.some((field) => field.column === column))
    .map((column) => ({ column, value: () => storedNull(column) }));
}

export function fitRows(
  { fields }: Layout,
  changes: readonly Change[],
): { rows: FittedRow[]; failed: Failures } {
  const fit = (change: Change): FittedRow => ({ change, values: fields.map((field) => field.value(change)) });
  const { encoded, failed } = encodeEach(changes, fit);
  return { rows: encoded, failed };
}
