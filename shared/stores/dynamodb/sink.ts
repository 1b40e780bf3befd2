import pLimit from 'p-limit';
import type { Change, Shape } from '../../core/changes/change.ts';
import { keepsOthers } from '../../core/changes/partial-rows.ts';
import { at } from '../../core/collections.ts';
import { asOutage, type Outage, RowError } from '../../core/errors.ts';
import { columnIndex } from '../../core/values/types.ts';
import { compareRecord } from '../documents/text-records.ts';
import { storedCells } from '../documents/tree.ts';
import { encodeEach, type Failures } from '../row-errors.ts';
import type {
  CheckedBatch,
  CompareOptions,
  Comparison,
  Sink,
  SinkCheck,
  SinkTarget,
  WriteResult,
} from '../sink.ts';
import { attributeOf } from './attributes.ts';
import { type DynamoConnection, MAX_CONNECTIONS } from './connection.ts';
import { type GuardedWrite, sendGuarded } from './guarded-write.ts';
import type { DynamoTable } from './table.ts';

export class DynamoSink implements Sink {
  readonly #target: SinkTarget;
  readonly #table: () => Promise<DynamoTable>;
  readonly #connection: DynamoConnection;

  constructor(target: SinkTarget, table: () => Promise<DynamoTable>, connection: DynamoConnection) {
    this.#target = target;
    this.#table = table;
    this.#connection = connection;
  }

  async write({ shape, changes }: CheckedBatch): Promise<WriteResult> {
    const { encoded, failed } = this.#encode(await this.#table(), shape, changes);
    const stale = new Set<Change>();
    // Once the table itself is at fault, the remaining rows are not tried.
    let halt = undefined as Outage | undefined;
    await pLimit(MAX_CONNECTIONS).map(encoded, async ([change, write]) => {
      if (halt) return void failed.set(change, halt);
      try {
        if (!(await this.#connection.use((client, options) => sendGuarded(client, write, options))))
          stale.add(change);
      } catch (error) {
        const failure = error instanceof RowError ? error : asOutage(error);
        failed.set(change, failure);
        if (!(failure instanceof RowError) && failure.code !== 'REFUSED') halt ??= failure;
      }
    });
    if (halt?.transient || halt?.storeDown) throw halt;
    return { stale, failed };
  }

  async check({ shape, changes }: CheckedBatch): Promise<SinkCheck> {
    return { failed: this.#encode(await this.#table(), shape, changes).failed };
  }

  async compare(shape: Shape, changes: readonly Change[], options?: CompareOptions): Promise<Comparison[]> {
    const table = await this.#table();
    const { encoded, failed } = this.#encode(table, shape, changes);
    const records = await table.read(encoded.map(([, { key }]) => key));
    const recordOf = new Map(encoded.map(([change], index) => [change, records[index]]));
    return changes.map((change) => {
      if (failed.has(change)) return { kind: 'unwritable' };
      const record = recordOf.get(change);
      // The Flow's names are in lower case, and those of the table's keys need not be.
      const keys = table.keys.map(({ name }) => [name.toLowerCase(), record?.get(name) ?? ''] as const);
      return compareRecord(
        record && new Map([...record, ...keys]),
        storedCells(shape, change),
        this.#target.time,
        options,
      );
    });
  }

  #encode(
    table: DynamoTable,
    shape: Shape,
    changes: readonly Change[],
  ): { encoded: [Change, GuardedWrite][]; failed: Failures } {
    const keyOf = table.keyWriter(shape.keys.map((index) => at(shape.columns, index)));
    const encode = (change: Change): GuardedWrite => {
      const cells = storedCells(shape, change).filter(({ name }) => columnIndex(table.keys, name) < 0);
      return {
        table: table.name,
        key: keyOf(shape.keys.map((index) => change.values[index] ?? null)),
        // A null is left out, because an index refuses an item whose key is NULL.
        present: Object.fromEntries(
          cells.flatMap(({ name, value, type }) =>
            value === null ? [] : [[name, attributeOf(name, value, type)]],
          ),
        ),
        absent: cells.filter(({ value }) => value === null).map(({ name }) => name),
        version: change.version,
        overwritesEqual: this.#target.overwritesEqual,
        keepsOthers: keepsOthers(shape),
      };
    };
    return encodeEach(changes, (change) => [change, encode(change)]);
  }
}
