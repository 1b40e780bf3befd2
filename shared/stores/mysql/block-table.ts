import { escape as quoteText } from 'mysql2';
import { type BlockTable, LEDGER_FORMAT, LEDGER_TABLE } from '../sql/hashed-ledger.ts';
import type { Table } from '../sql/table.ts';
import type { Client } from './client.ts';
import { findTable } from './table.ts';

const CREATE = `create table if not exists ${LEDGER_TABLE} (
  target varbinary(400), block char(64) character set ascii, format smallint not null, ranges longtext not null,
  primary key (target, block)) engine = InnoDB`;

/** `wormhole_positions`, beside the sink's own table. */
export function blockTable(client: Client, { sqlName }: Table): BlockTable {
  const target = quoteText(sqlName);
  const among = (blocks: readonly string[]): string =>
    `target = ${target} and block in (${blocks.map((block) => quoteText(block))})`;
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
    async lock(blocks) {
      await put(
        blocks.map((block) => [block, '[]']),
        'format = format',
      );
      return client.rows(
        `select block, format, ranges from ${LEDGER_TABLE} where ${among(blocks)} for update`,
      );
    },
    async lockAll() {
      const statement = `select block from ${LEDGER_TABLE} where target = ${target} for update`;
      return (await client.rows<[string]>(statement)).flat();
    },
    update: (ranges) => put([...ranges], 'ranges = values(ranges)'),
    remove: async (blocks) => void (await client.run(`delete from ${LEDGER_TABLE} where ${among(blocks)}`)),
  };
}
