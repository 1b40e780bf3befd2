import { usuallyWanted } from '../sql/cells.ts';
import type { Session } from '../sql/dialect.ts';
import { hashedLedger } from '../sql/hashed-ledger.ts';
import { blockTable } from './block-table.ts';
import { bulkWrite } from './bulk-write.ts';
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
      wantedBy: (column) => usuallyWanted(column, undefined),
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
      return statement ? bulkWrite(client, layout, statement, rows) : { stale: new Set(), failed: new Map() };
    },
    insert: (layout, rows) => bulkWrite(client, layout, insertStatement(layout), rows),
    remove: (layout, rows) => bulkWrite(client, layout, deleteStatement(layout), rows),
    ledger: (table, writer, keptDays) => hashedLedger(blockTable(client, table), writer, keptDays),
    compare: (layout, rows, valuesIn) => compare(client, layout, rows, valuesIn),
    async check({ fields }, { changes }) {
      return { stale: new Set(), failed: (await encode(client, fields, changes)).failed };
    },
  };
}
