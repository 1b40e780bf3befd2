import type { Change, Shape } from '../../core/changes/change.ts';
import { at, chunks } from '../../core/collections.ts';
import { DEADLINE, Misfit, Outage, Overload, RowError } from '../../core/errors.ts';
import { TIME_FIELD } from '../../core/row.ts';
import { type Column, columnIndex } from '../../core/values/types.ts';
import { areSameKeys } from '../../spec/view.ts';
import type {
  CompareOptions,
  Comparison,
  Cutoff,
  Listing,
  Sink,
  SinkBatch,
  WriteResult,
} from '../../stores/sink.ts';
import { isOlder, LISTED_ROWS } from '../../stores/sink.ts';
import type { RowChange, StoredRow } from '../../stores/view-state.ts';
import type { FlowPorts, SinkOptions } from '../flow-ports.ts';
import { hasSameSink } from './adopt.ts';
import { removeRows, rowsWithKeys } from './erasing.ts';
import { guard, type Verdict } from './guard.ts';
import { hasWholeRows, type StoredInput } from './head.ts';
import { asVersions, eventsIn, keyed } from './input-changes.ts';
import {
  ACTIVE_COLUMN,
  type Identified,
  type InputRow,
  inputRowOf,
  isLive,
  learnColumns,
  payloadOf,
  ROW_PLACES,
  rowMaker,
  versionIn,
} from './input-rows.ts';
import { lostColumns } from './lost-columns.ts';
import type { Delta } from './operators/operator.ts';
import { PAGE_ROWS } from './operators/tables.ts';
import type { Session } from './session.ts';
import type { ViewState } from './state.ts';
import { EDIT_PENDING, Upkeep } from './upkeep.ts';

/** Which of a view's inputs, and the keys that its messages have. */
export interface InputUse {
  readonly name: string;
  readonly history?: boolean;
  /** Empty for events. */
  readonly keys: readonly string[];
}

/** What a batch shows of an input. */
export interface Sighting extends InputUse {
  readonly columns: readonly Column[];
  readonly isSparse: boolean;
  /** They are those of a delete. */
  readonly hasOnlyKeys?: boolean;
}

/** A row that only the next generation saw would count as history there, and send no alert. */
const ALERTS_PENDING = new Outage(
  'EDIT_PENDING',
  'The view is being built. These rows land after that, so that their alerts are sent.',
);

const MAX_ROWS_AT_ONCE = 5 * PAGE_ROWS;

/** An input's table in the state, as a sink. So the pipeline orders its changes just as it does for any table. */
export class InputSink implements Sink {
  readonly canKeepLater = true;
  readonly canEraseByColumn = true;
  readonly #state: ViewState;
  readonly #use: InputUse;
  readonly #ports: FlowPorts;
  readonly #options: SinkOptions;

  /** With `repair`, an equal version is overwritten too. */
  constructor(state: ViewState, use: InputUse, ports: FlowPorts, options: SinkOptions) {
    this.#state = state;
    this.#use = use;
    this.#ports = ports;
    this.#options = options;
  }

  async write(batch: SinkBatch): Promise<WriteResult> {
    const result = { stale: new Set<Change>(), failed: new Map<Change, RowError | Outage>() };
    const isEvents = this.#use.keys.length === 0;
    for (const change of isEvents ? batch.changes : [])
      if (change.operation !== 'i') result.failed.set(change, this.#notAnEvent());
    const [shape, changes] = isEvents
      ? [batch.shape, eventsIn(batch).filter(({ change }) => !result.failed.has(change))]
      : this.#keyed(batch.shape, batch.changes);
    for (const some of chunks(changes, MAX_ROWS_AT_ONCE))
      await this.#writeOrHalve({ ...batch, shape }, some, result);
    return result;
  }

  async compare(
    given: Shape,
    changes: readonly Change[],
    { withValues }: CompareOptions = {},
  ): Promise<Comparison[]> {
    const [shape, identified] = this.#keyed(given, changes);
    const comparisons = await this.#state.read(this.#ports, async (session) => {
      const input = inputIn(session, this.#state, this.#use);
      learnColumns(input, shape.columns);
      const [stored, rowOf] = [
        await session.rowsOf(input).get(identified.map(({ id }) => id)),
        rowMaker(input, shape),
      ];
      return identified.map((own): Comparison => {
        const found = stored.get(own.id);
        return found
          ? comparisonOf(
              found,
              rowOf({ ...own, isLive: true }, found),
              withValues ? input.columns : [],
              input,
              shape,
            )
          : { kind: 'absent' };
      });
    });
    return comparisons ?? changes.map(() => ({ kind: 'absent' }));
  }

  async list(keys: readonly string[], after = ''): Promise<Listing> {
    const listing = await this.#state.read(this.#ports, async (session) => {
      const input = inputIn(session, this.#state, this.#use);
      const places = keys.map((name) => ROW_PLACES.columns + columnIndex(input.columns, name));
      const stored = await session.rowsOf(input).scan(after, LISTED_ROWS);
      const rows = stored
        .map(inputRowOf)
        .filter(isLive)
        .map((row) => ({
          place: row[ROW_PLACES.id] ?? '',
          key: places.map((place) => row[place] ?? ''),
          version: row[ROW_PLACES.version] ?? null,
          time: row[ROW_PLACES.time] ?? null,
        }));
      return { rows, next: stored[LISTED_ROWS - 1]?.id };
    });
    return listing ?? { rows: [] };
  }

  async erase(shape: Shape, changes: readonly Change[], isDryRun: boolean): Promise<number> {
    const found =
      (await this.#state.read(this.#ports, (session) =>
        rowsWithKeys(session, inputIn(session, this.#state, { name: this.#use.name }), shape, changes),
      )) ?? [];
    for (const { table, ids } of isDryRun ? [] : found)
      for (const some of chunks(ids, PAGE_ROWS))
        await this.#state.write(this.#ports, this.#options, (session) =>
          removeRows(session, inputIn(session, this.#state, { name: this.#use.name }), table, some),
        );
    return found.reduce((total, { ids }) => total + ids.length, 0);
  }

  async deleteOlder(cutoff: Cutoff): Promise<number> {
    let count = 0;
    for (let afterId: string | undefined = ''; afterId !== undefined; ) {
      const page: { lastId?: string; deleted: number } = await this.#state.write(
        this.#ports,
        this.#options,
        async (session) => {
          const input = inputIn(session, this.#state, { name: this.#use.name });
          const rows = await session.rowsOf(input).scan(afterId ?? '', PAGE_ROWS);
          const older = rows.filter((row) => isLiveAndOlder(row, cutoff));
          const changes = older.map((before) => ({
            id: before.id,
            before,
            after: { payload: payloadOf([String(versionIn(before)), cutoff.time]) },
          }));
          await this.#commit(session, input, changes, new Map(older.map(({ id }) => [id, undefined])));
          return { lastId: rows[PAGE_ROWS - 1]?.id, deleted: older.length };
        },
      );
      [afterId, count] = [page.lastId, count + page.deleted];
    }
    await new Upkeep(this.#state, this.#ports, this.#options).afterBatch();
    return count;
  }

  #keyed(shape: Shape, changes: readonly Change[]): [Shape, Identified[]] {
    const own = keyed(shape, changes);
    return this.#use.history ? asVersions(shape, own) : [shape, own];
  }

  /** One change that is too much by itself is parked, and nothing is gained by looking for a culprit beside it. */
  async #writeOrHalve(
    batch: SinkBatch,
    changes: readonly Identified[],
    result: { stale: Set<Change>; failed: Map<Change, RowError | Outage> },
  ): Promise<void> {
    try {
      const { stale, late, failed } = await this.#state.write(this.#ports, this.#options, (session) =>
        this.#merge(session, batch, changes),
      );
      for (const change of stale) result.stale.add(change);
      for (const [change, error] of late) result.failed.set(change, error);
      for (const { id, change } of failed.size > 0 ? changes : [])
        if (failed.has(id)) this.#options.onErrorRow?.(change.origin);
    } catch (error) {
      if (!(error instanceof Overload) || error === DEADLINE) throw error;
      if (changes.length === 1)
        result.failed.set(
          at(changes, 0).change,
          new Outage(error.code, error.message, { detail: error.detail }),
        );
      else
        for (const half of chunks(changes, Math.ceil(changes.length / 2)))
          await this.#writeOrHalve(batch, half, result);
    }
  }

  async #merge(
    session: Session,
    batch: SinkBatch,
    identified: readonly Identified[],
  ): Promise<Pick<Verdict, 'stale' | 'late'> & { failed: ReadonlySet<string> }> {
    const input = inputIn(session, this.#state, this.#use);
    learn(input, {
      ...this.#use,
      columns: batch.shape.columns,
      hasOnlyKeys: batch.shape.keyOnly,
      isSparse: false,
    });
    const wanted = await session.wanted();
    if (wanted instanceof Misfit && !session.head.serving && !this.#options.isBackfill) throw wanted;
    const sendsAlerts = session.head.wanted.alertAfterMs !== undefined && !this.#options.isBackfill;
    if (sendsAlerts && !session.head.serving?.tables.some(({ stored }) => stored === input.table))
      throw ALERTS_PENDING;

    const { changes, rows, repeated, ...outcomes } = await guard(
      session,
      input,
      batch,
      identified,
      this.#options,
    );
    for (const name of wanted instanceof Misfit
      ? []
      : lostColumns(wanted, input, batch.shape, { changes, rows }))
      this.#options.caution?.(`MISSING_FROM_INPUT:${name}`);
    if (sendsAlerts && repeated.size > 0) await session.pushAsNews(input, repeated);
    return { ...outcomes, failed: await this.#commit(session, input, changes, rows) };
  }

  /** A Job's rows go no further than the input. They reach the sink all at once, with the next generation. */
  async #commit(
    session: Session,
    input: StoredInput,
    changes: readonly RowChange[],
    rows: Delta,
  ): Promise<ReadonlySet<string>> {
    if (changes.length === 0) return new Set();
    await session.rowsOf(input).put(changes);
    input.rows += changes.filter(({ before }) => !before).length;
    if (!this.#options.isBackfill) return session.push(input, rows);
    session.head.round++;
    return new Set();
  }

  #notAnEvent(): RowError {
    return new RowError(
      'NO_KEY',
      `The row is an update or a delete, but input "${this.#use.name}" has no keys, so its rows are events. Give it "keys".`,
    );
  }
}

/** @throws Outage if the state has no such input, or one with other keys. */
export function inputIn(
  { head }: Session,
  { spec }: ViewState,
  { name, keys }: Pick<InputUse, 'name'> & Partial<InputUse>,
): StoredInput {
  const own = spec.inputs.find((input) => input.name === name);
  const input = own && head.inputs[own.id];
  if (!input || !hasSameSink(head.wanted, spec)) throw EDIT_PENDING;
  if (!keys || areSameKeys(keys, input.keys ?? keys)) return input;
  if (own.keys) throw EDIT_PENDING;
  const [sent, known] = [keys, input.keys].map((some) => some?.join(', ') || 'none');
  throw new Misfit(
    'KEYS_DIFFER',
    `The message's Kafka key names other columns (${sent}) than earlier ones of "${name}" did (${known}). Give the input "keys".`,
  );
}

export function learn(input: StoredInput, { keys, columns, isSparse, history, hasOnlyKeys }: Sighting): void {
  input.keys ??= keys;
  input.isSparse ||= isSparse;
  // Only a history stores a delete's values.
  if (hasOnlyKeys && !history) return;
  input.hasOnlyKeys = (hasOnlyKeys && !hasWholeRows(input)) || undefined;
  learnColumns(input, history ? [...columns, ACTIVE_COLUMN] : columns);
}

function comparisonOf(
  found: StoredRow,
  own: InputRow,
  shown: StoredInput['columns'],
  { columns }: StoredInput,
  shape: Shape,
): Comparison {
  const stored = inputRowOf(found);
  const differs = (place: number): boolean => (stored[place] ?? null) !== own[place];
  const names = columns.flatMap(({ name }, index) =>
    columnIndex(shape.columns, name) >= 0 && differs(ROW_PLACES.columns + index) ? name : [],
  );
  return {
    kind: 'stored',
    version: versionIn(found),
    isLive: isLive(stored),
    differing: differs(ROW_PLACES.time) ? [...names, TIME_FIELD] : names,
    values: Object.fromEntries([
      [TIME_FIELD, stored[ROW_PLACES.time] ?? null],
      ...shown.map(({ name }, index) => [name.toLowerCase(), stored[ROW_PLACES.columns + index] ?? null]),
    ]),
    place: found.id,
  };
}

function isLiveAndOlder(stored: StoredRow, cutoff: Cutoff): boolean {
  const row = inputRowOf(stored);
  const own = row[ROW_PLACES.time];
  if (!isLive(row) || !own) return false;
  return isOlder(versionIn(stored), own, cutoff);
}
