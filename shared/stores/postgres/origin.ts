import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import { at } from '../../core/collections.ts';
import type { LogMark, OriginDatabase, OriginName } from '../origin.ts';
import type { Scanning } from '../sql/dialect.ts';
import { type Catalogued, missingOrigin, type OriginDialect, OriginReader } from '../sql/origin-reader.ts';
import type { Table } from '../sql/table.ts';
import { readTable } from './catalog.ts';
import { readingOf } from './origin-types.ts';
import { postgresScanning } from './scanning.ts';
import type { Transaction } from './sink.ts';
import { quoteName } from './table.ts';

const POLL_MS = 20;
/** After this long, the rows are read without waiting for the transactions that are writing the table. */
const PATIENCE_MS = 2000;

const TABLES = `
  select n.nspname, c.relname, current_schema() from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where c.relkind in ('r', 'p') and not c.relispartition and c.relpersistence = 'p'
    and n.nspname <> 'information_schema' and n.nspname !~ '^pg_' order by 1, 2`;

/** Logical replication does not send generated columns. */
const factsOf = (table: string): string => `
  select greatest(c.reltuples, 0)::bigint,
    to_json(array(select attname from pg_index i, unnest((i.indkey::int2[])[0:i.indnkeyatts - 1]) with ordinality k(number, place),
      pg_attribute a where i.indrelid = c.oid and i.indisprimary and a.attrelid = c.oid and a.attnum = k.number order by place)),
    to_json(array(select attname from pg_attribute where attrelid = c.oid and attgenerated <> '')),
    to_json(array(select typname from pg_type where typtype = 'e'))
  from pg_class c where c.oid = ${table}`;

const POSITION = `
  select pg_is_in_recovery(),
    (case when pg_is_in_recovery() then pg_last_wal_replay_lsn() else pg_current_wal_insert_lsn() end) - '0/0'`;

const TIME = `
  select (extract(epoch from coalesce(case when pg_is_in_recovery() then pg_last_xact_replay_timestamp() end,
    clock_timestamp())) * 1000000)::bigint`;

/** The transactions that may have changed the table or one of its partitions. */
const writers = (table: string): string => `
  with recursive parts(id) as (select ${table}::oid union all select inhrelid from pg_inherits join parts on inhparent = id),
    locks as materialized (select * from pg_locks where granted)
  select distinct own.transactionid from locks own join locks held using (virtualtransaction)
  where own.locktype = 'transactionid' and own.mode = 'ExclusiveLock' and held.mode = 'RowExclusiveLock'
    and held.relation in (select id from parts)
    and held.database = (select oid from pg_database where datname = current_database())`;

/** With a policy that hides rows, Postgres then refuses the query. Otherwise a repair would delete those rows. */
const ALL_ROWS = 'set local row_security = off';

interface Facts extends Omit<Catalogued, 'table'> {
  readonly dialect: OriginDialect;
}

export function postgresOrigin(transaction: Transaction): OriginDatabase {
  const overdue = new Set<string>();
  /** For as long as the catalog gives the same description. */
  const known = new WeakMap<Table, Facts>();
  const reading = <Result>(
    name: OriginName,
    work: (reader: OriginReader, scanning: Scanning, table: string) => Promise<Result>,
    isAfresh = false,
  ): Promise<Result> =>
    transaction('read', async (client) => {
      const table = await readTable(client, { schema: name.schema, table: name.table });
      if (!table) throw missingOrigin(name);
      const [scanning, id] = [
        postgresScanning(client, ALL_ROWS),
        `${pg.escapeLiteral(table.sqlName)}::regclass`,
      ];
      const facts = (!isAfresh && known.get(table)) || (await readFacts(scanning, id));
      known.set(table, facts);
      return work(new OriginReader(scanning, facts.dialect, name, { table, ...facts }), scanning, id);
    });

  return {
    scale: 'lsn',
    async tables() {
      const rows = await transaction('read', (client) => postgresScanning(client).rows(TABLES));
      return {
        names: rows.map(([schema, table]) => ({ schema: schema ?? '', table: table ?? '' })),
        usualSchema: rows[0]?.[2] ?? undefined,
      };
    },
    describe: (name) => reading(name, async ({ described }) => described, true),
    keyAfter: (name, after, rows) => reading(name, (reader) => reader.keyAfter(after, rows)),
    read: (name, selection, withMark) =>
      reading(name, async (reader, scanning, table) => {
        const mark = withMark ? await markLog(scanning, table, overdue) : undefined;
        const timeMicros = BigInt(String(await scanning.rows(TIME)));
        return { table: reader.described, timeMicros, mark, rows: await reader.read(selection) };
      }),
  };
}

async function readFacts(scanning: Scanning, table: string): Promise<Facts> {
  const [rows, ...lists] = at(await scanning.rows(factsOf(table)), 0);
  const [primaryKey = [], generated = [], enums = []] = lists.map((list): string[] =>
    JSON.parse(list ?? '[]'),
  );
  const dialect: OriginDialect = {
    quoteName,
    readingOf: (column) =>
      generated.includes(column.name) ? undefined : readingOf(column, (type) => enums.includes(type)),
  };
  return { dialect, primaryKey, estimatedRows: Number(rows) };
}

/**
 * A transaction logs its changes before it commits them. So a position is above all that a read sees, and below all
 * that it does not, only once the transactions that were writing at that position have ended.
 */
async function markLog(scanning: Scanning, table: string, overdue: Set<string>): Promise<LogMark> {
  const [isReplica, lsn] = at(await scanning.rows(POSITION), 0);
  const position = BigInt(lsn ?? 0);
  // A replica does not see the primary's transactions.
  if (isReplica === 't') return { position, unsettled: 'all', isReplica: true };
  const open = async (): Promise<string[]> => (await scanning.rows(writers(table))).map(String);
  let waiting = await open();
  for (const untilMs = performance.now() + PATIENCE_MS; waiting.length > 0; ) {
    if (waiting.some((id) => overdue.has(id)) || performance.now() > untilMs) {
      overdue.clear();
      for (const id of waiting) overdue.add(id);
      return { position, unsettled: 'all' };
    }
    await setTimeout(POLL_MS);
    const still = await open();
    waiting = waiting.filter((id) => still.includes(id));
  }
  return { position, unsettled: [] };
}
