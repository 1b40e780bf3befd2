import type { Change } from '../../core/changes/change.ts';
import { RowError } from '../../core/errors.ts';
import { sourcesOf } from '../../core/row.ts';
import type { SinkBatch, WriteResult } from '../sink.ts';
import type { Ledger, Session } from './dialect.ts';

const FORGOTTEN = new RowError(
  'POSITION_FORGOTTEN',
  "The message is older than the sink's keepPositionsDays, so nothing says whether it was appended before. Look in the table, and add the row yourself if it is missing.",
);

/** Appends the changes whose source rows are new, and records those rows in the same transaction. */
export async function appendOnce(
  session: Session,
  ledger: Ledger,
  { changes, positionOf }: SinkBatch,
  append: (changes: readonly Change[]) => Promise<WriteResult>,
): Promise<WriteResult> {
  const sources = [...sourcesIn(changes)];
  await ledger.lock(sources.map(positionOf));
  const before = new Set(sources.filter((source) => ledger.has(positionOf(source))));
  const stale = new Set(
    changes.filter(({ origin }) => sourcesOf(origin).some((source) => before.has(source))),
  );
  // A total over old and new rows has to be computed again from the new ones alone.
  if (sourcesIn([...stale]).size > before.size) return { stale, failed: new Map(), undone: [...before] };

  await session.run('savepoint whole_rows');
  const fresh = changes.filter((change) => !stale.has(change));
  const isTooOld = ({ origin }: Change): boolean =>
    sourcesOf(origin).some((source) => ledger.hasForgotten(positionOf(source)));
  const tooOld = new Map(fresh.filter(isTooOld).map((change) => [change, FORGOTTEN]));
  const refused = (await append(fresh.filter((change) => !tooOld.has(change)))).failed;
  const failed = new Map([...tooOld, ...refused]);
  const written = sourcesIn(fresh.filter((change) => !failed.has(change)));
  // Half of an exploded row must not land, or a redrive could neither skip that row nor repeat it.
  if ([...sourcesIn([...failed.keys()])].some((source) => written.has(source))) {
    await session.run('rollback to whole_rows');
    return { stale, failed, undone: [...before] };
  }
  await ledger.record([...written].map(positionOf));
  return { stale, failed };
}

function sourcesIn(changes: readonly Change[]): Set<number> {
  return new Set(changes.flatMap(({ origin }) => sourcesOf(origin)));
}
