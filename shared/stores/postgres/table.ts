import pg from 'pg';
import { Misfit } from '../../core/errors.ts';
import type { Column, DataType } from '../../core/values/types.ts';
import { isUntyped } from '../../core/values/types.ts';
import type { UmsType } from '../../formats/cells.ts';
import { umsType } from '../../formats/ums/encode.ts';
import type { NewTable, Table, TableColumn, TableName } from '../sql/table.ts';
import { MAX_NAME_BYTES } from './settings.ts';

/** "if not exists" alone fails when two writers create the same table at once. */
export const LOCK_FOR_CREATING = "select pg_advisory_xact_lock(hashtext('wormhole create table'))";

const COLUMN_TYPES: Readonly<Record<UmsType, string>> = {
  string: 'text',
  int: 'integer',
  long: 'bigint',
  float: 'real',
  double: 'double precision',
  decimal: 'numeric',
  boolean: 'boolean',
  binary: 'bytea',
  date: 'date',
  datetime: 'timestamp(6)',
  jsonobject: 'jsonb',
  jsonarray: 'jsonb',
};

/** The catalog's names for those of the types above that it spells differently. */
const BASE_TYPES = new Map([
  ['integer', 'int4'],
  ['bigint', 'int8'],
  ['real', 'float4'],
  ['double precision', 'float8'],
  ['boolean', 'bool'],
  ['timestamp(6)', 'timestamp'],
]);

export async function createTable(client: pg.ClientBase, table: NewTable): Promise<void> {
  const schema = table.name.schema && newName(table.name.schema);
  await client.query(LOCK_FOR_CREATING);
  if (schema) {
    const { rows } = await client.query('select to_regnamespace($1) is null as missing', [schema]);
    if (rows[0].missing) await client.query(`create schema if not exists ${schema}`);
  }
  await client.query(createStatement(table));
}

export function createStatement({ name, columns, keys }: NewTable): string {
  const parts = columns.map(columnDefinition);
  if (keys.length > 0) parts.push(`primary key (${keys.map(quoteName).join(', ')})`);
  return `create table if not exists ${qualifiedName(name)} (${parts.join(', ')})`;
}

/** The table as it would be read once created, so that rows can be checked against it beforehand. */
export function foreseeTable({ name, columns, keys }: NewTable): Table {
  const foresee = (column: Column): TableColumn => {
    const type = nativeType(column) ?? columnType(column.type);
    const [, element = type, length = -1] = /^(\w+)(?:\((\d+)\))?(?:\[\])?$/.exec(type) ?? [];
    const isKey = keys.includes(column.name);
    return {
      name: column.name,
      baseType: BASE_TYPES.get(type) ?? (type.endsWith('[]') ? `_${element}` : element),
      castType: type,
      declaredType: type,
      modifier: Number(length),
      required: isKey,
      notNull: isKey,
      isFilled: false,
    };
  };
  return {
    sqlName: qualifiedName(name),
    sqlSchema: '',
    storage: '',
    columns: columns.map(foresee),
    uniqueKeys: [keys],
  };
}

function qualifiedName({ schema, table }: TableName): string {
  return schema ? `${newName(schema)}.${newName(table)}` : newName(table);
}

/** Lower case, so that people can query the table without quotes. */
function newName(name: string): string {
  return quoteName(name.toLowerCase());
}

function columnDefinition(column: Column): string {
  return `${quoteName(column.name)} ${nativeType(column) ?? columnType(column.type)}`;
}

function nativeType({ sentAs }: Column): string | undefined {
  if (!sentAs || isUntyped(sentAs) || sentAs === 'timestamp') return undefined;
  return sentAs.replace('interval-micros', 'interval').replace(/^bit\((0|\d{5,})\)/, 'varbit');
}

export function columnType(type: DataType): string {
  return COLUMN_TYPES[umsType(type)];
}

export function quoteName(name: string): string {
  return pg.escapeIdentifier(checkedName(name));
}

/** Postgres would cut a long name without a word, and two names could then meet. */
export function checkedName(name: string): string {
  if (Buffer.byteLength(name) <= MAX_NAME_BYTES && !name.includes('\0')) return name;
  const rule = `Postgres names have at most ${MAX_NAME_BYTES} bytes and no NUL`;
  throw new Misfit('BAD_NAME', `${rule}, so ${JSON.stringify(name)} needs another name in the Flow.`);
}
