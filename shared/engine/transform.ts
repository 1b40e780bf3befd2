import { completes, type Update, withLeftKeys } from '../core/changes/moved-keys.ts';
import { isFiller } from '../core/changes/partial-rows.ts';
import { at, concatenated, groupBy } from '../core/collections.ts';
import { asOutage, Outage, RowError } from '../core/errors.ts';
import { ID_FIELD, OPERATION_FIELD, type Row } from '../core/row.ts';
import { type Column, columnIndex } from '../core/values/types.ts';
import type { Flow } from '../spec/flow.ts';
import type { FlowBatch } from './flow-batch.ts';
import type { FlowPlan, KeyPath, Path } from './flow-plan.ts';
import { KeyFit } from './key-fit.ts';
import { type FlowChange, type Output, OWN_KEY, SettingError } from './output.ts';
import type { StepContext } from './steps/step.ts';

/** What all the steps share for one batch. */
export type StepsRun = Required<Omit<StepContext, 'reject'>> & {
  /** Hears of the delete that each dropped row would have become with `onFiltered: delete`. */
  readonly onRejected?: (deletion: FlowChange) => void;
};

interface PathOptions {
  /** For rows that only lend their keys. If one has none, no row was ever stored under it. */
  readonly quietly?: boolean;
  /** Leaves out the rows to which a step gives another `ums_op_` than `d`. */
  readonly onlyDeletes?: boolean;
}

/** Takes the source rows of one schema through a Flow's steps, and decides those that go no further. */
export class Transformation {
  readonly #flow: Flow;
  readonly #plan: FlowPlan;
  readonly #schema: readonly Column[];
  readonly #batch: FlowBatch;
  readonly #context: Required<StepContext> & StepsRun;
  readonly #operationIndex: number;
  readonly #keys: KeyFit;

  constructor(flow: Flow, plan: FlowPlan, batch: FlowBatch, run: StepsRun) {
    this.#flow = flow;
    this.#plan = plan;
    this.#schema = plan.input;
    this.#batch = batch;
    this.#context = { ...run, reject: (origin, error) => batch.fail(origin, error) };
    this.#operationIndex = columnIndex(plan.input, OPERATION_FIELD);
    this.#keys = new KeyFit(plan.input, batch);
  }

  async run(given: readonly Row[]): Promise<readonly FlowChange[]> {
    const rows = padded(given, this.#schema.length);
    const { keysOnly } = this.#plan;
    if (!keysOnly) return this.#runWholeRows(rows);
    this.#keys.noticeUnwatched(rows, keysOnly);
    const { deletes, others } = await this.#deleteByKey(rows, keysOnly);
    const changes = concatenated([await this.#runWholeRows(others), deletes]);
    for (const { operation, origin } of changes)
      if (operation === 'd' && typeof origin === 'number') this.#keys.requireSent(origin, keysOnly);
    return this.#batch.withoutFailed(changes);
  }

  /** The `others` are the rows that are still to go through the steps. */
  async #deleteByKey(
    rows: readonly Row[],
    path: KeyPath,
  ): Promise<{ deletes: readonly FlowChange[]; others: readonly Row[] }> {
    const byKey = rows.filter((row) => this.#goesByKey(row, path));
    if (byKey.length === 0) return { deletes: [], others: rows };
    const deletes = await this.#runPath(path, byKey, { onlyDeletes: true });
    const settled = new Set(byKey);
    // A step has turned these into something else, which needs their other columns.
    for (const row of this.#withoutOutput(byKey, deletes)) {
      if (this.#isBare(row, path)) this.#batch.decide(row.origin, 'filtered');
      else settled.delete(row);
    }
    return { deletes, others: rows.filter((row) => !settled.has(row)) };
  }

  /** An update that changes the sink's key has to delete the old one, even if its new row is filtered out. */
  async #deleteOldKeys(updates: readonly Update[], path: KeyPath): Promise<readonly FlowChange[]> {
    const rows = updates.map(({ row, earlier }) => ({ ...row, origin: earlier.origin }));
    const present = await this.#runPath(path, rows, { quietly: true });
    const reached = await this.#thatReachedSink(
      updates.map(({ earlier }) => earlier),
      path,
    );
    const deletes = await this.#runPath(path, reached, { quietly: true, onlyDeletes: true });
    return withLeftKeys(deletes, present).map((change) => ({ ...change, leavesKey: true }));
  }

  /** Where source rows share a sink row, one that the steps reject has no say in it. */
  async #thatReachedSink(rows: readonly Row[], path: KeyPath): Promise<readonly Row[]> {
    const { wholeRows } = this.#plan;
    const sharing = new Set(rows.filter((row) => this.#keys.ownsSinkRow(row, path) === false));
    if (sharing.size === 0 || wholeRows instanceof Error) return rows;
    const passed = await this.#runPath(wholeRows, [...sharing], { quietly: true });
    const rejected = new Set(this.#withoutOutput([...sharing], passed));
    return rows.filter((row) => !rejected.has(row));
  }

  async #runWholeRows(rows: readonly Row[]): Promise<readonly FlowChange[]> {
    const { wholeRows, keysOnly } = this.#plan;
    if (wholeRows instanceof Error) {
      const failure =
        wholeRows instanceof RowError ? wholeRows : (this.#missingSystemField() ?? asOutage(wholeRows));
      const lacksKey = wholeRows instanceof SettingError && wholeRows.path.at(-1) === 'keys';
      const ofDelete = lacksKey ? new Outage(failure.code, `${failure.message} ${OWN_KEY}`) : failure;
      for (const { values, origin } of rows)
        this.#batch.fail(
          origin,
          values[this.#operationIndex] === 'd' && failure instanceof Outage ? ofDelete : failure,
        );
      return [];
    }
    const changes = await this.#runPath(wholeRows, rows);
    const rejected = this.#withoutOutput(rows, changes);
    for (const row of rejected)
      this.#batch.decide(row.origin, this.#isBeforeImage(row) ? 'skipped' : 'filtered');
    if (this.#flow.sink.mode === 'append') return changes;

    const deletes: Row[] =
      this.#flow.onFiltered === 'delete' ? rejected.filter((row) => !this.#isBeforeImage(row)) : [];
    const deletions = keysOnly ? await this.#runPath(keysOnly, deletes) : [];
    if (keysOnly && this.#flow.onFiltered === 'drop') await this.#reportRejected(rejected, keysOnly);
    const left = keysOnly
      ? await this.#deleteOldKeys(this.#updatesByKey(rows, rejected, keysOnly), keysOnly)
      : [];
    return concatenated([this.#resolveBeforeImages(changes), deletions, left]);
  }

  async #reportRejected(rejected: readonly Row[], path: KeyPath): Promise<void> {
    const { onRejected } = this.#context;
    if (!onRejected) return;
    const own = rejected.filter(
      (row) => !this.#isBeforeImage(row) && this.#keys.ownsSinkRow(row, path) !== false,
    );
    for (const deletion of await this.#runPath(path, own, { quietly: true })) onRejected(deletion);
  }

  /** Leaves out a before-image that has passed the steps together with its update, and so is among the changes. */
  #updatesByKey(rows: readonly Row[], rejected: readonly Row[], { keyColumns }: KeyPath): Update[] {
    if (rejected.length === 0 && !this.#batch.hasEarlierRows) return [];
    const origins = new Set(rejected.map(({ origin }) => origin));
    return this.#batch
      .updatesAmong(rows, this.#schema, keyColumns)
      .filter(
        ({ row, earlier }) =>
          row.origin === earlier.origin || origins.has(row.origin) || origins.has(earlier.origin),
      );
  }

  async #runPath(
    path: Path,
    input: readonly Row[],
    { quietly, onlyDeletes }: PathOptions = {},
  ): Promise<readonly FlowChange[]> {
    const context = quietly ? { ...this.#context, reject() {} } : this.#context;
    let rows: readonly Row[] = input;
    for (const step of path.steps) {
      if (input.length === 0) break;
      rows = this.#batch.withoutFailed(await step.run(rows, context));
      if (!step.countsItsValues) context.budget.requireRoomFor(rows);
    }
    if (onlyDeletes) rows = rows.filter((row) => path.output.isDelete(row));
    const changes = changesOf(rows, path.output, context);
    // A source row that became several rows fails as a whole, so that a redrive repeats none of them.
    return this.#batch.withoutFailed(changes);
  }

  /** An upsert has no use for a before-image, unless it is the only word of a key to delete. */
  #resolveBeforeImages(changes: readonly FlowChange[]): readonly FlowChange[] {
    if (!changes.some(({ operation }) => operation === 'b')) return changes;
    const bySource = groupBy(changes, ({ origin }) => origin);
    return changes.flatMap((change) => {
      if (change.operation !== 'b') return [change];
      const { origin, shape, values } = change;
      this.#batch.decide(origin, 'skipped');
      const update = bySource.get((origin as number) + 1);
      if (!update?.every((next) => completes(next, change))) return [];
      const deleted = values.with(columnIndex(shape.columns, OPERATION_FIELD), 'd');
      return withLeftKeys(
        [{ ...change, operation: 'd', values: deleted }],
        update.map(({ key }) => ({ key, origin })),
      );
    });
  }

  #withoutOutput(rows: readonly Row[], changes: readonly FlowChange[]): Row[] {
    const reached = new Uint8Array(rows.length > 0 ? (at(rows, rows.length - 1).origin as number) + 1 : 0);
    for (const { origin } of changes) {
      if (typeof origin === 'number') reached[origin] = 1;
      else for (const source of origin) reached[source] = 1;
    }
    return rows.filter(({ origin }) => !reached[origin as number] && !this.#batch.hasFailed(origin));
  }

  /**
   * A delete goes past the filters if it has nothing but its key. So does one whose other values may be made up,
   * provided that the sink's row is its own. If it is not, the sink's key is among those values, so they are real.
   */
  #goesByKey(row: Row, path: KeyPath): boolean {
    const { values } = row;
    if (values[this.#operationIndex] !== 'd') return false;
    if (this.#isBare(row, path)) return true;
    const isDoubtful = path.otherColumns.every((index) => values[index] === null || this.#schema[index]?.gap);
    if (!isDoubtful) return false;
    return (
      this.#keys.ownsSinkRow(row, path) ??
      path.otherColumns.every((index) => isFiller(String(values[index] ?? '')))
    );
  }

  #isBare({ values }: Row, { otherColumns }: KeyPath): boolean {
    return otherColumns.every((index) => values[index] === null);
  }

  #isBeforeImage({ values }: Row): boolean {
    return values[this.#operationIndex] === 'b';
  }

  /** No edit of the Flow's SQL was at fault if the message itself cannot be upserted. */
  #missingSystemField(): RowError | undefined {
    const missing = [ID_FIELD, OPERATION_FIELD].find((name) => columnIndex(this.#schema, name) < 0);
    if (!missing || this.#flow.sink.mode === 'append') return undefined;
    const fix = 'Add the field, compute it in a SQL step, or use mode: append.';
    return new RowError('NO_SYSTEM_FIELD', `The message lacks "${missing}", which an upsert needs. ${fix}`);
  }
}

function changesOf(rows: readonly Row[], output: Output, context: StepContext): FlowChange[] {
  const changes: FlowChange[] = new Array(rows.length);
  let count = 0;
  for (const row of rows) {
    try {
      changes[count] = output.change(row);
      count++;
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      context.reject(row.origin, error);
    }
  }
  changes.length = count;
  return changes;
}

function padded(rows: readonly Row[], width: number): readonly Row[] {
  const missing = new Array<null>(width - (rows[0]?.values.length ?? width)).fill(null);
  return missing.length === 0
    ? rows
    : rows.map(({ values, origin }) => ({ values: [...values, ...missing], origin }));
}
