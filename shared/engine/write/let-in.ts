import { at, chunks, groupBy } from '../../core/collections.ts';
import { asOutage } from '../../core/errors.ts';
import { ID_FIELD, TIME_FIELD } from '../../core/row.ts';
import { columnIndex } from '../../core/values/types.ts';
import type { Sink } from '../../stores/sink.ts';
import type { FlowBatch } from '../flow-batch.ts';
import type { FlowChange } from '../output.ts';
import { collapse } from './collapse.ts';
import type { WithSink } from './use-sink.ts';

/**
 * A live row that has the id and the time of a change which the steps reject was let in by an earlier revision.
 * A row that passed once, and was rejected later, has the id of the change that passed, and is not among these.
 */

export interface LetIn {
  /** With the stored row's id. */
  readonly deletion: FlowChange;
  readonly place: string | undefined;
}

/** The delete that a rejected row amounts to. A snapshot's row may be stored under the id of an earlier change. */
export type Rejection = FlowChange & { readonly isOfSnapshot?: boolean };

const KEYS_PER_QUERY = 2000;

export function asRejection(deletion: FlowChange, batch: FlowBatch): Rejection {
  return typeof deletion.origin === 'number' && batch.orderOf(deletion.origin)?.snapshot
    ? { ...deletion, isOfSnapshot: true }
    : deletion;
}

/** `passedUpTo` gives the greatest id of a key's changes that the steps do not reject. */
export async function findLetIn(
  rejections: readonly Rejection[],
  passedUpTo: (key: FlowChange['key']) => bigint | undefined,
  sink: Sink,
): Promise<LetIn[]> {
  const found: LetIn[] = [];
  const open = rejections.filter(({ key, version }) => (passedUpTo(key) ?? version - 1n) < version);
  for (const [shape, alike] of groupBy(open, (own) => own.shape))
    for (const some of chunks(alike, KEYS_PER_QUERY))
      for (const [index, stored] of (
        (await sink.compare?.(shape, some, { withPlace: true })) ?? []
      ).entries()) {
        const own = at(some, index);
        if (stored.kind !== 'stored' || !stored.isLive || stored.version === null) continue;
        const { version, differing, place } = stored;
        const hasId = version === own.version || (own.isOfSnapshot && version > own.version);
        if (!hasId || differing.some((name) => name.toLowerCase() === TIME_FIELD)) continue;
        const values = own.values.with(columnIndex(shape.columns, ID_FIELD), version);
        found.push({ deletion: { ...own, version, values }, place });
      }
  return found;
}

/** The sink has to overwrite an equal id. */
export async function removeLetIn(
  deletions: readonly FlowChange[],
  passed: readonly FlowChange[],
  batch: FlowBatch,
  withSink: WithSink,
): Promise<void> {
  if (deletions.length === 0) return;
  const newest = new Map(collapse(passed).winners.map(({ key, version }) => [key, version]));
  const rejections = deletions.map((deletion) => asRejection(deletion, batch));
  const outage = await withSink(async (sink) => {
    const found = await findLetIn(rejections, (key) => newest.get(key), sink);
    for (const [shape, changes] of groupBy(
      collapse(found.map(({ deletion }) => deletion)).winners,
      (own) => own.shape,
    )) {
      const { stale, failed } = await sink.write({
        shape,
        changes,
        allColumns: [],
        positionOf: batch.positionOf,
      });
      for (const change of changes) {
        const failure = failed.get(change);
        if (failure) batch.fail(change.origin, failure);
        else if (!stale.has(change)) batch.decide(change.origin, 'written');
      }
    }
  }).catch(asOutage);
  if (outage) for (const { origin } of deletions) batch.fail(origin, outage);
}
