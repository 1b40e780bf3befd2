import type { Change, Shape } from '../../core/changes/change.ts';
import { isStale } from '../../core/changes/newest.ts';
import { keepsOthers } from '../../core/changes/partial-rows.ts';
import { at } from '../../core/collections.ts';
import { Misfit } from '../../core/errors.ts';
import { ID_FIELD } from '../../core/row.ts';
import { encodeEach, type Failures } from '../row-errors.ts';
import {
  type CheckedBatch,
  type CompareOptions,
  type Comparison,
  type Listing,
  type Sink,
  type SinkCheck,
  type SinkTarget,
  uncompared,
  type WriteResult,
} from '../sink.ts';
import { createStatement, withoutAdditions } from './evolve.ts';
import {
  addition,
  cellsOf,
  type FilledColumn,
  filledColumns,
  keyNames,
  neededColumns,
  storedName,
  type WritableColumn,
  writable,
} from './layout.ts';
import { quotedName } from './quoting.ts';
import { repairSettings } from './replicas.ts';
import { type Cells, writeRows } from './row-binary.ts';
import { eraseRows, listRows } from './scan.ts';
import { type ClickHouseSinkSettings, sinkSettings } from './settings.ts';
import { comparison, readStored, versionOf } from './stored-rows.ts';
import { describeTable, type Execute, findColumn, requireReplacing, type Table } from './table.ts';

interface Encoded {
  readonly filled: readonly FilledColumn[];
  readonly rows: ReadonlyMap<Change, Cells>;
  readonly failed: Failures;
}

export class ClickHouseSink implements Sink {
  readonly canEraseByColumn = true;
  readonly #target: SinkTarget;
  readonly #settings: ClickHouseSinkSettings;
  readonly #execute: Execute;

  constructor(target: SinkTarget, execute: Execute) {
    this.#target = target;
    this.#settings = sinkSettings.parse(target.settings);
    this.#execute = execute;
  }

  async write(batch: CheckedBatch): Promise<WriteResult> {
    const table = await this.#readyTable(batch);
    const encoded = this.#encode(table, batch.shape, batch.changes);
    if (this.#target.mode === 'upsert')
      return { stale: await this.#upsert(table, batch.shape, encoded), failed: encoded.failed };
    await this.#insert(table, encoded.filled, [...encoded.rows.values()]);
    return { stale: new Set(), failed: encoded.failed };
  }

  async check(batch: CheckedBatch): Promise<SinkCheck> {
    const table = await this.#describe();
    if (!table) return { creation: this.#creation(batch), failed: new Map() };
    const { shape, changes } = withoutAdditions(table, batch.shape, batch.changes, this.#settings);
    const { failed } = this.#encode(table, shape, changes);
    return {
      failed: new Map(
        changes.flatMap((change, index) => {
          const failure = failed.get(change);
          return failure ? [[at(batch.changes, index), failure]] : [];
        }),
      ),
    };
  }

  async compare(whole: Shape, all: readonly Change[], options?: CompareOptions): Promise<Comparison[]> {
    const table = await this.#describe();
    if (!table && !this.#settings.createTable) throw this.#missingTable();
    if (!table) return all.map(() => ({ kind: 'absent' }));
    const { shape, changes } = withoutAdditions(table, whole, all, this.#settings);
    const added = [...whole.columns.entries()].filter(([, column]) => !shape.columns.includes(column));
    const { filled, rows, failed } = this.#encode(table, shape, changes);
    const stored = await readStored(this.#execute, table, filled, [...rows.values()]);
    const storedOf = new Map([...rows.keys()].map((change, index) => [change, stored[index]]));
    return changes.map((change, position) => {
      const [row, old] = [rows.get(change), storedOf.get(change)];
      if (!row || !old) return uncompared(failed.get(change));
      const unstored = added
        .filter(([index]) => at(all, position).values[index] !== null)
        .map(([, { name }]) => name);
      return comparison(filled, row, old, unstored, options);
    });
  }

  async list(keys: readonly string[], after: string | undefined): Promise<Listing> {
    const table = await this.#describe();
    return table
      ? listRows(this.#execute, table, { keys, after }, this.#settings, this.#target.time)
      : { rows: [] };
  }

  async erase(shape: Shape, changes: readonly Change[], isDryRun: boolean): Promise<number> {
    const table = await this.#describe();
    return table ? eraseRows(this.#execute, table, { shape, changes }, this.#settings, isDryRun) : 0;
  }

  /**
   * The engine is the guard: of two rows that race past this read, it keeps the greater version. The read is
   * there because the engine replaces whole rows, and lets the later of two equal versions win.
   */
  async #upsert(table: Table, shape: Shape, { filled, rows }: Encoded): Promise<Set<Change>> {
    const unfilled = table.columns.filter(({ name }) => !filled.some((own) => own.name === name));
    // A delete is not held up by a column whose last value cannot be copied.
    const others = keepsOthers(shape)
      ? unfilled.filter(({ codec }) => codec || !shape.keyOnly).map(writable)
      : [];
    const stored = await readStored(this.#execute, table, filled, [...rows.values()], others);
    const [stale, whole, merged] = [new Set<Change>(), [] as Cells[], [] as Cells[]];
    for (const [index, [change, row]] of [...rows].entries()) {
      const old = stored[index];
      const held = old ? versionOf(filled, old) : null;
      if (isStale(held, change.version, this.#target.overwritesEqual)) stale.add(change);
      else if (old && keepsOthers(shape)) merged.push([...row, ...old.slice(filled.length)]);
      else whole.push(row);
    }
    await this.#insert(table, filled, whole);
    await this.#insert(table, [...filled, ...others], merged);
    return stale;
  }

  async #insert(table: Table, columns: readonly WritableColumn[], rows: readonly Cells[]): Promise<void> {
    if (rows.length === 0) return;
    const names = columns.map(({ name }) => quotedName(name));
    const settings = this.#target.overwritesEqual ? repairSettings(table) : '';
    await this.#execute(
      `insert into ${quotedName(table.name)} (${names}) ${settings} format RowBinary`,
      writeRows(columns, rows),
    );
  }

  #encode(table: Table, shape: Shape, changes: readonly Change[]): Encoded {
    if (this.#target.mode === 'upsert')
      requireReplacing(table, keyNames(shape, this.#settings), storedName(ID_FIELD, this.#settings));
    const filled = filledColumns(table, shape, this.#settings);
    const { encoded, failed } = encodeEach(
      changes,
      (change) => [change, cellsOf(filled, change, this.#settings)] as const,
    );
    return { filled, rows: new Map(encoded), failed };
  }

  /** RowBinary names no types, so the table is read afresh for each batch. */
  async #readyTable(batch: CheckedBatch): Promise<Table> {
    const found = await this.#describe();
    const statements = found
      ? neededColumns(batch.shape.columns, this.#settings)
          .filter(({ name }) => this.#settings.evolve && !findColumn(found, name))
          .map((column) => addition(found, column))
      : [this.#creation(batch)];
    for (const statement of statements) await this.#execute(statement);
    const table = statements.length > 0 ? await this.#describe() : found;
    if (!table) throw this.#missingTable();
    return table;
  }

  #creation(batch: CheckedBatch): string {
    if (!this.#settings.createTable) throw this.#missingTable();
    return createStatement(this.#target, batch, this.#settings);
  }

  #describe(): Promise<Table | undefined> {
    return describeTable(this.#execute, this.#target.namespace.table, this.#target.time);
  }

  #missingTable(): Misfit {
    const { database, table } = this.#target.namespace;
    return new Misfit(
      'MISSING_TABLE',
      `Table "${table}" does not exist in database "${database}". Create it, or set createTable.`,
    );
  }
}
