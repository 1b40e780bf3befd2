import { at, groupBy } from '../../../core/collections.ts';
import { RowError } from '../../../core/errors.ts';
import { pick } from '../../../core/row.ts';
import { canonicalKey } from '../../../core/values/text.ts';
import type { Values } from '../../../sql/expression.ts';
import type { StateRow, StateTable, StoredRow } from '../../../stores/view-state.ts';
import { keyOf, packed, unpacked } from './encoding.ts';
import { type Delta, Operator, shown, type Workspace } from './operator.ts';
import { exchange, PAGE_ROWS } from './tables.ts';

/** What one of the sink's keys is to hold. */
export interface SinkRow {
  readonly key: string;
  /** For a delete, those that the key had last. */
  readonly values: Values;
  readonly isLive: boolean;
  /** Set if the answer is known to have had this key before. */
  readonly isUpdate?: boolean;
}

export type Publish = (rows: readonly SinkRow[]) => Promise<void>;

const RESULT = 'result';
export const RESULT_TABLE = `${RESULT}_rows`;

const SAME_KEY = new RowError(
  'DUPLICATE_KEY',
  "Several of the query's rows have this sink key, so none of them is written. Add a column to the keys that tells them apart.",
);
/** Rows are held back up to this, so that the sink does not hear of those that come and go within one transaction. */
const MAX_HELD_ROWS = 5 * PAGE_ROWS;

/** The query's answer, by the sink's keys. */
export class Result extends Operator {
  readonly #rows: StateTable = this.table('rows', { isKeyed: true });
  readonly #publish: Publish | undefined;
  #held = new Map<string, (StateRow & { readonly values: Values }) | undefined>();

  /** Without `publish`, it only keeps them. */
  constructor(workspace: Workspace, publish: Publish | undefined) {
    super(workspace, RESULT);
    this.#publish = publish;
  }

  protected async take(delta: Delta): Promise<void> {
    const { columns } = this.workspace.view.plan;
    await this.each(delta, ([id, values]) => {
      if (!values) this.forgive(id);
      const key = values && this.attempt(id, values, columns, this.#keyIn);
      this.#held.set(id, values && key ? { key, values, payload: packed(values) } : undefined);
    });
    if (this.#held.size >= MAX_HELD_ROWS) await this.release();
  }

  readonly #keyIn = (row: Values): string => {
    const { keys, plan } = this.workspace.view;
    const values = pick(row, keys);
    if (!values.includes(null)) return keyOf(canonicalKey(values));
    const { name } = at(plan.columns, at(keys, values.indexOf(null)));
    throw new RowError(
      'NULL_KEY',
      `Key "${name}" is null. Give it a value with coalesce, or filter such rows out.`,
    );
  };

  async release(): Promise<void> {
    const changes = await exchange(this.#rows, this.#held);
    this.#held = new Map();
    const mayRepeat = this.workspace.faults.mayHave(`${RESULT}key`);
    const [updated, doubtful] = [new Map<string, SinkRow>(), new Map<string, () => Values>()];
    for (const { before, after } of changes) {
      if (after?.key && after.key === before?.key && !mayRepeat)
        updated.set(after.key, { key: after.key, values: after.values, isLive: true, isUpdate: true });
      else
        for (const row of [before, after]) if (row?.key) doubtful.set(row.key, () => unpacked(row.payload));
    }
    for (const row of await this.#holders(doubtful)) updated.set(row.key, row);
    if (updated.size > 0) await this.#publish?.([...updated.values()]);
  }

  /** What the sink is to hold for the keys of these rows, which may be another generation's. */
  rowsFor(rows: readonly Pick<StoredRow, 'key' | 'payload'>[]): Promise<SinkRow[]> {
    return this.#holders(new Map(rows.map(({ key, payload }) => [key as string, () => unpacked(payload)])));
  }

  async #holders(lastValues: ReadonlyMap<string, () => Values>): Promise<SinkRow[]> {
    const found = groupBy(
      await this.#rows.first(new Map([...lastValues.keys()].map((key) => [key, 2]))),
      ({ key }) => key,
    );
    return [...lastValues].map(([key, last]) => {
      const [only, another] = found.get(key) ?? [];
      if (another) this.blame(key, SAME_KEY, shown(last(), this.workspace.view.plan.columns), 'key');
      else this.forgive(key, 'key');
      return only && !another
        ? { key, values: unpacked(only.payload), isLive: true }
        : { key, values: last(), isLive: false };
    });
  }
}
