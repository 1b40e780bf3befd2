import { Misfit } from '../../core/errors.ts';
import { type Column, columnIndex } from '../../core/values/types.ts';
import { digestOf } from '../row-ids.ts';
import { type CqlType, cqlType } from './codecs.ts';
import type { CassandraConnection } from './connection.ts';

export interface TableColumn {
  readonly name: string;
  readonly typeName: string;
  readonly role: 'partition_key' | 'clustering' | 'static' | 'regular';
}

export interface Table {
  /** Quoted and qualified, ready for a statement. */
  readonly cqlName: string;
  /** Absent if the table is yet to be created. */
  readonly catalogued?: readonly [keyspace: string, table: string];
  readonly columns: readonly TableColumn[];
}

export function quoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Undefined if the table is not there. @throws Misfit if its keyspace is not. */
export async function describeTable(
  connection: CassandraConnection,
  keyspace: string,
  name: string,
): Promise<{ readonly cqlName: string; readonly table: Table | undefined }> {
  for (const [own, table] of spellings(keyspace).flatMap((one) =>
    spellings(name).map((other) => [one, other] as const),
  )) {
    const { rows } = await connection.execute({
      query:
        'select column_name, type, kind from system_schema.columns where keyspace_name = ? and table_name = ?',
      params: [own, table],
    });
    const cqlName = `${quoted(own)}.${quoted(table)}`;
    const columns = rows.map((row) => ({ name: row.column_name, typeName: row.type, role: row.kind }));
    if (columns.length > 0) return { cqlName, table: { cqlName, catalogued: [own, table], columns } };
  }
  return { cqlName: `${quoted(await findKeyspace(connection, keyspace))}.${quoted(name)}`, table: undefined };
}

/** @throws Misfit */
export async function findKeyspace(connection: CassandraConnection, name: string): Promise<string> {
  const query = 'select keyspace_name from system_schema.keyspaces where keyspace_name = ?';
  for (const own of spellings(name))
    if ((await connection.execute({ query, params: [own] })).rowLength > 0) return own;
  throw new Misfit(
    'MISSING_KEYSPACE',
    `There is no keyspace "${name}". Create it, with the replication that you need.`,
  );
}

/** Each cell expires by itself, so one that an update leaves unchanged would vanish from a live row. @throws Misfit */
export async function requireNoExpiry(
  connection: CassandraConnection,
  { cqlName, catalogued }: Table,
): Promise<void> {
  const query =
    'select default_time_to_live from system_schema.tables where keyspace_name = ? and table_name = ?';
  if (!catalogued || !(await connection.execute({ query, params: catalogued })).rows[0]?.default_time_to_live)
    return;
  throw new Misfit(
    'EXPIRING_TABLE',
    `An update leaves a column unchanged, which would then expire before the rest of its row. Remove the default_time_to_live of ${cqlName}, or have the source log whole rows.`,
  );
}

/** CQL lower-cases a name that has no quotes. */
function spellings(name: string): string[] {
  return [...new Set([name, name.toLowerCase()])];
}

export function findColumn({ columns }: Table, name: string): TableColumn | undefined {
  return columns.find((column) => column.name === name) ?? columns[columnIndex(columns, name)];
}

export function isPrimary({ role }: TableColumn): boolean {
  return role === 'partition_key' || role === 'clustering';
}

/** @throws Misfit */
export function typeOf({ name, typeName }: TableColumn): CqlType {
  const type = cqlType(typeName);
  if (type) return type;
  throw new Misfit(
    'WRONG_TYPE',
    `Column "${name}" is ${typeName}, which is not supported. Leave it out, or use a plain type or a collection.`,
  );
}

/**
 * The driver encodes by the types that a statement had when it was first prepared. The comment makes it a new
 * statement once the table has other columns.
 */
export function statementOn({ columns }: Table, text: string): string {
  return `/* ${digestOf(columns)} */ ${text}`;
}

const CREATED_AS: Readonly<Record<string, string>> = {
  boolean: 'boolean',
  byte: 'tinyint',
  short: 'smallint',
  int: 'int',
  long: 'bigint',
  float: 'float',
  double: 'double',
  decimal: 'decimal',
  binary: 'blob',
  date: 'date',
};

/** A timestamp has only milliseconds, so a datetime is text unless it may be rounded. */
export function newColumn({ name, type }: Column, role: TableColumn['role'], mayRound: boolean): TableColumn {
  const isTimestamp = type.kind === 'datetime' && mayRound && role === 'regular';
  return { name, typeName: isTimestamp ? 'timestamp' : (CREATED_AS[type.kind] ?? 'text'), role };
}

export function createStatement({ cqlName, columns }: Table): string {
  const keys = columns.filter(isPrimary).map(({ name }) => quoted(name));
  return `create table if not exists ${cqlName} (${columns.map(definition).join(', ')}, primary key ((${keys.join(', ')})))`;
}

export function addition({ cqlName }: Table, columns: readonly TableColumn[]): string {
  return `alter table ${cqlName} add (${columns.map(definition).join(', ')})`;
}

function definition({ name, typeName }: TableColumn): string {
  return `${quoted(name)} ${typeName}`;
}
