import { createHash } from 'node:crypto';
import type { Change } from '../core/changes/change.ts';
import { sourcesOf } from '../core/row.ts';
import { canonicalKey } from '../core/values/text.ts';
import type { SinkBatch, SinkTarget } from './sink.ts';

/** For stores that cannot tell a repeated row themselves, and leave that to whoever reads them. */

export const ROW_ID_FIELD = 'ums_row_';

export interface Identified {
  readonly change: Change;
  readonly id: string;
}

export function digestOf(parts: readonly unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);
}

/**
 * Gives each change an id that is the same in whatever batch it comes again. The values are part of it,
 * so that a corrected row is never dropped as a repeat.
 */
export function rowIds(
  { shape, changes, positionOf, ids }: SinkBatch,
  { writer }: SinkTarget,
): readonly string[] {
  if (ids) return ids;
  const seen = new Map<string, number>();
  return changes.map((change) => {
    const positions = sourcesOf(change.origin).map((source) => {
      const { record, row } = positionOf(source);
      return [record.cluster, record.topic, record.partition, String(record.offset), row];
    });
    const steady = shape.columns.flatMap(({ name, isVolatile }, index) =>
      isVolatile ? [] : [name, change.values[index] ?? null],
    );
    const id = digestOf([writer, positions, canonicalKey(steady)]);
    // One source row can give several equal rows, and each of them counts.
    const earlier = seen.get(id) ?? 0;
    seen.set(id, earlier + 1);
    return earlier === 0 ? id : digestOf([id, earlier]);
  });
}
