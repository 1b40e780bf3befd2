import type pg from 'pg';
import { isPartialUpdate } from '../../core/changes/partial-rows.ts';
import { at } from '../../core/collections.ts';
import type { Alteration, Dialect, Session } from '../sql/dialect.ts';
import { RangeLedger } from '../sql/position-ranges.ts';
import type { Table } from '../sql/table.ts';
import { BulkWrite } from './bulk-write.ts';
import { readTable } from './catalog.ts';
import { capacityOf, cellWriter, elementOf, wantedBy, widened } from './cells.ts';
import { compare } from './compare.ts';
import { positionStore } from './position-ledger.ts';
import { postgresScanning } from './scanning.ts';
import {
  appendStatement,
  castStatement,
  deleteStatement,
  keyOnlyDeleteStatement,
  updateStatement,
  upsertStatement,
} from './statements.ts';
import { createStatement, createTable, foreseeTable, LOCK_FOR_CREATING, quoteName } from './table.ts';

const dialect: Dialect = {
  quoteName,
  cellWriter,
  wantedBy,
  elementOf,
  capacityOf,
  widened,
  createStatement,
  foreseeTable,
  newColumn: (column) =>
    at(foreseeTable({ name: { schema: undefined, table: '' }, columns: [column], keys: [] }).columns, 0),
  uniqueIndexStatement: (table, keys) =>
    `create unique index on ${table.sqlName} (${keys.map(quoteName).join(', ')})`,
};

export function postgresSession(client: pg.ClientBase): Session {
  return {
    dialect,
    run: (statement) => client.query(statement),
    updateAll: async (statement) => (await client.query(statement)).rowCount ?? 0,
    readTable: (name) => readTable(client, name),
    createTable: (table) => createTable(client, table),
    exclusively: (work) => client.query(LOCK_FOR_CREATING).then(work),
    alterTable: async (table, alteration) => void (await client.query(alterStatement(table, alteration))),
    upsert({ table, fields }, rows, older) {
      const rowStatement = isPartialUpdate(rows.shape) ? updateStatement : upsertStatement;
      const statement = rows.shape.keyOnly ? keyOnlyDeleteStatement : rowStatement;
      return new BulkWrite(
        client,
        statement(table, fields, { older, keepsLater: rows.keepsLater }),
        fields,
      ).run(rows);
    },
    insert: ({ table, fields }, rows) =>
      new BulkWrite(client, appendStatement(table, fields), fields).run(rows),
    remove: ({ table, fields }, rows) =>
      new BulkWrite(client, deleteStatement(table, fields), fields).run(rows),
    check: ({ fields }, rows) => new BulkWrite(client, castStatement(fields), fields).run(rows),
    ledger: (table, writer, keptDays) => new RangeLedger(positionStore(client, table, writer), keptDays),
    compare: (layout, rows, valuesIn, withPlace = false) =>
      compare(client, layout, rows, valuesIn, withPlace),
    scanning: postgresScanning(client),
  };
}

function alterStatement(table: Table, alteration: Alteration): string {
  const actions = [
    ...alteration.added.map(({ name, declaredType }) => `add ${quoteName(name)} ${declaredType}`),
    ...alteration.widened.map(({ name, declaredType }) => `alter ${quoteName(name)} type ${declaredType}`),
  ];
  return `alter table ${table.sqlName} ${actions.join(', ')}`;
}
