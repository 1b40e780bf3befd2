import type pg from 'pg';
import { at } from '../../core/collections.ts';
import type { InState, StateSize, StateTransaction } from '../view-state.ts';
import { LEASE_SECONDS } from './frozen-writers.ts';
import { LOCK_TIMEOUT_MS } from './settings.ts';
import { PostgresSink, type Transaction } from './sink.ts';
import { createStatements, PostgresStateTable } from './state-table.ts';
import { LOCK_FOR_CREATING } from './table.ts';
import { WriteBehind } from './write-behind.ts';

/** Each statement finds its rows by an index, whatever the statistics of a growing table say. */
const PLANNING = 'set local enable_seqscan = off; set local jit = off';
const CLOCK = 'select (extract(epoch from clock_timestamp()) * 1000000)::bigint as micros';

const SIZE = `select
  (select coalesce(sum(pg_total_relation_size(oid)), 0) from pg_class where relnamespace = to_regnamespace($1) and relkind = 'r')::float8 as bytes,
  (select coalesce(extract(epoch from max(now() - xact_start)), 0) from pg_stat_activity
    where datname = current_database() and backend_type = 'client backend' and backend_xmin is not null)::float8 as "oldestSnapshotSeconds"`;

/** A view has a schema of its own, so that dropping that removes all of it. */
export function postgresViewState(schema: string, transaction: Transaction): InState {
  return (access, work) =>
    transaction(access, async (client) => {
      const [head, behind] = [await readHead(client, schema, access), new WriteBehind(client)];
      return work({ ...head, ...tablesIn(behind, schema) }).finally(() => behind.idle());
    });
}

type Head = Pick<StateTransaction, 'head' | 'nowMicros'>;

/** A writer waits for longer than a frozen one keeps the lock, so that it can then end that one. */
async function readHead(client: pg.ClientBase, schema: string, access: 'read' | 'write'): Promise<Head> {
  const exists = (await client.query('select to_regclass($1) is not null as found', [`${schema}.head`]))
    .rows[0].found;
  if (!exists && access === 'write') await createHead(client, schema);
  const select = exists || access === 'write' ? `select body from ${schema}.head` : 'select null as body';
  const statements = [
    `set local lock_timeout = ${(LEASE_SECONDS + 1) * 1000}`,
    access === 'write' ? `${select} for update` : select,
    CLOCK,
    `set local lock_timeout = ${LOCK_TIMEOUT_MS}`,
    PLANNING,
  ];
  const results = (await client.query(statements.join('; '))) as unknown as pg.QueryResult[];
  return { head: at(results, 1).rows[0].body ?? undefined, nowMicros: BigInt(at(results, 2).rows[0].micros) };
}

/** "if not exists" needs the right to create a schema even where an admin has made it. */
async function createHead(client: pg.ClientBase, schema: string): Promise<void> {
  await client.query(LOCK_FOR_CREATING);
  const { rowCount } = await client.query('select from pg_namespace where nspname = $1', [schema]);
  await client.query(`${rowCount ? '' : `create schema ${schema};`}
    create table if not exists ${schema}.head (body text) with (fillfactor = 10);
    insert into ${schema}.head select null where not exists (select from ${schema}.head)`);
}

function tablesIn(client: WriteBehind, schema: string): Omit<StateTransaction, keyof Head> {
  return {
    putHead: async (body) => void (await client.query(`update ${schema}.head set body = $1`, [body])),
    table: (layout) => new PostgresStateTable(client, schema, layout),
    create: async (layouts) =>
      void (await client.query(layouts.flatMap((layout) => createStatements(schema, layout)).join('; '))),
    async drop(prefix) {
      const rows = await client.query(
        `select oid::regclass::text as name from pg_class where relnamespace = to_regnamespace($1) and relkind = 'r' and starts_with(relname, $2)`,
        [schema, prefix],
      );
      if (rows.length > 0) await client.query(`drop table ${rows.map(({ name }) => name).join(', ')}`);
    },
    size: async () => at(await client.query<StateSize>(SIZE, [schema]), 0),
    sink: (target) => new PostgresSink(target, (_access, work) => client.idle().then(work)),
  };
}
