import { RowError } from '../core/errors.ts';
import { isScanned } from '../core/record.ts';
import { OPERATION_FIELD, type Row, SYSTEM_FIELDS } from '../core/row.ts';
import { type Column, columnIndex } from '../core/values/types.ts';
import type { FlowBatch } from './flow-batch.ts';
import type { KeyPath } from './flow-plan.ts';
import { OWN_KEY } from './output.ts';

/** How the sink's key stands to the source's, for the rows of one schema. */
export class KeyFit {
  readonly #schema: readonly Column[];
  readonly #batch: FlowBatch;
  readonly #operationIndex: number;

  constructor(schema: readonly Column[], batch: FlowBatch) {
    this.#schema = schema;
    this.#batch = batch;
    this.#operationIndex = columnIndex(schema, OPERATION_FIELD);
  }

  /** Whether the sink's key takes in the source's. */
  ownsSinkRow({ origin }: Row, { keyColumns }: KeyPath): boolean | undefined {
    return this.#sourceKeyOf(origin as number)?.every((name) => isAmong(keyColumns, name));
  }

  /** Postgres logs the earlier row of all a table's updates or of none, so one of them stands for the rest. */
  noticeUnwatched(rows: readonly Row[], { keyColumns }: KeyPath): void {
    const update = rows.find(({ values }) => values[this.#operationIndex] === 'u');
    if (!update) return;
    const { message, previous } = this.#batch.sourceRow(update.origin as number);
    const sourceKey = message.order?.scale === 'lsn' && !previous ? message.keyNames?.() : undefined;
    for (const name of keyColumns)
      if (sourceKey?.length && !isAmong(sourceKey, name)) this.#batch.caution(`KEY_MAY_CHANGE:${name}`);
  }

  /** A step such as `coalesce` makes a key even of a column that a delete was sent without, and that key is another row's. */
  requireSent(source: number, { keyColumns }: KeyPath): void {
    const { values, record } = this.#batch.sourceRow(source);
    if (values[this.#operationIndex] !== 'd') return;
    const isNull = (name: string): boolean => (values[columnIndex(this.#schema, name)] ?? null) === null;
    const unsent = keyColumns.find(isNull);
    if (unsent === undefined) return;
    const sent = [...(this.#sourceKeyOf(source) ?? []), ...SYSTEM_FIELDS];
    if (isScanned(record) || this.#schema.every(({ name }) => isAmong(sent, name) || isNull(name)))
      this.#batch.fail(
        source,
        new RowError('NULL_KEY', `The key is made of "${unsent}", which the delete lacks. ${OWN_KEY}`),
      );
  }

  /** If the message does not name it, a column `id` stands for it. */
  #sourceKeyOf(source: number): readonly string[] | undefined {
    const named = this.#batch.sourceRow(source).message.keyNames?.();
    return named ?? (columnIndex(this.#schema, 'id') >= 0 ? ['id'] : undefined);
  }
}

function isAmong(names: readonly string[], name: string): boolean {
  return names.some((own) => own.toLowerCase() === name.toLowerCase());
}
