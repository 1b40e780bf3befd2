import type { Change, Shape } from '../../../core/changes/change.ts';
import { keyDelete, keyShape } from '../../../core/changes/key-shape.ts';
import { at, groupBy } from '../../../core/collections.ts';
import { orRowError, RowError } from '../../../core/errors.ts';
import type { SourcePosition } from '../../../core/row.ts';
import type { Column, Value } from '../../../core/values/types.ts';
import type { CompiledFlow } from '../../../engine/compiled-flow.ts';
import type { FlowPorts } from '../../../engine/flow-ports.ts';
import { compareKeys, rowKey } from '../../../engine/row-key.ts';
import { compareWithSink, useSink } from '../../../engine/write/use-sink.ts';
import { cellReader } from '../../../formats/cells.ts';
import { umsType } from '../../../formats/ums/encode.ts';
import { hashOf, type Listed } from '../places.ts';

/** A key that is given to the sink for a listed row. */
interface Address {
  readonly row: Listed;
  readonly key: readonly Value[];
  /** It has the Flow's types. Otherwise it is text, and the Flow cannot have written the row. */
  readonly isTyped: boolean;
}

/** A listed row, with a key that is known to lead to it and to no other. */
export interface Located extends Address {
  /** It is no longer live under the id that it was listed with. */
  readonly hasMoved: boolean;
}

/** Finds listed rows in the sink again, and deletes them. */
export class SinkRows {
  readonly #flow: CompiledFlow;
  readonly #keys: readonly Column[];
  readonly #ports: FlowPorts;

  constructor(flow: CompiledFlow, keys: readonly Column[], ports: FlowPorts) {
    this.#flow = flow;
    this.#keys = keys;
    this.#ports = ports;
  }

  /** The value of the key at this position, if the text fits the Flow's type for it. */
  typed(position: number, text: string): Value | undefined {
    const read = cellReader(umsType(at(this.#keys, position).type));
    const value = orRowError(() => read(text, this.#flow.time));
    return value instanceof RowError ? undefined : value;
  }

  /** An invented row's key need not fit the Flow's types, and "01" as a number would lead to the row "1". */
  async locate(listed: readonly Listed[]): Promise<Map<Listed, Located>> {
    const typed = listed.flatMap((row) => {
      const key = row.key.map((text, position) => this.typed(position, text));
      return key.includes(undefined) ? [] : { row, key: key as Value[], isTyped: true };
    });
    const located = await this.#find(typed);
    const rest = listed.filter((row) => !located.has(row));
    const asText = await this.#find(rest.map((row) => ({ row, key: row.key, isTyped: false })));
    return new Map([...located, ...asText]);
  }

  async delete(
    rows: readonly Located[],
    versionOf: (row: Listed) => bigint,
    time: string,
    position: SourcePosition,
  ): Promise<void> {
    for (const [shape, alike] of this.#byShape(rows)) {
      const changes = alike.map(({ row, key }) => keyDelete(shape, key, versionOf(row), time));
      await useSink(this.#flow, this.#ports, { repair: true, isBackfill: true }, (sink) =>
        sink.write({ shape, changes, allColumns: [], positionOf: () => position }),
      );
    }
  }

  async #find(addresses: readonly Address[]): Promise<Map<Listed, Located>> {
    const found = new Map<Listed, Located>();
    for (const [shape, alike] of this.#byShape(addresses)) {
      const changes = alike.map(({ key }): Change => keyDelete(shape, key));
      const comparisons = await compareWithSink(this.#flow, shape, changes, this.#ports, { withPlace: true });
      for (const [index, address] of alike.entries()) {
        const [stored, { row }] = [at(comparisons, index), address];
        if (stored.kind !== 'stored' || hashOf(stored.place ?? '') !== row.hash) continue;
        const hasMoved = !stored.isLive || String(stored.version) !== String(row.version);
        found.set(row, { ...address, hasMoved });
      }
    }
    return found;
  }

  /** Each in order of key, as a sink wants them. */
  #byShape(addresses: readonly Address[]): [Shape, Address[]][] {
    const asText = this.#keys.map(({ name }): Column => ({ name, type: { kind: 'string' } }));
    return [...groupBy(addresses, ({ isTyped }) => isTyped)].map(([isTyped, alike]) => [
      keyShape(isTyped ? this.#keys : asText),
      alike.sort((left, right) => compareKeys(rowKey(left.key), rowKey(right.key))),
    ]);
  }
}
