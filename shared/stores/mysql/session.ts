import { Outage } from '../../core/errors.ts';
import { encodeEach } from '../row-errors.ts';
import type { WriteResult } from '../sink.ts';
import type { Layout, Rows, Session } from '../sql/dialect.ts';
import { hashedLedger } from '../sql/hashed-ledger.ts';
import { BulkWrite } from './bulk-write.ts';
import { cellWriter } from './cells.ts';
import type { Client } from './client.ts';
import { Comparer } from './compare.ts';
import { blockTable, newGeneration } from './ledger.ts';
import { mysqlScanning } from './scanning.ts';
import { alterTable, createStatement, foreseeTable, newColumn, quoteName, readTable } from './table.ts';
import { capacityOf, wantedBy, widened } from './types.ts';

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
    async createTable(table) {
      await client.run(createStatement(table, client.isMariadb, await newGeneration(client, table)));
    },
    exclusively: (work) => exclusively(client, work),
    alterTable: (table, alteration) => alterTable(client, table, alteration),
    upsert: (layout, rows, older) =>
      new BulkWrite(client, layout, { kind: 'upsert', older, shape: rows.shape }).run(rows),
    insert: (layout, rows) => new BulkWrite(client, layout, { kind: 'insert' }).run(rows),
    remove: (layout, rows) => new BulkWrite(client, layout, { kind: 'remove' }).run(rows),
    ledger: (table, writer, keptDays) => hashedLedger(blockTable(client, table), writer, keptDays),
    compare: (layout, rows, valuesIn, withPlace) =>
      new Comparer(client, layout, valuesIn, withPlace).compare(rows),
    scanning: mysqlScanning(client),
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
