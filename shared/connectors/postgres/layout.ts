import { at } from '../../collections.ts';
import { ACTIVE_FIELD, ID_FIELD, OPERATION_FIELD, SYSTEM_FIELDS } from '../../model/row.ts';
import { type Column, columnIndex } from '../../values/types.ts';
import { Misfit } from '../misfit.ts';
import type { Change, Shape } from '../sink.ts';
import { type CellOptions, cellWriter, keyWriter } from './cells.ts';
import { columnDefinition, quoteName, type Table, type TableColumn } from './table.ts';

/** One column of the table, and how a change fills it. */
export interface Field {
  readonly column: TableColumn;
  readonly isKey: boolean;
  readonly isVersion: boolean;
  /** @throws RowError if the value does not fit. */
  text(change: Change): string | null;
}

const ACTIVE_COLUMN: Column = { name: ACTIVE_FIELD, type: { kind: 'int' } };

/** The columns that a table needs for these rows: `ums_active_` stands in for `ums_op_`. */
export function storedColumns(columns: readonly Column[]): Column[] {
  return [...columns.filter(({ name }) => name !== OPERATION_FIELD), ACTIVE_COLUMN];
}

/**
 * Matches a Flow's columns with a table's. A mismatch is the table's fault and not the rows'.
 * @throws Misfit that says how to change the table.
 */
export function layOut(shape: Shape, table: Table, isUpsert: boolean, options: CellOptions): Field[] {
  // A column that has held nothing but nulls has no type yet, so the table need not have it.
  const wanted = wantedColumns(shape, table, isUpsert).filter(
    ({ name, type }) => type.kind !== 'null' || findColumn(table, name),
  );
  const missing = wanted.filter(({ name }) => !findColumn(table, name));
  if (missing.length > 0) throw missingColumns(table, missing);

  const fields = wanted.map((source): Field => {
    const column = findColumn(table, source.name) as TableColumn;
    const index = shape.columns.indexOf(source);
    const isKey = isUpsert && shape.keys.includes(index);
    const write = (isKey ? keyWriter : cellWriter)(source.type, column, options);
    const cell = ({ values }: Change): string | null => {
      const value = values[index] ?? null;
      return value === null ? null : write(value);
    };
    return {
      column,
      isKey,
      isVersion: source.name === ID_FIELD,
      text: source === ACTIVE_COLUMN ? ({ operation }) => (operation === 'd' ? '0' : '1') : cell,
    };
  });
  if (!shape.keyOnly && shape.others !== 'kept') requireAllFilled(table, fields);
  if (isUpsert) requireGuard(table, fields);
  return isUpsert && shape.others === 'null' ? [...fields, ...clearedFields(table, fields)] : fields;
}

/** A column that Postgres fills itself is not the source's, so it is left alone. */
function clearedFields({ columns }: Table, fields: readonly Field[]): Field[] {
  return columns
    .filter(
      (column) => !column.notNull && !column.isFilled && !fields.some((field) => field.column === column),
    )
    .map((column) => ({ column, isKey: false, isVersion: false, text: () => null }));
}

function wantedColumns(shape: Shape, table: Table, isUpsert: boolean): Column[] {
  const stored = storedColumns(shape.columns);
  const operation = shape.columns.find(({ name }) => name === OPERATION_FIELD);
  const keepsOperation = operation !== undefined && findColumn(table, OPERATION_FIELD) !== undefined;
  // A log may tell its deletes by ums_op_ itself, and rows without operations have none to tell.
  const mayLackActive = !isUpsert && (keepsOperation || !operation) && !findColumn(table, ACTIVE_FIELD);
  return [...(mayLackActive ? stored.slice(0, -1) : stored), ...(keepsOperation ? [operation] : [])];
}

function findColumn({ columns }: Table, name: string): TableColumn | undefined {
  return columns.find((column) => column.name === name) ?? columns[columnIndex(columns, name)];
}

function missingColumns(table: Table, missing: readonly Column[]): Misfit {
  const names = missing.map(({ name }) => `"${name}"`).join(', ');
  const statement = `alter table ${table.sqlName} ${missing.map((column) => `add ${columnDefinition(column)}`).join(', ')}`;
  const isOptional = missing.every(({ name }) => name !== ACTIVE_FIELD && !SYSTEM_FIELDS.includes(name));
  const alternative = isOptional ? ' Or choose the columns to write with resultFields.' : '';
  return new Misfit(
    'MISSING_COLUMN',
    `Table ${table.sqlName} lacks ${names}. Run: ${statement};${alternative}`,
  );
}

/** The NOT NULL columns without a default that these fields leave out. */
export function unfilledColumns(table: Table, fields: readonly Field[]): TableColumn[] {
  return table.columns.filter(
    (column) => column.required && !fields.some((field) => field.column === column),
  );
}

function requireAllFilled(table: Table, fields: readonly Field[]): void {
  const [unfilled] = unfilledColumns(table, fields);
  if (!unfilled) return;
  const problem = `Column "${unfilled.name}" of ${table.sqlName} is NOT NULL, but the Flow does not produce it.`;
  throw new Misfit('UNFILLED_COLUMN', `${problem} Select it, or give the column a default.`);
}

function requireGuard(table: Table, fields: readonly Field[]): void {
  const version = at(
    fields,
    fields.findIndex(({ isVersion }) => isVersion),
  ).column;
  // As text, 9 would beat 10; as a double, neighbouring ids above 2^53 would tie.
  if (!['int2', 'int4', 'int8', 'numeric'].includes(version.baseType)) {
    const problem = `Column "${version.name}" of ${table.sqlName} is ${version.declaredType}`;
    throw new Misfit('BAD_VERSION_COLUMN', `${problem}, which cannot order versions. Make it bigint.`);
  }
  const keys = fields.filter(({ isKey }) => isKey).map(({ column }) => column.name);
  const isIndexed = table.uniqueKeys.some(
    (unique) => unique.length === keys.length && keys.every((key) => unique.includes(key)),
  );
  if (isIndexed) return;
  const statement = `create unique index on ${table.sqlName} (${keys.map(quoteName).join(', ')})`;
  throw new Misfit(
    'NO_UNIQUE_INDEX',
    `An upsert needs a unique index on exactly its keys. Run: ${statement};`,
  );
}
