import { randomBytes } from 'node:crypto';
import { escape as quoteText } from 'mysql2';
import { type BlockTable, LEDGER_TABLE } from '../sql/hashed-ledger.ts';
import { LEDGER_FORMAT } from '../sql/position-ranges.ts';
import type { NewTable, Table } from '../sql/table.ts';
import type { Client } from './client.ts';
import { findTable, GENERATION_COMMENT, quoteName } from './table.ts';

/**
 * Positions are recorded under the table's name. A table that the sink creates where another has stood gets a
 * generation too, in a column's comment, since that other may only have been renamed and may come back.
 */

const CREATE = `create table if not exists ${LEDGER_TABLE} (
  target varbinary(400), block char(64) character set ascii, format smallint not null, ranges longtext not null,
  primary key (target, block)) engine = InnoDB`;

/** `wormhole_positions`, beside the sink's own table. */
export function blockTable(client: Client, { sqlName, storage: generation }: Table): BlockTable {
  const target = quoteText(sqlName + generation);
  const among = (blocks: readonly string[]): string =>
    `target = ${target} and block in (${blocks.map((block) => quoteText(block))})`;
  const select = (blocks: readonly string[]): string =>
    `select block, format, ranges from ${LEDGER_TABLE} where ${among(blocks)}`;
  const put = async (blocks: readonly [string, string][], ifPresent: string): Promise<void> => {
    const tuples = blocks.map(([block, ranges]) => `(${target}, '${block}', ${LEDGER_FORMAT}, '${ranges}')`);
    await client.run(
      `insert into ${LEDGER_TABLE} (target, block, format, ranges) values ${tuples} on duplicate key update ${ifPresent}`,
    );
  };
  return {
    async createIfAbsent() {
      if (!(await findTable(client, LEDGER_TABLE))) await client.run(CREATE);
    },
    isTargetEmpty: async () => (await client.rows(`select 1 from ${sqlName} limit 1`)).length === 0,
    read: (blocks) => client.rows(select(blocks)),
    async lock(blocks) {
      await put(
        blocks.map((block) => [block, '[]']),
        'format = format',
      );
      return client.rows(`${select(blocks)} for update`);
    },
    async lockAll() {
      const statement = `select block from ${LEDGER_TABLE} where target = ${target} for update`;
      return (await client.rows<[string]>(statement)).flat();
    },
    async between(first, end, limit) {
      const statement = `select block from ${LEDGER_TABLE} where target = ${target} and format = ${LEDGER_FORMAT}
        and block >= '${first}' and block < '${end}' limit ${limit}`;
      return (await client.rows<[string]>(statement)).flat();
    },
    update: (ranges) => put([...ranges], 'ranges = values(ranges)'),
    remove: async (blocks) => void (await client.run(`delete from ${LEDGER_TABLE} where ${among(blocks)}`)),
  };
}

/** For a table that is about to be created. Empty if no positions are recorded under its name. */
export async function newGeneration(client: Client, { name, keys }: NewTable): Promise<string> {
  if (keys.length > 0 || !(await findTable(client, LEDGER_TABLE))) return '';
  const sqlName = quoteName(name.table);
  const statement = `select 1 from ${LEDGER_TABLE} where lower(convert(target using utf8mb4)) = lower(${quoteText(sqlName)}) limit 1`;
  if ((await client.rows(statement)).length === 0) return '';
  await forgetDropped(client, sqlName);
  return randomBytes(8).toString('hex');
}

/** The earlier generations of this name that no table has any more. */
async function forgetDropped(client: Client, sqlName: string): Promise<void> {
  const start = Buffer.byteLength(sqlName);
  const generations = await client.rows<[string]>(
    `select distinct convert(substring(target, ${start + 1}) using ascii) from ${LEDGER_TABLE}
     where left(target, ${start}) = ${quoteText(sqlName)} and length(target) > ${start}`,
  );
  for (const [generation] of generations) {
    const holders = await client.rows(
      `select 1 from information_schema.columns where column_comment = ${quoteText(GENERATION_COMMENT + generation)}`,
    );
    if (holders.length === 0)
      await client.run(`delete from ${LEDGER_TABLE} where target = ${quoteText(sqlName + generation)}`);
  }
}
