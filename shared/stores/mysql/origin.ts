import { escape as quoteText } from 'mysql2';
import { binlogPosition } from '../../core/changes/versions.ts';
import { at } from '../../core/collections.ts';
import { codeOf } from '../../core/errors.ts';
import type { OriginDatabase, OriginName, OriginPage, OriginRow, Selection } from '../origin.ts';
import { missingOrigin, OriginReader } from '../sql/origin-reader.ts';
import type { Pool } from '../sql/pool.ts';
import type { Client } from './client.ts';
import { readingOf } from './origin-types.ts';
import { mysqlScanning } from './scanning.ts';
import { describeTable, findTable, quoteName } from './table.ts';

const TABLES = `select table_name from information_schema.tables where table_schema = database() and table_type = 'BASE TABLE' order by 1`;

export function mysqlOrigin(pool: Pool<Client>): OriginDatabase {
  const reading = <Result>(
    name: OriginName,
    work: (reader: OriginReader, client: Client) => Promise<Result>,
  ): Promise<Result> =>
    pool.transaction('read', async (client) => work(await openReader(client, name), client));
  return {
    scale: 'binlog',
    async tables() {
      const rows = await pool.transaction('read', (client) => client.rows<[string]>(TABLES));
      return { names: rows.map(([table]) => ({ table })) };
    },
    describe: (name) => reading(name, async ({ described }) => described),
    keyAfter: (name, after, rows) => reading(name, (reader) => reader.keyAfter(after, rows)),
    read: (name, selection, withMark) =>
      reading(name, (reader, client) => readPage(reader, client, selection, withMark)),
  };
}

async function openReader(client: Client, name: OriginName): Promise<OriginReader> {
  const found = await findTable(client, name.table);
  if (!found) throw missingOrigin(name);
  // The catalogue hides the columns that the user may not read, and this fails if there are any.
  await client.rows(`select * from ${quoteName(found.name)} limit 0`);
  const own = `table_schema = database() and table_name = ${quoteText(found.name)}`;
  const primaryKey = await client.rows<[string]>(
    `select column_name from information_schema.statistics where ${own} and index_name = 'PRIMARY' order by seq_in_index`,
  );
  const estimatedRows = Number(
    await client.rows(`select table_rows from information_schema.tables where ${own}`),
  );
  const catalogued = {
    table: await describeTable(client, found.name),
    primaryKey: primaryKey.flat(),
    estimatedRows,
  };
  return new OriginReader(mysqlScanning(client), { quoteName, readingOf }, name, catalogued);
}

/**
 * A transaction is in the binlog a moment before its rows can be read. Until then they can be read as uncommitted,
 * so a row that is the same in both ways has all its changes from below the position.
 */
async function readPage(
  reader: OriginReader,
  client: Client,
  selection: Selection,
  withMark: boolean,
): Promise<OriginPage> {
  // A replica's binlog is not the primary's.
  const isReplica = withMark && !['0', 'OFF'].includes(String(await client.rows('select @@read_only')));
  const position = withMark && !isReplica ? await binlogEnd(client) : undefined;
  const uncommitted = position === undefined ? undefined : await readUncommitted(reader, client, selection);
  const timeMicros = BigInt(
    String(await client.rows('select cast(unix_timestamp(now(6)) * 1000000 as unsigned)')),
  );
  const page = { table: reader.described, timeMicros, rows: await reader.read(selection) };
  if (isReplica) return { ...page, mark: { position: 0n, unsettled: 'all', isReplica } };
  if (position === undefined || !uncommitted) return page;
  const identity = ({ texts }: OriginRow): string => JSON.stringify(texts);
  const [seen, committed] = [new Set(uncommitted.map(identity)), new Set(page.rows.map(identity))];
  const unsettled = [
    ...page.rows.filter((row) => !seen.has(identity(row))),
    ...uncommitted.filter((row) => !committed.has(identity(row))),
  ];
  return { ...page, mark: { position, unsettled } };
}

async function readUncommitted(
  reader: OriginReader,
  client: Client,
  selection: Selection,
): Promise<OriginRow[]> {
  await client.run('rollback');
  await client.run('set transaction isolation level read uncommitted');
  await client.run('start transaction read only');
  const rows = await reader.read(selection);
  await client.run('rollback');
  await client.run('start transaction read only');
  return rows;
}

/** Undefined without a binlog, and without the right to ask. */
async function binlogEnd(client: Client): Promise<bigint | undefined> {
  // MySQL 8.4 has only the first, and MariaDB and MySQL 8.0 only the second.
  for (const statement of ['show binary log status', 'show master status']) {
    try {
      const rows = await client.rows<[string, string]>(statement);
      return rows.length > 0 ? binlogPosition(at(rows, 0)[0], String(at(rows, 0)[1]), 0) : undefined;
    } catch (error) {
      if (codeOf(error) === 'ER_SPECIFIC_ACCESS_DENIED_ERROR') return undefined;
      if (codeOf(error) !== 'ER_PARSE_ERROR') throw error;
    }
  }
  return undefined;
}
