import { LRUCache } from 'lru-cache';
import type pg from 'pg';
import type { Table, TableName } from '../sql/table.ts';
import { checkedName } from './table.ts';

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

/** What a description is made from, in a tenth of its time. Null for a partitioned table, since it leaves partitions out. */
const STAMP = `case when c.relkind <> 'p' then row(pg_postmaster_start_time(), current_database(), n.nspname, c.relname, c.relfilenode,
    array(select row(attnum, attname, atttypid, format_type(atttypid, atttypmod), attnotnull, attcollation, atthasdef, attidentity, attgenerated)::text
      from pg_attribute where attrelid = c.oid and attnum > 0),
    array(select row(indexrelid, indisvalid, indisprimary)::text from pg_index where indrelid = c.oid))::text end as stamp`;

const DESCRIPTION = `format('%I.%I', n.nspname, c.relname) as "sqlName",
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
        and i.indpred is null and i.indexprs is null) as "uniqueKeys"`;

const selecting = (facts: string, nameCondition: string): string => `
  select ${facts} from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where ${nameCondition} and c.relkind in ('r', 'p', 'v', 'f')
    and case when $2::text is null then pg_table_is_visible(c.oid) else lower(n.nspname) = lower($2) end
  order by c.relname = $1::text desc, n.nspname = $2::text desc, c.relname desc
  limit 1`;

/** The first can use the catalog's index; the second has to scan it. */
const NAME_CONDITIONS = [
  'c.relname in ($1::text::name, lower($1)::name)',
  'lower(c.relname) = lower($1::text)',
];

/** By stamp. They expire because a stamp does not show that the type under a domain has been renamed. */
const described = new LRUCache<string, Table>({ max: 2000, ttl: 60_000 });

interface Stamped {
  readonly stamp: string | null;
}

/** Asked for every batch, so that an `alter table` takes effect at once. Names match ignoring case. */
export async function readTable(
  client: pg.ClientBase,
  { schema, table }: TableName,
): Promise<Table | undefined> {
  const parameters = [checkedName(table), schema ?? null];
  for (const condition of NAME_CONDITIONS) {
    const [found] = (await client.query<Stamped>(selecting(STAMP, condition), parameters)).rows;
    if (!found) continue;
    const known = found.stamp && described.get(found.stamp);
    if (known) return known;
    // The table may have changed meanwhile, so the stamp is read again with its description.
    const [fresh] = (
      await client.query<Stamped & Table>(selecting(`${STAMP}, ${DESCRIPTION}`, condition), parameters)
    ).rows;
    if (fresh?.stamp) described.set(fresh.stamp, fresh);
    return fresh;
  }
  return undefined;
}
