import type { Session } from '../sql/dialect.ts';
import { HashedLedger } from '../sql/hashed-ledger.ts';
import { blockTable } from './block-table.ts';
import { BulkWrite } from './bulk-write.ts';
import { cellWriter } from './cells.ts';
import type { Client } from './client.ts';
import { compare } from './compare.ts';
import { encode } from './encode.ts';
import { quoteName } from './names.ts';
import type { OracleSinkSettings } from './settings.ts';
import { deleteStatement, insertStatement, mergeStatement } from './statements.ts';
import { alterTable, createIfAbsent, createStatement, foreseeTable, newColumn, readTable } from './table.ts';
import { capacityOf, widened } from './types.ts';

export function oracleSession(client: Client, { onEmpty }: OracleSinkSettings): Session {
  return {
    dialect: {
      quoteName,
      cellWriter: (type, column, options) => cellWriter(type, column, options, onEmpty),
      newColumn,
      capacityOf,
      widened,
      foreseeTable,
      createStatement,
      uniqueIndexStatement: (table, keys) =>
        `alter table ${table.sqlName} add unique (${keys.map(quoteName).join(', ')})`,
    },
    run: (statement) => client.run(statement),
    readTable: (name) => readTable(client, name),
    createTable: (table) => createIfAbsent(client, createStatement(table)),
    // A lock that outlives DDL needs a grant of DBMS_LOCK. Instead, the writer that loses the race is retried.
    exclusively: (work) => work(),
    alterTable: (table, alteration) => alterTable(client, table, alteration),
    async upsert(layout, rows, older) {
      const statement = mergeStatement(layout, rows.shape, older);
      return statement
        ? new BulkWrite(client, layout, statement).run(rows)
        : { stale: new Set(), failed: new Map() };
    },
    insert: (layout, rows) => new BulkWrite(client, layout, insertStatement(layout)).run(rows),
    remove: (layout, rows) => new BulkWrite(client, layout, deleteStatement(layout)).run(rows),
    ledger: (table, writer) => new HashedLedger(blockTable(client, table), writer),
    compare: (layout, rows, valuesIn) => compare(client, layout, rows, valuesIn),
    async check({ fields }, { changes }) {
      return { stale: new Set(), failed: (await encode(client, fields, changes)).failed };
    },
  };
}
