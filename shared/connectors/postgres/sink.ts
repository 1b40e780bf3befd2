import type pg from 'pg';
import { at } from '../../collections.ts';
import { Outage } from '../../errors.ts';
import type { Sink, SinkBatch, SinkTarget, WriteResult } from '../sink.ts';
import { BulkWrite } from './bulk-write.ts';
import { layOut, storedColumns } from './layout.ts';
import { type PostgresSinkSettings, sinkSettings } from './settings.ts';
import { appendStatement, keyOnlyDeleteStatement, upsertStatement } from './statements.ts';
import { createTable, readTable, type Table } from './table.ts';

export type Transaction = <Result>(work: (client: pg.ClientBase) => Promise<Result>) => Promise<Result>;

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
    const cellOptions = { time: this.#target.time, mayRound: this.#settings.onRounding === 'round' };
    const guardedStatement = batch.shape.keyOnly ? keyOnlyDeleteStatement : upsertStatement;
    const statementFor = isUpsert ? guardedStatement : appendStatement;
    return this.#transaction(async (client) => {
      const table = await this.#table(client, batch);
      const fields = layOut(batch.shape, table, isUpsert, cellOptions);
      return new BulkWrite(client, statementFor(table, fields), fields).run(batch);
    });
  }

  async #table(client: pg.ClientBase, { shape, allColumns }: SinkBatch): Promise<Table> {
    const name = { schema: this.#settings.schema, table: this.#target.namespace.table };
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
