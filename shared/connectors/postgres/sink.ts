import type pg from 'pg';
import { at } from '../../collections.ts';
import { Outage } from '../../errors.ts';
import type { Change, Comparison, Shape, Sink, SinkBatch, SinkTarget, WriteResult } from '../sink.ts';
import { appendOnce } from './append-once.ts';
import { BulkWrite } from './bulk-write.ts';
import type { CellOptions } from './cells.ts';
import { layOut, storedColumns } from './layout.ts';
import { PositionLedger } from './position-ledger.ts';
import { type PostgresSinkSettings, sinkSettings } from './settings.ts';
import { appendStatement, compareStatement, keyOnlyDeleteStatement, upsertStatement } from './statements.ts';
import { createTable, readTable, type Table, type TableName } from './table.ts';

export type Transaction = <Result>(work: (client: pg.ClientBase) => Promise<Result>) => Promise<Result>;

interface StoredRow {
  readonly ordinal: number;
  readonly version: string | null;
  readonly live: boolean;
  readonly differing: readonly number[];
}

/** Writes each batch in one transaction, so that an outage leaves none of it behind. */
export class PostgresSink implements Sink {
  readonly #target: SinkTarget;
  readonly #settings: PostgresSinkSettings;
  readonly #transaction: Transaction;

  constructor(target: SinkTarget, transaction: Transaction) {
    this.#target = target;
    this.#settings = sinkSettings.parse(target.settings);
    this.#transaction = transaction;
  }

  write(batch: SinkBatch): Promise<WriteResult> {
    const isUpsert = this.#target.mode === 'upsert';
    const older = this.#target.overwritesEqual ? '<=' : '<';
    const guardedStatement = batch.shape.keyOnly ? keyOnlyDeleteStatement : upsertStatement;
    return this.#transaction(async (client) => {
      const table = await this.#table(client, batch);
      const fields = layOut(batch.shape, table, isUpsert, this.#cellOptions);
      if (isUpsert) return new BulkWrite(client, guardedStatement(table, fields, older), fields).run(batch);
      const ledger = new PositionLedger(client, table, this.#target.writer);
      const append = new BulkWrite(client, appendStatement(table, fields), fields);
      return appendOnce(client, ledger, batch, (changes) => append.run({ ...batch, changes }));
    });
  }

  compare(shape: Shape, changes: readonly Change[]): Promise<Comparison[]> {
    return this.#transaction(async (client) => {
      const table = await readTable(client, this.#tableName);
      if (!table) return changes.map(() => ({ kind: 'absent' }));
      const fields = layOut(shape, table, true, this.#cellOptions);
      const reading = new BulkWrite<StoredRow>(client, compareStatement(table, fields), fields);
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
        };
      });
    });
  }

  get #tableName(): TableName {
    return { schema: this.#settings.schema, table: this.#target.namespace.table };
  }

  get #cellOptions(): CellOptions {
    return { time: this.#target.time, mayRound: this.#settings.onRounding === 'round' };
  }

  async #table(client: pg.ClientBase, { shape, allColumns }: SinkBatch): Promise<Table> {
    const name = this.#tableName;
    const existing = await readTable(client, name);
    if (existing) return existing;

    if (this.#settings.createTable && allColumns.length > 0) {
      const keys = this.#target.mode === 'upsert' ? shape.keys.map((key) => at(shape.columns, key).name) : [];
      await createTable(client, name, storedColumns(allColumns), keys);
      const created = await readTable(client, name);
      if (created) return created;
    }
    const fix = this.#settings.createTable
      ? 'It will be created from the first whole row; these deletes carry only their key.'
      : 'Create it, or set createTable: true on the sink.';
    const where = `database "${this.#target.namespace.database}"`;
    throw new Outage('MISSING_TABLE', `Table "${name.table}" does not exist in ${where}. ${fix}`);
  }
}
