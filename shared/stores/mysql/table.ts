import { escape as quoteText } from 'mysql2';
import { groupBy } from '../../core/collections.ts';
import { Misfit } from '../../core/errors.ts';
import type { Column } from '../../core/values/types.ts';
import type { UmsType } from '../../formats/cells.ts';
import { umsType } from '../../formats/ums/encode.ts';
import type { Alteration } from '../sql/dialect.ts';
import type { NewTable, Table, TableColumn, TableName } from '../sql/table.ts';
import type { Client } from './client.ts';
import { describeType } from './types.ts';

/** JSON is kept as text, because MySQL's own type rounds its numbers to doubles. */
const COLUMN_TYPES: Readonly<Record<UmsType, string>> = {
  string: 'longtext',
  int: 'int',
  long: 'bigint',
  float: 'float',
  double: 'double',
  decimal: 'decimal(65,30)',
  boolean: 'tinyint(1)',
  binary: 'longblob',
  date: 'date',
  datetime: 'datetime(6)',
  jsonobject: 'longtext',
  jsonarray: 'longtext',
};

const NATIVE_TYPES = new Map<Column['sentAs'], string>([
  ['jsonb', 'json'],
  ['time', 'time(6)'],
  ['uuid', 'char(36)'],
  ['point', 'point'],
]);

/** An index has 3,072 bytes and a character up to four. Some room is left for keys of other types. */
const KEY_CHARACTERS = 720;

export const GENERATION_COMMENT = 'Keep this comment. wormhole_positions knows the table as generation ';

type ColumnRow = [
  name: string,
  type: string,
  collation: string | null,
  nullable: string,
  key: string,
  usual: string | null,
  extra: string,
  privileges: string,
  comment: string,
];
type IndexRow = [
  table: string,
  nonUnique: unknown,
  index: string,
  position: unknown,
  column: string | null,
  order: unknown,
  cardinality: unknown,
  prefix: unknown,
];

export function quoteName(name: string): string {
  if (name.length <= 64 && !/[\0\ud800-\udfff]| $/.test(name)) return `\`${name.replaceAll('`', '``')}\``;
  const rule = 'MySQL names have at most 64 characters, no NUL or emoji, and no space at the end';
  throw new Misfit('BAD_NAME', `${rule}, so ${JSON.stringify(name)} needs another name in the Flow.`);
}

/** Read for every batch, so that an `alter table` takes effect at once. Names match ignoring case. */
export async function readTable(client: Client, { table }: TableName): Promise<Table | undefined> {
  const found = await findTable(client, table);
  if (!found) return undefined;
  const sqlName = quoteName(found.name);
  if (found.engine !== 'InnoDB') {
    throw new Misfit(
      'NO_TRANSACTIONS',
      `${sqlName} is not an InnoDB table, and a sink needs transactions. Run: alter table ${sqlName} engine = InnoDB;`,
    );
  }
  return describeTable(client, found.name);
}

export async function describeTable(client: Client, name: string): Promise<Table> {
  const sqlName = quoteName(name);
  // From here to the commit, nobody can alter the table.
  await client.run(`select 1 from ${sqlName} limit 0`);
  const columns = await client.rows<ColumnRow>(`show full columns from ${sqlName}`);
  const parts = await client.rows<IndexRow>(`show index from ${sqlName}`);
  const unique = groupBy(
    parts.filter(([, nonUnique]) => Number(nonUnique) === 0),
    ([, , index]) => index,
  );
  const uniqueKeys = [...unique.values()]
    .filter((index) => index.every((part) => part[4] !== null && part[7] === null))
    .map((index) => index.map((part) => part[4] as string));
  const marked = columns.map((column) => column[8]).find((comment) => comment.startsWith(GENERATION_COMMENT));
  const storage = marked?.slice(GENERATION_COMMENT.length) ?? '';
  return { sqlName, sqlSchema: '', storage, columns: columns.map(columnOf), uniqueKeys };
}

export async function findTable(
  client: Client,
  table: string,
): Promise<{ name: string; engine: string | null } | undefined> {
  // The first condition opens one table; the second has to list them all.
  for (const condition of [
    `table_name = ${quoteText(table)}`,
    `lower(table_name) = lower(${quoteText(table)})`,
  ]) {
    const rows = await client.rows<[string, string | null]>(
      `select table_name, engine from information_schema.tables where table_schema = database() and ${condition} order by 1`,
    );
    const row =
      rows.find(([name]) => name === table) ??
      rows.find(([name]) => name.toLowerCase() === table.toLowerCase());
    if (row) return { name: row[0], engine: row[1] };
  }
  return undefined;
}

function columnOf([name, type, , nullable, , usual, extra]: ColumnRow): TableColumn {
  const notNull = nullable === 'NO';
  const isFilled = usual !== null || /auto_increment|generated/i.test(extra);
  return { name, ...describeType(String(type)), notNull, isFilled, required: notNull && !isFilled };
}

export function newColumn({ name, type, sentAs }: Column): TableColumn {
  return {
    name,
    ...describeType(nativeType(sentAs) ?? COLUMN_TYPES[umsType(type)]),
    notNull: false,
    isFilled: false,
    required: false,
  };
}

function nativeType(sentAs: Column['sentAs']): string | undefined {
  if (/^bit\(([1-9]|[1-5]\d|6[0-4])\)$/.test(sentAs ?? '')) return sentAs;
  return NATIVE_TYPES.get(sentAs);
}

export function foreseeTable({ name, columns, keys }: NewTable): Table {
  const all = columns.map(newColumn);
  const longKeys = all.filter((column) => keys.includes(column.name) && column.castType.startsWith('long'));
  const length = Math.floor(KEY_CHARACTERS / longKeys.length);
  const foresee = (column: TableColumn): TableColumn => {
    if (!keys.includes(column.name)) return column;
    const bounded =
      longKeys.includes(column) &&
      describeType(`${column.baseType === 'bytea' ? 'varbinary' : 'varchar'}(${length})`);
    return { ...column, ...bounded, notNull: true, required: true };
  };
  return {
    sqlName: quoteName(name.table),
    sqlSchema: '',
    storage: '',
    columns: all.map(foresee),
    uniqueKeys: [keys],
  };
}

/** The collation tells apart case, accents and trailing spaces, which utf8mb4_bin does not all do. */
export function createStatement(table: NewTable, isMariadb: boolean, generation = ''): string {
  const { sqlName, columns } = foreseeTable(table);
  const parts = columns.map(({ name, declaredType }) => `${quoteName(name)} ${declaredType}`);
  if (generation) parts.push(`${parts.pop()} comment ${quoteText(GENERATION_COMMENT + generation)}`);
  if (table.keys.length > 0) parts.push(`primary key (${table.keys.map(quoteName).join(', ')})`);
  const collation = isMariadb ? 'utf8mb4_nopad_bin' : 'utf8mb4_0900_bin';
  return `create table if not exists ${sqlName} (${parts.join(', ')}) engine = InnoDB character set utf8mb4 collate ${collation}`;
}

export async function alterTable(
  client: Client,
  { sqlName }: Table,
  { added, widened }: Alteration,
): Promise<void> {
  const lines = String((await client.rows(`show create table ${sqlName}`))[0]?.[1]).split('\n');
  const additions = added.map(
    ({ name, declaredType }) =>
      `add ${quoteName(name)} ${declaredType}${declaredType === 'longtext' ? ' character set utf8mb4' : ''}`,
  );
  // "modify" drops whatever it does not repeat, such as NOT NULL, a default or a collation.
  const changes = widened.map(({ name, declaredType }) => {
    const start = `  ${quoteName(name)} `;
    const definition = lines
      .find((line) => line.startsWith(start))
      ?.slice(start.length)
      .replace(/,$/, '');
    if (!definition) throw new Misfit('CANNOT_WIDEN', `Make column "${name}" of ${sqlName} ${declaredType}.`);
    return `modify ${start}${definition.replace(/^\w+(\([\d,]+\))?( unsigned)?/, declaredType)}`;
  });
  await client.run(`alter table ${sqlName} ${[...additions, ...changes].join(', ')}`);
}
