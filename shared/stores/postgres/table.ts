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

/** A type under any domains, with the modifier that one of them or the column gives it. */
const baseOf = (oid: string, modifier: string): string => `
  with recursive chain as (
    select t.oid, t.typname, t.typbasetype, t.typtypmod, t.typelem, ${modifier} as modifier
      from pg_type t where t.oid = ${oid}
    union all
    select t.oid, t.typname, t.typbasetype, t.typtypmod, t.typelem, greatest(chain.modifier, chain.typtypmod)
      from chain join pg_type t on t.oid = chain.typbasetype)
  select * from chain where typbasetype = 0`;

/** A partitioned table has no file of its own, so those of its partitions stand for it. */
const STORAGE = `case when c.relkind <> 'p' then c.relfilenode::bigint else (
  with recursive parts(id) as (select c.oid union all select inhrelid from pg_inherits join parts on inhparent = id)
  select (sum(relfilenode::bigint) % 4294967296)::bigint from parts join pg_class part on part.oid = id) end`;

const describe = (nameCondition: string): string => `
  select format('%I.%I', n.nspname, c.relname) as "sqlName",
    format('%I', n.nspname) as "sqlSchema", ${STORAGE}::text as storage,
    (select coalesce(json_agg(json_build_object(
        'name', a.attname,
        'baseType', base.typname,
        'castType', format_type(base.oid, -1),
        'modifier', base.modifier,
        'declaredType', format_type(a.atttypid, a.atttypmod),
        'notNull', a.attnotnull,
        'isSpatial', base.typname in ('geometry', 'geography'),
        'element', (select json_build_object('baseType', typname, 'modifier', modifier)
          from (${baseOf('base.typelem', 'base.modifier')}) element where base.typelem <> 0),
        'mergesTexts', base.typname = 'citext'
          or exists (select from pg_collation where oid = a.attcollation and not collisdeterministic),
        'isFilled', a.atthasdef or a.attidentity <> '',
        'required', a.attnotnull and not a.atthasdef and a.attidentity = '') order by a.attnum), '[]')
      from pg_attribute a, lateral (${baseOf('a.atttypid', 'a.atttypmod')}) base
      where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped) as columns,
    (select coalesce(json_agg(array(
        select attname from pg_attribute
        where attrelid = c.oid and attnum = any((i.indkey::int2[])[0:i.indnkeyatts - 1]))), '[]')
      from pg_index i
      where i.indrelid = c.oid and i.indisunique and i.indisvalid and i.indimmediate
        and i.indpred is null and i.indexprs is null) as "uniqueKeys"
  from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where ${nameCondition} and c.relkind in ('r', 'p', 'v', 'f')
    and case when $2::text is null then pg_table_is_visible(c.oid) else lower(n.nspname) = lower($2) end
  order by c.relname = $1::text desc, n.nspname = $2::text desc, c.relname desc
  limit 1`;

/** Read for every batch, so that an `alter table` takes effect at once. Names match ignoring case. */
export async function readTable(
  client: pg.ClientBase,
  { schema, table }: TableName,
): Promise<Table | undefined> {
  // The first condition can use the catalog's index; the second has to scan it.
  for (const condition of [
    'c.relname in ($1::text::name, lower($1)::name)',
    'lower(c.relname) = lower($1::text)',
  ]) {
    const { rows } = await client.query<Table>(describe(condition), [checkedName(table), schema ?? null]);
    if (rows[0]) return rows[0];
  }
  return undefined;
}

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
function checkedName(name: string): string {
  if (Buffer.byteLength(name) <= MAX_NAME_BYTES && !name.includes('\0')) return name;
  const rule = `Postgres names have at most ${MAX_NAME_BYTES} bytes and no NUL`;
  throw new Misfit('BAD_NAME', `${rule}, so ${JSON.stringify(name)} needs another name in the Flow.`);
}
