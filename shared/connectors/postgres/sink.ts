import type pg from 'pg';
import { at } from '../../collections.ts';
import { Misfit } from '../misfit.ts';
import type {
  Change,
  CheckedBatch,
  CompareOptions,
  Comparison,
  Shape,
  Sink,
  SinkBatch,
  SinkCheck,
  SinkTarget,
  WriteResult,
} from '../sink.ts';
import { appendOnce } from './append-once.ts';
import { BulkWrite } from './bulk-write.ts';
import type { CellOptions } from './cells.ts';
import { nullNotAllowed } from './errors.ts';
import { type Field, layOut, storedColumns } from './layout.ts';
import { PositionLedger } from './position-ledger.ts';
import { OUTPUT_SETTINGS, storedText } from './read-values.ts';
import { type PostgresSinkSettings, sinkSettings } from './settings.ts';
import {
  appendStatement,
  castStatement,
  compareStatement,
  keyOnlyDeleteStatement,
  updateStatement,
  upsertStatement,
} from './statements.ts';
import {
  createStatement,
  createTable,
  foreseeTable,
  type NewTable,
  readTable,
  type Table,
  type TableName,
} from './table.ts';

export type Transaction = <Result>(work: (client: pg.ClientBase) => Promise<Result>) => Promise<Result>;

type SinkTransaction = <Result>(
  access: 'read' | 'write',
  work: (client: pg.ClientBase) => Promise<Result>,
) => Promise<Result>;

interface StoredRow {
  readonly ordinal: number;
  readonly version: string | null;
  readonly live: boolean;
  readonly differing: readonly number[];
  readonly cells: readonly (string | null)[];
}

/** Writes each batch in one transaction, so that an outage leaves none of it behind. */
export class PostgresSink implements Sink {
  readonly #target: SinkTarget;
  readonly #settings: PostgresSinkSettings;
  readonly #transaction: SinkTransaction;

  constructor(target: SinkTarget, transaction: SinkTransaction) {
    this.#target = target;
    this.#settings = sinkSettings.parse(target.settings);
    this.#transaction = transaction;
  }

  write(batch: SinkBatch): Promise<WriteResult> {
    const isUpsert = this.#target.mode === 'upsert';
    const older = this.#target.overwritesEqual ? '<=' : '<';
    const rowStatement = batch.shape.others === 'kept' ? updateStatement : upsertStatement;
    const guardedStatement = batch.shape.keyOnly ? keyOnlyDeleteStatement : rowStatement;
    return this.#transaction('write', async (client) => {
      const table = await this.#table(client, batch);
      const fields = layOut(batch.shape, table, isUpsert, this.#cellOptions);
      if (isUpsert) return new BulkWrite(client, guardedStatement(table, fields, older), fields).run(batch);
      const ledger = new PositionLedger(client, table, this.#target.writer);
      const append = new BulkWrite(client, appendStatement(table, fields), fields);
      return appendOnce(client, ledger, batch, (changes) => append.run({ ...batch, changes }));
    });
  }

  compare(
    shape: Shape,
    changes: readonly Change[],
    { withValues = false }: CompareOptions = {},
  ): Promise<Comparison[]> {
    return this.#transaction('read', async (client) => {
      if (withValues) await client.query(OUTPUT_SETTINGS);
      const table = await readTable(client, this.#tableName);
      if (!table) return changes.map(() => ({ kind: 'absent' }));
      const fields = layOut(shape, table, true, this.#cellOptions);
      const reading = new BulkWrite<StoredRow>(client, compareStatement(table, fields, withValues), fields);
      const { failed } = await reading.run({ shape, changes });
      return changes.map((change): Comparison => {
        const row = reading.answers.get(change);
        if (!row) return { kind: failed.has(change) ? 'unwritable' : 'absent' };
        const differing = row.differing.map((index) => at(fields, index).column.name);
        return {
          kind: 'stored',
          version: row.version === null ? null : BigInt(row.version.replace(/\.0*$/, '')),
          isLive: row.live,
          differing,
          ...(withValues && { values: this.#storedValues(row, fields) }),
        };
      });
    });
  }

  check(batch: CheckedBatch): Promise<SinkCheck> {
    return this.#transaction('read', async (client) => {
      const existing = await readTable(client, this.#tableName);
      const creation = existing ? undefined : createStatement(this.#newTable(batch));
      const table = existing ?? foreseeTable(this.#newTable(batch));
      const fields = layOut(batch.shape, table, this.#target.mode === 'upsert', this.#cellOptions);
      const { failed } = await new BulkWrite(client, castStatement(fields), fields.map(refusingNull)).run(
        batch,
      );
      return { creation, failed };
    });
  }

  #storedValues({ cells }: StoredRow, fields: readonly Field[]): Record<string, string | null> {
    return Object.fromEntries(
      fields.map(({ column }, index) => [
        column.name.toLowerCase(),
        storedText(cells[index] ?? null, column.baseType, this.#target.time),
      ]),
    );
  }

  get #tableName(): TableName {
    return { schema: this.#settings.schema, table: this.#target.namespace.table };
  }

  get #cellOptions(): CellOptions {
    return { time: this.#target.time, mayRound: this.#settings.onRounding === 'round' };
  }

  async #table(client: pg.ClientBase, batch: SinkBatch): Promise<Table> {
    const existing = await readTable(client, this.#tableName);
    if (existing) return existing;
    await createTable(client, this.#newTable(batch));
    const created = await readTable(client, this.#tableName);
    if (!created) throw this.#missingTable();
    return created;
  }

  /** @throws Misfit if this batch may not create the table. */
  #newTable({ shape, allColumns }: CheckedBatch): NewTable {
    if (!this.#settings.createTable || allColumns.length === 0) throw this.#missingTable();
    const keys = this.#target.mode === 'upsert' ? shape.keys.map((key) => at(shape.columns, key).name) : [];
    return { name: this.#tableName, columns: storedColumns(allColumns), keys };
  }

  #missingTable(): Misfit {
    const fix = this.#settings.createTable
      ? 'It will be created from the first whole row; these deletes carry only their key.'
      : 'Create it, or set createTable: true on the sink.';
    const { table, database } = this.#target.namespace;
    return new Misfit('MISSING_TABLE', `Table "${table}" does not exist in database "${database}". ${fix}`);
  }
}

/** Without an insert, Postgres does not apply NOT NULL itself. */
function refusingNull(field: Field): Field {
  if (!field.column.notNull) return field;
  return {
    ...field,
    text(change) {
      const text = field.text(change);
      if (text === null) throw nullNotAllowed(field.column.name);
      return text;
    },
  };
}
