import type { Change, Shape } from '../../core/changes/change.ts';
import { at } from '../../core/collections.ts';
import { Misfit } from '../../core/errors.ts';
import { ACTIVE_FIELD } from '../../core/row.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { columnIndex } from '../../core/values/types.ts';
import { columnsToCreate } from '../new-table.ts';
import type {
  CheckedBatch,
  CompareOptions,
  Comparison,
  Cutoff,
  Listing,
  ListOptions,
  Sink,
  SinkBatch,
  SinkCheck,
  SinkTarget,
  WriteResult,
} from '../sink.ts';
import { appendOnce } from './append-once.ts';
import { deleteOlderStatement } from './delete-older.ts';
import type { InSession, Layout, Rows, Scanning, Session } from './dialect.ts';
import { keyConditions } from './erase-rows.ts';
import { alterationFor, altered, renamingsFor } from './evolve.ts';
import { layOut, type Rules, refusingNull, storedColumns } from './layout.ts';
import { columnNamed, listRows, type RuledTable } from './list-rows.ts';
import type { SqlSinkSettings } from './settings.ts';
import { joinComparisons, writeSplit } from './split-table.ts';
import type { NewTable, Table, TableName } from './table.ts';

/** One of the sink's tables. */
interface Part {
  readonly name: TableName;
  readonly rules: Rules;
}

/** Writes each batch in one transaction, so that an outage leaves none of it behind. */
export class SqlSink implements Sink {
  readonly canEraseByColumn = true;
  readonly #target: SinkTarget;
  readonly #settings: SqlSinkSettings;
  readonly #inSession: InSession;

  constructor(target: SinkTarget, settings: SqlSinkSettings, inSession: InSession) {
    this.#target = target;
    this.#settings = settings;
    this.#inSession = inSession;
  }

  write(batch: SinkBatch): Promise<WriteResult> {
    const older = this.#target.overwritesEqual ? '<=' : '<';
    return this.#inSession('write', async (session) => {
      const layouts: Layout[] = [];
      for (const part of this.#parts(session)) {
        const table = await this.#readyTable(session, part, batch);
        layouts.push({ table, fields: layOut(batch.shape, table, part.rules) });
      }
      const [own, versions] = [at(layouts, 0), layouts[1]];
      if (versions) return writeSplit(session, [own, versions], batch, older);
      if (this.#target.mode === 'upsert') return session.upsert(own, batch, older);
      const ledger = session.ledger(own.table, this.#target.writer, this.#settings.keepPositionsDays);
      return appendOnce(session, ledger, batch, (changes) => session.insert(own, { ...batch, changes }));
    });
  }

  compare(
    shape: Shape,
    changes: readonly Change[],
    { withValues, withPlace }: CompareOptions = {},
  ): Promise<Comparison[]> {
    return this.#inSession('read', async (session) => {
      const answers: Comparison[][] = [];
      for (const { name, rules } of this.#parts(session)) {
        const table = await session.readTable(name);
        if (!table) return changes.map(() => ({ kind: 'absent' }));
        const fields = layOut(shape, this.#asEvolved(table, { shape, changes }, rules), {
          ...rules,
          isUpsert: true,
        });
        answers.push(
          await compareWith(
            session,
            { table, fields },
            { shape, changes },
            withValues ? this.#target.time : undefined,
            withPlace,
          ),
        );
      }
      const [own, versions] = [at(answers, 0), answers[1]];
      return versions ? own.map((row, index) => joinComparisons(row, at(versions, index))) : own;
    });
  }

  check(batch: CheckedBatch): Promise<SinkCheck> {
    return this.#inSession('read', async (session) => {
      const [creations, failures]: [string[], WriteResult['failed'][]] = [[], []];
      for (const part of this.#parts(session)) {
        const existing = await session.readTable(part.name);
        if (!existing) creations.push(session.dialect.createStatement(this.#newTable(part, batch)));
        const table = existing
          ? this.#asEvolved(existing, batch, part.rules)
          : session.dialect.foreseeTable(this.#newTable(part, batch));
        const fields = layOut(batch.shape, table, part.rules).map(refusingNull);
        const changes = batch.changes.filter(
          ({ operation }) => part.rules.holds !== 'rows' || operation !== 'd',
        );
        failures.push((await session.check({ table, fields }, { ...batch, changes })).failed);
      }
      return {
        creation: creations.join(';\n') || undefined,
        failed: new Map(failures.flatMap((own) => [...own])),
      };
    });
  }

  deleteOlder(cutoff: Cutoff): Promise<number | undefined> {
    return this.#inSession('write', async (session) => {
      const [own, versions] = this.#parts(session);
      if (!own || versions || !session.updateAll) return undefined;
      const table = await session.readTable(own.name);
      return table ? session.updateAll(deleteOlderStatement(table, cutoff, own.rules)) : 0;
    });
  }

  list(
    keys: readonly string[],
    after: string | undefined,
    options?: ListOptions,
  ): Promise<Listing | undefined> {
    return this.#inSession('read', async (session) => {
      if (!session.scanning) return undefined;
      const tables: RuledTable[] = [];
      for (const { name, rules } of this.#parts(session)) {
        const table = await session.readTable(name);
        if (!table) break;
        tables.push({ table, rules });
      }
      const [own, versions] = tables;
      return own ? listRows(session.scanning, own, versions, keys, { after, ...options }) : { rows: [] };
    });
  }

  erase(shape: Shape, changes: readonly Change[], isDryRun: boolean): Promise<number | undefined> {
    return this.#removeWhere(isDryRun, (scanning, table, rules) =>
      keyConditions(scanning, table, rules, { shape, changes }),
    );
  }

  eraseDeleted(): Promise<number | undefined> {
    return this.#removeWhere(false, (_scanning, table, rules) => {
      const active = columnNamed(table, ACTIVE_FIELD, rules);
      return active ? [`${rules.dialect.quoteName(active.name)} = '0'`] : [];
    });
  }

  /** Counts the rows of its own table, and not those of a version table. */
  #removeWhere(
    isDryRun: boolean,
    conditionsFor: (scanning: Scanning, table: Table, rules: Rules) => string[] | undefined,
  ): Promise<number | undefined> {
    return this.#inSession(isDryRun ? 'read' : 'write', async (session) => {
      const { scanning, updateAll } = session;
      if (!scanning || !updateAll) return undefined;
      let total = 0;
      for (const { name, rules } of this.#parts(session)) {
        const table = await session.readTable(name);
        const conditions = table ? conditionsFor(scanning, table, rules) : [];
        if (!conditions && rules.holds !== 'versions') return undefined;
        for (const condition of conditions ?? []) {
          const rows = `from ${table?.sqlName} where ${condition}`;
          const count = isDryRun
            ? Number(await scanning.rows(`select count(*) ${rows}`))
            : await updateAll(`delete ${rows}`);
          if (rules.holds !== 'versions') total += count;
        }
      }
      return total;
    });
  }

  #parts({ dialect }: Session): Part[] {
    const [settings, { time, mode, namespace, caution, renames }] = [this.#settings, this.#target];
    const common = {
      dialect,
      settings,
      time,
      caution,
      renames,
      mayRound: settings.onRounding === 'round',
      isUpsert: mode === 'upsert',
    };
    const part = (table: string, holds: Rules['holds']): Part => ({
      name: { schema: settings.schema, table },
      rules: { ...common, holds },
    });
    return settings.versionTable
      ? [part(namespace.table, 'rows'), part(settings.versionTable, 'versions')]
      : [part(namespace.table, 'everything')];
  }

  #asEvolved(table: Table, rows: Rows, rules: Rules): Table {
    const alteration = alterationFor(table, rows, rules);
    return alteration ? altered(table, alteration) : table;
  }

  async #readyTable(session: Session, part: Part, batch: SinkBatch): Promise<Table> {
    const read = async (): Promise<Table> => {
      const table = await session.readTable(part.name);
      if (!table) throw this.#missingTable(part);
      return table;
    };
    const existing = await session.readTable(part.name);
    if (!existing) {
      await session.createTable(this.#newTable(part, batch));
      this.#target.caution?.('LACKS_EARLIER_ROWS');
    }
    const table = existing ?? (await read());
    if (!alterationFor(table, batch, part.rules) && renamingsFor(table, batch, part.rules).length === 0)
      return table;
    await session.exclusively(async () => {
      // Another writer may have made the change while this one waited.
      for (const statement of renamingsFor(await read(), batch, part.rules)) await session.run(statement);
      const current = await read();
      const alteration = alterationFor(current, batch, part.rules);
      if (alteration) await session.alterTable(current, alteration);
    });
    return read();
  }

  /** @throws Misfit if this batch may not create the table. */
  #newTable(part: Part, batch: CheckedBatch): NewTable {
    if (!this.#settings.createTable) throw this.#missingTable(part);
    const [{ shape }, columns] = [batch, columnsToCreate(batch, part.name.table)];
    const keys = part.rules.isUpsert ? shape.keys.map((key) => at(shape.columns, key).name) : [];
    return { name: part.name, columns: storedColumns(columns, keys, part.rules), keys };
  }

  #missingTable({ name: { table } }: Part): Misfit {
    const fix = 'Create it, or set createTable: true on the sink.';
    const { database } = this.#target.namespace;
    return new Misfit('MISSING_TABLE', `Table "${table}" does not exist in database "${database}". ${fix}`);
  }
}

/** A column that `evolve` has yet to add holds null, and one that is never updated is free to differ. */
async function compareWith(
  session: Session,
  { table, fields }: Layout,
  rows: Rows,
  valuesIn: TimeSettings | undefined,
  withPlace: boolean | undefined,
): Promise<Comparison[]> {
  const names = new Set(table.columns.map(({ name }) => name));
  const present = fields.filter(({ column }) => names.has(column.name));
  const unborn = fields.filter(({ column }) => !names.has(column.name));
  const fixed = new Set(fields.flatMap(({ isFixed, name }) => (isFixed ? name : [])));
  const answers = await session.compare({ table, fields: present }, rows, valuesIn, withPlace);
  if (unborn.length + fixed.size === 0) return answers;
  return answers.map((answer, index) => {
    if (answer.kind !== 'stored') return answer;
    const { values } = at(rows.changes, index);
    const filled = unborn
      .map(({ name }) => name)
      .filter((name) => values[columnIndex(rows.shape.columns, name)] !== null);
    return { ...answer, differing: [...answer.differing, ...filled].filter((name) => !fixed.has(name)) };
  });
}
