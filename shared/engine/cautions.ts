import type { Caution } from '../core/changes/cautions.ts';
import type { Change, Shape } from '../core/changes/change.ts';
import { Outage } from '../core/errors.ts';
import { isUntyped } from '../core/values/types.ts';
import { looksEncoded } from '../formats/untyped.ts';
import type { FlowDefinition } from '../spec/flow.ts';
import type { SetAsideRecord } from '../storage/set-aside.ts';

/** Those that the Flow's own settings do not answer. Whether a new table lacks rows is for its status to say. */
export function cautionsFor(
  { definition }: { readonly definition: FlowDefinition },
  found: Iterable<Caution>,
): Caution[] {
  return [...found].filter(
    (caution) =>
      caution !== 'LACKS_EARLIER_ROWS' && (caution !== 'REPEATED_SNAPSHOT' || !definition.flow.onSnapshot),
  );
}

/** For a report on a run that began at this time. */
export function creationIn(found: ReadonlySet<Caution>, startMs: number): { createdSinceMs?: number } {
  return found.has('LACKS_EARLIER_ROWS') ? { createdSinceMs: startMs } : {};
}

export const IDS_WENT_BACKWARDS = new Outage(
  'IDS_WENT_BACKWARDS',
  'The change is later than the stored row, yet its ums_id_ is lower, as after a failover or a new topic. Start a new epoch for its source with "wormhole flows new-epoch".',
);

export function wentBackwards({ failures }: SetAsideRecord): boolean {
  return failures.some(({ code }) => code === IDS_WENT_BACKWARDS.code);
}

/** For a sink whose columns have no types by which to read such a value. */
export function* encodedColumns({ columns }: Shape, changes: readonly Change[]): Iterable<Caution> {
  for (const [index, { name, type, sentAs }] of columns.entries()) {
    if (type.kind !== 'string' || !isUntyped(sentAs)) continue;
    if (changes.some(({ values }) => looksEncoded(String(values[index] ?? ''), sentAs)))
      yield `MAYBE_BASE64:${name}`;
  }
}
