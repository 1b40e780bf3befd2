import { at, groupBy } from '../../core/collections.ts';
import type { Column } from '../../core/values/types.ts';
import type { UmsType } from '../../formats/cells.ts';
import { umsType } from '../../formats/ums/encode.ts';
import type { Alteration } from '../sql/dialect.ts';
import type { NewTable, Table, TableColumn, TableName } from '../sql/table.ts';
import { type Client, textBinds } from './client.ts';
import { NAME_TAKEN, serverError } from './errors.ts';
import { foldName, quoteName } from './names.ts';
import { describeType, MAX_DIGITS } from './types.ts';

const COLUMN_TYPES: Readonly<Record<UmsType, string>> = {
  string: 'varchar2(4000 char)',
  int: 'number(10)',
  long: 'number(19)',
  float: 'binary_float',
  double: 'binary_double',
  decimal: 'number',
  boolean: 'number(1)',
  binary: 'blob',
  date: 'date',
  datetime: 'timestamp(6)',
  jsonobject: 'clob',
  jsonarray: 'clob',
};

/** An index entry has about 6,400 bytes and a character up to four. Some room is left for keys of other types. */
const KEY_CHARACTERS = 1500;

type Size = string | null;
type ColumnRow = [
  name: string,
  type: string,
  bytes: Size,
  characters: Size,
  unit: string | null,
  precision: Size,
  scale: Size,
  nullable: string,
  defaultLength: Size,
  collation: string | null,
];

/** An identity or a virtual column has a default too. */
const COLUMNS = `select column_name, data_type, data_length, char_length, char_used, data_precision, data_scale,
  nullable, default_length, "COLLATION" from all_tab_columns where owner = :owner and table_name = :name order by column_id`;
const UNIQUE_KEYS = `select i.index_name, c.column_name from all_indexes i
  join all_ind_columns c on c.index_owner = i.owner and c.index_name = i.index_name and c.table_name = i.table_name
  where i.table_owner = :owner and i.table_name = :name and i.uniqueness = 'UNIQUE' and i.status <> 'UNUSABLE'`;

/** Read for every batch, so that an `alter table` takes effect at once. */
export async function readTable(client: Client, { table }: TableName): Promise<Table | undefined> {
  const name = await findTable(client, table);
  if (!name) return undefined;
  const binds = textBinds({ owner: client.schema, name });
  const columns = await client.rows<ColumnRow>(COLUMNS, binds);
  const indexes = groupBy(await client.rows<[string, string]>(UNIQUE_KEYS, binds), ([index]) => index);
  const uniqueKeys = [...indexes.values()].map((parts) => parts.map(([, column]) => column));
  return { sqlName: quoteName(name), sqlSchema: '', storage: '', columns: columns.map(columnOf), uniqueKeys };
}

/** The name in capitals comes first, and any other spelling after it. */
export async function findTable(client: Client, table: string): Promise<string | undefined> {
  for (const condition of ['table_name = :name', 'upper(table_name) = upper(:name)']) {
    const rows = await client.rows<[string]>(
      `select table_name from all_tables where owner = :owner and ${condition} order by 1`,
      textBinds({ owner: client.schema, name: foldName(table) }),
    );
    if (rows.length > 0) return at(rows, 0)[0];
  }
  return undefined;
}

function columnOf(row: ColumnRow): TableColumn {
  const [name, , , , , , , nullable, defaultLength, collation] = row;
  // The session's own comparison is binary.
  const mergesTexts = collation !== null && !/^(BINARY|USING_NLS_(COMP|SORT|SORT_CS))$/.test(collation);
  const [notNull, isFilled] = [nullable === 'N', Number(defaultLength) > 0];
  return {
    name,
    ...describeType(declaredType(row)),
    notNull,
    isFilled,
    mergesTexts,
    required: notNull && !isFilled,
  };
}

function declaredType([, dataType, bytes, characters, unit, precision, scale]: ColumnRow): string {
  const type = dataType.toLowerCase();
  if (type === 'number') return scale === null ? type : `number(${precision ?? MAX_DIGITS},${scale})`;
  if (type === 'float') return `float(${precision})`;
  if (type === 'raw') return `raw(${bytes})`;
  if (type === 'nchar' || type === 'nvarchar2') return `${type}(${characters})`;
  return type === 'char' || type === 'varchar2'
    ? `${type}(${characters} ${unit === 'C' ? 'char' : 'byte'})`
    : type;
}

export function newColumn({ name, type }: Column): TableColumn {
  const described = describeType(COLUMN_TYPES[umsType(type)]);
  return { name: foldName(name), ...described, notNull: false, isFilled: false, required: false };
}

export function foreseeTable({ name, columns, keys: givenKeys }: NewTable): Table {
  const [all, keys] = [columns.map(newColumn), givenKeys.map(foldName)];
  const longKeys = all.filter((column) => keys.includes(column.name) && /text|bytea/.test(column.baseType));
  const length = Math.floor(KEY_CHARACTERS / longKeys.length);
  const foresee = (column: TableColumn): TableColumn => {
    if (!keys.includes(column.name)) return column;
    const bounded =
      longKeys.includes(column) &&
      describeType(column.baseType === 'bytea' ? `raw(${length})` : `varchar2(${length} char)`);
    return { ...column, ...bounded, notNull: true, required: true };
  };
  const sqlName = quoteName(foldName(name.table));
  return { sqlName, sqlSchema: '', storage: '', columns: all.map(foresee), uniqueKeys: [keys] };
}

export function createStatement(table: NewTable): string {
  const { sqlName, columns, uniqueKeys } = foreseeTable(table);
  const parts = columns.map(definitionOf);
  if (table.keys.length > 0) parts.push(`primary key (${at(uniqueKeys, 0).map(quoteName).join(', ')})`);
  return `create table ${sqlName} (${parts.join(', ')})`;
}

/** Another writer may have created the table first. */
export async function createIfAbsent(client: Client, statement: string): Promise<void> {
  try {
    await client.run(statement);
  } catch (error) {
    if (serverError(error)?.number !== NAME_TAKEN) throw error;
  }
}

export async function alterTable(
  client: Client,
  { sqlName }: Table,
  { added, widened }: Alteration,
): Promise<void> {
  if (added.length > 0)
    await client.run(`alter table ${sqlName} add (${added.map(definitionOf).join(', ')})`);
  for (const column of widened) await client.run(`alter table ${sqlName} modify (${definitionOf(column)})`);
}

function definitionOf({ name, declaredType }: TableColumn): string {
  return `${quoteName(name)} ${declaredType}`;
}
