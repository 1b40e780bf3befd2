import type { Change, Shape } from '../../core/changes/change.ts';
import { isStale } from '../../core/changes/newest.ts';
import { at, chunks, groupBy } from '../../core/collections.ts';
import { Misfit } from '../../core/errors.ts';
import { columnIndex } from '../../core/values/types.ts';
import { columnsToCreate } from '../new-table.ts';
import type { Failures } from '../row-errors.ts';
import {
  type CheckedBatch,
  type CompareOptions,
  type Comparison,
  type Sink,
  type SinkBatch,
  type SinkCheck,
  type SinkTarget,
  uncompared,
  type WriteResult,
} from '../sink.ts';
import { BadData } from './errors.ts';
import { guardedUpsert } from './guarded-upsert.ts';
import { type FittedRow, fitRows, type Layout, layOut, missingColumns, neededColumns } from './layout.ts';
import type { InSession, Parameters, Session } from './session.ts';
import { type PhoenixSettings, sinkSettings } from './settings.ts';
import { comparison, readStored, versionOf } from './stored-rows.ts';
import { addStatement, createStatement, newColumn, readTable, sqlNameOf, type Table } from './table.ts';
import { kindOf } from './types.ts';

const ROWS_PER_REQUEST = 100;

interface Upsert {
  readonly change: Change;
  readonly parameters: Parameters;
}

export class PhoenixSink implements Sink {
  readonly #target: SinkTarget;
  readonly #settings: PhoenixSettings;
  readonly #inSession: InSession;

  constructor(target: SinkTarget, inSession: InSession) {
    this.#target = target;
    this.#settings = sinkSettings.parse(target.settings);
    this.#inSession = inSession;
  }

  write(batch: SinkBatch): Promise<WriteResult> {
    return this.#inSession(async (session) => {
      await session.commitEachWrite();
      const layout = this.#layOut(batch.shape, await this.#readyTable(session, batch));
      const { rows, failed } = fitRows(layout, batch.changes);
      const stale = await this.#findStale(session, layout, rows);
      const fresh = rows.filter(({ change }) => !stale.has(change));
      for (const [sql, upserts] of this.#byStatement(layout, fresh))
        await this.#upsert(session, sql, upserts, failed);
      return { stale, failed };
    });
  }

  compare(shape: Shape, changes: readonly Change[], options: CompareOptions = {}): Promise<Comparison[]> {
    return this.#inSession(async (session) => {
      const table = await readTable(session, this.#target.namespace);
      if (!table && this.#settings.createTable) return changes.map(() => ({ kind: 'absent' }));
      if (!table) throw this.#noTable();
      const layout = this.#layOut(shape, this.#evolved(table, shape));
      const { rows, failed } = fitRows(layout, changes);
      const stored = await readStored(session, layout, table.columns.filter(kindOf), rows);
      const answers = new Map<Change, Comparison>();
      for (const [index, row] of rows.entries()) {
        const own = stored[index];
        answers.set(
          row.change,
          own ? comparison(layout, row, own, options.withValues ?? false) : { kind: 'absent' },
        );
      }
      return changes.map((change) => answers.get(change) ?? uncompared(failed.get(change)));
    });
  }

  check(batch: CheckedBatch): Promise<SinkCheck> {
    return this.#inSession(async (session) => {
      const existing = await readTable(session, this.#target.namespace);
      const table = existing ? this.#evolved(existing, batch.shape) : this.#newTable(batch);
      const { failed } = fitRows(this.#layOut(batch.shape, table), batch.changes);
      return existing ? { failed } : { failed, creation: createStatement(table) };
    });
  }

  /** This only counts stale changes and spares their writes. The statement is what guards the row. */
  async #findStale(session: Session, layout: Layout, rows: readonly FittedRow[]): Promise<Set<Change>> {
    const stored = await readStored(session, layout, [layout.version], rows);
    const loses = ({ version }: Change, index: number): boolean =>
      isStale(versionOf(stored[index], layout), version, this.#target.overwritesEqual);
    return new Set(rows.map(({ change }) => change).filter(loses));
  }

  #byStatement(layout: Layout, rows: readonly FittedRow[]): Map<string, Upsert[]> {
    const { overwritesEqual } = this.#target;
    const upserts = rows.map((row) => ({
      change: row.change,
      ...guardedUpsert(layout, row, overwritesEqual),
    }));
    return groupBy(upserts, ({ sql }) => sql);
  }

  async #upsert(session: Session, sql: string, upserts: readonly Upsert[], failed: Failures): Promise<void> {
    const statement = await session.prepare(sql);
    for (const chunk of chunks(upserts, ROWS_PER_REQUEST)) {
      try {
        await session.executeBatch(
          statement,
          chunk.map(({ parameters }) => parameters),
        );
      } catch (error) {
        if (!(error instanceof BadData)) throw error;
        await session.discardPending();
        await this.#upsertSingly(session, sql, chunk, failed);
      }
    }
  }

  /** The error of a batch names no row. The guard makes it harmless to send again those that landed. */
  async #upsertSingly(
    session: Session,
    sql: string,
    upserts: readonly Upsert[],
    failed: Failures,
  ): Promise<void> {
    const statement = await session.prepare(sql);
    for (const { change, parameters } of upserts) {
      try {
        await session.execute(statement, parameters);
      } catch (error) {
        if (!(error instanceof BadData)) throw error;
        await session.discardPending();
        failed.set(change, error.asRowError());
      }
    }
  }

  async #readyTable(session: Session, batch: SinkBatch): Promise<Table> {
    const read = async (): Promise<Table> => {
      const table = await readTable(session, this.#target.namespace);
      if (!table) throw this.#noTable();
      return table;
    };
    let table = await readTable(session, this.#target.namespace);
    if (!table) {
      await session.define(createStatement(this.#newTable(batch)));
      table = await read();
    }
    const added = this.#evolved(table, batch.shape).columns.slice(table.columns.length);
    // One at a time, because IF NOT EXISTS skips the whole statement when another writer added one of them.
    for (const column of added) await session.define(addStatement(table, column));
    return added.length > 0 ? read() : table;
  }

  #evolved(table: Table, shape: Shape): Table {
    if (!this.#settings.evolve) return table;
    return { ...table, columns: [...table.columns, ...missingColumns(table, shape.columns, this.#settings)] };
  }

  #newTable(batch: CheckedBatch): Table {
    if (!this.#settings.createTable) throw this.#noTable();
    const [{ shape }, given] = [batch, columnsToCreate(batch, this.#target.namespace.table)];
    const keys = shape.keys.map((key) => at(shape.columns, key));
    const others = neededColumns(given).filter(({ name }) => columnIndex(keys, name) < 0);
    const columns = [...keys, ...others].map((column) =>
      newColumn(column, keys.includes(column), this.#settings),
    );
    return { sqlName: sqlNameOf(this.#target.namespace), columns };
  }

  #layOut(shape: Shape, table: Table): Layout {
    return layOut(shape, table, this.#settings, this.#target.time);
  }

  #noTable(): Misfit {
    const name = sqlNameOf(this.#target.namespace);
    return new Misfit('NO_TABLE', `Table ${name} does not exist. Create it, or set the sink's createTable.`);
  }
}
