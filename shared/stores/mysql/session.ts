import { escape as quoteText } from 'mysql2';
import { Outage } from '../../core/errors.ts';
import { encodeEach } from '../row-errors.ts';
import type { WriteResult } from '../sink.ts';
import type { Layout, Rows, Session } from '../sql/dialect.ts';
import { type BlockTable, hashedLedger, LEDGER_FORMAT, LEDGER_TABLE } from '../sql/hashed-ledger.ts';
import type { Table } from '../sql/table.ts';
import { BulkWrite } from './bulk-write.ts';
import { cellWriter } from './cells.ts';
import type { Client } from './client.ts';
import { Comparer } from './compare.ts';
import {
  alterTable,
  createStatement,
  findTable,
  foreseeTable,
  newColumn,
  quoteName,
  readTable,
} from './table.ts';
import { capacityOf, wantedBy, widened } from './types.ts';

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

const ALTER_LOCK = "concat('wormhole alter ', crc32(database()))";

export function mysqlSession(client: Client): Session {
  return {
    dialect: {
      quoteName,
      cellWriter,
      wantedBy,
      newColumn,
      capacityOf,
      widened,
      foreseeTable,
      createStatement: (table) => createStatement(table, client.isMariadb),
      uniqueIndexStatement: (table, keys) =>
        `alter table ${table.sqlName} add unique (${keys.map(quoteName).join(', ')})`,
    },
    run: (statement) => client.run(statement),
    updateAll: (statement) =>
      client.run(statement).then(async () => Number(await client.rows('select row_count()'))),
    readTable: (name) => readTable(client, name),
    createTable: async (table) => void (await client.run(createStatement(table, client.isMariadb))),
    exclusively: (work) => exclusively(client, work),
    alterTable: (table, alteration) => alterTable(client, table, alteration),
    upsert: (layout, rows, older) =>
      new BulkWrite(client, layout, { kind: 'upsert', older, shape: rows.shape }).run(rows),
    insert: (layout, rows) => new BulkWrite(client, layout, { kind: 'insert' }).run(rows),
    remove: (layout, rows) => new BulkWrite(client, layout, { kind: 'remove' }).run(rows),
    ledger: (table, writer) => hashedLedger(blockTable(client, table), writer),
    compare: (layout, rows, valuesIn) => new Comparer(client, layout, valuesIn).compare(rows),
    check: async (layout, rows) => check(layout, rows),
  };
}

async function exclusively(client: Client, work: () => Promise<void>): Promise<void> {
  // Nothing has been written yet, and the hold on the table would block the writer that has the lock.
  await client.run('rollback');
  if (String(await client.rows(`select get_lock(${ALTER_LOCK}, 5)`)) !== '1') {
    throw new Outage('TABLE_BUSY', 'Another writer is still altering a table of this database.');
  }
  try {
    await work();
  } finally {
    // If this fails, the connection is gone and the lock with it.
    await client.run(`do release_lock(${ALTER_LOCK})`).catch(() => {});
  }
}

function check({ fields }: Layout, { changes }: Rows): WriteResult {
  const { failed } = encodeEach(changes, (change) => fields.map((field) => field.text(change)));
  return { stale: new Set(), failed };
}
