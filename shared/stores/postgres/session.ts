import type pg from 'pg';
import { isPartialUpdate } from '../../core/changes/partial-rows.ts';
import { at, concatenated } from '../../core/collections.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import type { Comparison } from '../sink.ts';
import type { Alteration, Dialect, Layout, Rows, Session } from '../sql/dialect.ts';
import { RangeLedger } from '../sql/position-ranges.ts';
import type { Table } from '../sql/table.ts';
import { BulkWrite } from './bulk-write.ts';
import { capacityOf, cellWriter, elementOf, wantedBy, widened } from './cells.ts';
import { positionStore } from './position-ledger.ts';
import { OUTPUT_SETTINGS, storedText } from './read-values.ts';
import { postgresScanning } from './scanning.ts';
import {
  appendStatement,
  castStatement,
  compareStatement,
  deleteStatement,
  keyOnlyDeleteStatement,
  updateStatement,
  upsertStatement,
} from './statements.ts';
import {
  createStatement,
  createTable,
  foreseeTable,
  LOCK_FOR_CREATING,
  quoteName,
  readTable,
} from './table.ts';

interface StoredRow {
  readonly ordinal: number;
  readonly version: string | null;
  readonly live: boolean | null;
  readonly differing: readonly number[];
  readonly cells: readonly (string | null)[] | null;
  readonly place: string | null;
}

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

async function compare(
  client: pg.ClientBase,
  { table, fields }: Layout,
  rows: Rows,
  time: TimeSettings | undefined,
  withPlace: boolean,
): Promise<Comparison[]> {
  if (time || withPlace) await client.query(OUTPUT_SETTINGS);
  const reading = new BulkWrite<StoredRow>(
    client,
    compareStatement(table, fields, time !== undefined, withPlace),
    fields,
    unpacked,
  );
  const { failed } = await reading.run(rows);
  return rows.changes.map((change): Comparison => {
    const row = reading.answers.get(change);
    if (!row) return { kind: failed.has(change) ? 'unwritable' : 'absent' };
    const values =
      time &&
      fields.map(({ name, column }, index) => [
        name.toLowerCase(),
        storedText(row.cells?.[index] ?? null, column.baseType, time),
      ]);
    return {
      kind: 'stored',
      version:
        row.version === null
          ? null
          : BigInt(row.version.includes('.') ? row.version.replace(/\.0*$/, '') : row.version),
      isLive: row.live === true,
      differing: row.differing.map((index) => at(fields, index).name),
      values: values && Object.fromEntries(values),
      place: row.place ?? undefined,
    };
  });
}

type Packed = [
  ordinal: number,
  version: StoredRow['version'],
  live: StoredRow['live'],
  differing: number[],
  cells: StoredRow['cells'],
  place: StoredRow['place'],
];

function unpacked(rows: readonly { readonly answers: Packed[] | null }[]): StoredRow[] {
  return concatenated(rows.map(({ answers }) => answers ?? [])).map(
    ([ordinal, version, live, differing, cells, place]) => ({
      ordinal,
      version,
      live,
      differing,
      cells,
      place,
    }),
  );
}
