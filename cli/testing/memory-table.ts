import * as z from 'zod';
import type { Change, Shape } from '../../shared/core/changes/change.ts';
import { isStale } from '../../shared/core/changes/newest.ts';
import { clearsOthers } from '../../shared/core/changes/partial-rows.ts';
import { cameBefore } from '../../shared/core/changes/truncation.ts';
import { at } from '../../shared/core/collections.ts';
import { MAX_ROWS_PER_MESSAGE, pick, sourcesOf, TIME_FIELD } from '../../shared/core/row.ts';
import { canonicalKey } from '../../shared/core/values/text.ts';
import type { DataType } from '../../shared/core/values/types.ts';
import { cellsOf } from '../../shared/runners/preview/tables.ts';
import { list } from '../../shared/spec/fields.ts';
import type { Comparison, Cutoff, Sink, SinkBatch, SinkTarget } from '../../shared/stores/sink.ts';
import { comparable } from './plain-rows.ts';
export interface Cell {
  readonly text: string | null;
  readonly type: DataType;
}

/** By the lower-case names of its columns. */
export type Cells = ReadonlyMap<string, Cell>;

interface StoredRow {
  readonly version: bigint;
  readonly isLive: boolean;
  readonly cells: Cells;
}

/** In place of any store: it keeps rows by the rules that they all follow, and holds any value. */
export class MemoryTable {
  keys: readonly string[] = [];
  readonly #rows = new Map<string | number, StoredRow>();
  readonly #appended = new Set<number>();

  get liveRows(): Cells[] {
    return [...this.#rows.values()].filter(({ isLive }) => isLive).map(({ cells }) => cells);
  }

  sink(target: SinkTarget): Sink {
    return {
      write: async (batch) => ({
        stale: target.mode === 'upsert' ? this.#upsert(batch, target) : this.#append(batch),
        failed: new Map(),
      }),
      compare: async (shape, changes) => changes.map((change) => this.#compare(shape, change)),
      deleteOlder: async (cutoff) => this.#deleteOlder(cutoff),
    };
  }

  #upsert({ shape, changes }: SinkBatch, { overwritesEqual, settings }: SinkTarget): Set<Change> {
    const fixed = list(z.string().toLowerCase()).default([]).parse(settings.neverUpdate);
    const stale = new Set<Change>();
    this.keys = shape.keys.map((index) => at(shape.columns, index).name);
    for (const change of changes) {
      const stored = this.#rows.get(keyOf(shape, change));
      if (stored && isStale(stored.version, change.version, overwritesEqual)) {
        stale.add(change);
        continue;
      }
      const earlier = [...(stored?.cells ?? [])];
      const startsAfresh = clearsOthers(shape) || (shape.renews && !stored?.isLive);
      const cells = new Map([
        ...(startsAfresh ? [] : earlier),
        ...cellsIn(shape, change),
        ...earlier.filter(([name]) => stored?.isLive && fixed.includes(name)),
      ]);
      this.#rows.set(keyOf(shape, change), {
        version: change.version,
        isLive: change.operation !== 'd',
        cells,
      });
    }
    return stale;
  }

  /** As in a store whose appends are exactly once. Each record of a test has an offset of its own. */
  #append({ shape, changes, positionOf }: SinkBatch): Set<Change> {
    const placesOf = ({ origin }: Change): number[] =>
      sourcesOf(origin)
        .map(positionOf)
        .map(({ record, row }) => record.offset * MAX_ROWS_PER_MESSAGE + row);
    const stale = new Set(
      changes.filter((change) => placesOf(change).every((place) => this.#appended.has(place))),
    );
    for (const change of changes.filter((own) => !stale.has(own))) {
      this.#rows.set(this.#rows.size, {
        version: change.version,
        isLive: true,
        cells: cellsIn(shape, change),
      });
      for (const place of placesOf(change)) this.#appended.add(place);
    }
    return stale;
  }

  #compare(shape: Shape, change: Change): Comparison {
    const stored = this.#rows.get(keyOf(shape, change));
    if (!stored) return { kind: 'absent' };
    const { version, isLive, cells } = stored;
    const differs = ([name, { text, type }]: [string, Cell]): boolean =>
      comparable(text, type) !== comparable(cells.get(name)?.text ?? null, type);
    const differing = [...cellsIn(shape, change)].filter(differs).map(([name]) => name);
    return {
      kind: 'stored',
      version,
      isLive,
      differing,
      values: Object.fromEntries([...cells].map(([name, { text }]) => [name, text])),
    };
  }

  #deleteOlder({ time, bounds }: Cutoff): number {
    const older = [...this.#rows].filter(
      ([, { isLive, version, cells }]) =>
        isLive && bounds && cameBefore(version, cells.get(TIME_FIELD)?.text ?? time, bounds),
    );
    for (const [key, row] of older)
      this.#rows.set(key, {
        ...row,
        isLive: false,
        cells: new Map(row.cells).set(TIME_FIELD, { text: time, type: { kind: 'datetime' } }),
      });
    return older.length;
  }
}

function keyOf({ keys }: Shape, { values }: Change): string {
  return canonicalKey(pick(values, keys));
}

function cellsIn({ columns }: Shape, { values }: Change): Map<string, Cell> {
  const texts = cellsOf(values, columns);
  return new Map(columns.map(({ name, type }, index) => [name, { text: texts[index] ?? null, type }]));
}
