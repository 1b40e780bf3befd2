import { at } from '../../core/collections.ts';
import { Misfit } from '../../core/errors.ts';
import type { Namespace } from '../../core/namespace.ts';
import { type Column, columnIndex, type Value } from '../../core/values/types.ts';
import { MAX_DIGITS } from './cells.ts';
import type { Row, Session } from './session.ts';
import type { PhoenixSettings } from './settings.ts';
import { isPadded, type PhoenixColumn, readValue, typeNameFor, writeValue } from './types.ts';

export interface TableColumn extends PhoenixColumn {
  readonly isKey: boolean;
}

export interface Table {
  /** Quoted and qualified. */
  readonly sqlName: string;
  readonly columns: readonly TableColumn[];
}

/** Phoenix has no way to escape a quote in a name. @throws Misfit */
export function quoted(name: string): string {
  if (!name.includes('"')) return `"${name}"`;
  throw new Misfit('BAD_NAME', `Phoenix cannot have the name ${name}. Rename it in a SQL step.`);
}

function nameParts({ database, table }: Namespace): [string, string] {
  const schema = database.toUpperCase();
  return [schema === 'DEFAULT' ? '' : schema, table.toUpperCase()];
}

export function sqlNameOf(namespace: Namespace): string {
  return nameParts(namespace).filter(Boolean).map(quoted).join('.');
}

export async function readTable(session: Session, namespace: Namespace): Promise<Table | undefined> {
  const [schema, table] = nameParts(namespace);
  const result = await session.columnsLike(schema, table);
  const cell = (row: Row, label: string): Value => {
    const index = columnIndex(result.columns, label);
    return readValue(row[index] ?? null, at(result.columns, index));
  };
  const bound = (row: Row, label: string): number | undefined => Number(cell(row, label)) || undefined;
  const columns = result.rows
    .filter((row) => (cell(row, 'TABLE_SCHEM') ?? '') === schema && cell(row, 'TABLE_NAME') === table)
    .map((row) => ({
      name: String(cell(row, 'COLUMN_NAME')),
      typeName: String(cell(row, 'TYPE_NAME')),
      size: bound(row, 'COLUMN_SIZE'),
      scale: bound(row, 'DECIMAL_DIGITS'),
      isKey: cell(row, 'COLUMN_FAMILY') === null,
    }));
  if (columns.length === 0) return undefined;
  const mayPad = (column: TableColumn): boolean => isPadded(column) && !column.isKey;
  const stores = columns.some(mayPad) ? await readNullStorage(session, schema, table) : () => false;
  return {
    sqlName: sqlNameOf(namespace),
    columns: columns.map((column) => ({ ...column, padsNull: mayPad(column) && stores(column.name) })),
  };
}

/** Whether Phoenix writes a column's null as a value, and does not remove the cell. Only its catalog says so. */
async function readNullStorage(
  session: Session,
  schema: string,
  table: string,
): Promise<(column: string) => boolean> {
  const text = { name: 'COLUMN_NAME', typeName: 'VARCHAR' };
  const statement = await session.prepare(
    `SELECT COLUMN_NAME FROM SYSTEM.CATALOG WHERE TENANT_ID IS NULL AND TABLE_SCHEM ${schema ? '= ?' : 'IS NULL'} AND TABLE_NAME = ? AND (STORE_NULLS = TRUE OR COLUMN_DEF IS NOT NULL)`,
  );
  const parameters = [schema, table].filter(Boolean).map((name) => writeValue(name, text));
  // The table's own row has no column name.
  const names = (await session.query(statement, parameters)).map(([name = null]) => readValue(name, text));
  return (column) => names.includes(null) || names.includes(column);
}

/** A name in its own case, if the table has it so, and otherwise in any case. */
export function findColumn({ columns }: Table, name: string): TableColumn | undefined {
  return columns.find((column) => column.name === name) ?? columns[columnIndex(columns, name)];
}

/** In upper case, so that queries need not quote it. */
export function newColumn(
  { name, type }: Column,
  isKey: boolean,
  { datetimes }: PhoenixSettings,
): TableColumn {
  const typeName = type.kind === 'datetime' && datetimes === 'text' ? 'VARCHAR' : typeNameFor(type);
  const bounds = type.kind === 'decimal' ? type.bounds : undefined;
  const limits = bounds && bounds.precision <= MAX_DIGITS && { size: bounds.precision, scale: bounds.scale };
  // Phoenix folds only ASCII reliably: "ß" in upper case would no longer match its field.
  return { name: name.replace(/[a-z]+/g, (letters) => letters.toUpperCase()), typeName, isKey, ...limits };
}

function definition({ name, typeName, size, scale, isKey }: TableColumn): string {
  return `${quoted(name)} ${typeName}${size ? `(${size}, ${scale})` : ''}${isKey ? ' NOT NULL' : ''}`;
}

export function createStatement({ sqlName, columns }: Table): string {
  const keys = columns.filter(({ isKey }) => isKey).map(({ name }) => quoted(name));
  return `CREATE TABLE IF NOT EXISTS ${sqlName} (${columns.map(definition).join(', ')} CONSTRAINT PK PRIMARY KEY (${keys.join(', ')}))`;
}

export function addStatement({ sqlName }: Table, column: TableColumn): string {
  return `ALTER TABLE ${sqlName} ADD IF NOT EXISTS ${definition(column)}`;
}
