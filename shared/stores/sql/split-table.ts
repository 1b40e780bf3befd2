import type { Change } from '../../core/changes/change.ts';
import type { Outage, RowError } from '../../core/errors.ts';
import type { Comparison, WriteResult } from '../sink.ts';
import type { Layout, Older, Rows, Session } from './dialect.ts';

/** The version table decides which changes win, and its row locks keep other writers off those keys. */
export async function writeSplit(
  session: Session,
  [own, versions]: readonly [Layout, Layout],
  { shape, changes, keepsLater }: Rows,
  older: Older,
): Promise<WriteResult> {
  const failed = new Map<Change, RowError | Outage>();
  await session.run('savepoint split');
  for (;;) {
    const open = changes.filter((change) => !failed.has(change));
    const guard = await session.upsert(
      versions,
      { shape: { ...shape, others: undefined }, changes: open, keepsLater },
      older,
    );
    const winners = open.filter((change) => !guard.stale.has(change) && !guard.failed.has(change));
    const refused = await apply(session, own, { shape, changes: winners }, older);
    for (const [change, failure] of [...guard.failed, ...refused]) failed.set(change, failure);
    if (refused.length === 0) return { stale: guard.stale, failed };
    // A refused row must not leave its version behind, or its redrive would be stale.
    await session.run('rollback to split');
  }
}

/** Deletes go first, because they may free a unique value. */
async function apply(
  session: Session,
  { table, fields }: Layout,
  { shape, changes }: Rows,
  older: Older,
): Promise<[Change, RowError | Outage][]> {
  const keys = fields.filter(({ isKey }) => isKey);
  const deletes = changes.filter(({ operation }) => operation === 'd');
  const others = changes.filter(({ operation }) => operation !== 'd');
  const removed = await session.remove(
    { table, fields: keys },
    { shape: { ...shape, keyOnly: false }, changes: deletes },
  );
  const written = await session.upsert({ table, fields }, { shape, changes: others }, older);
  return [...removed.failed, ...written.failed];
}

/** What the two tables say of one key, as if they were one. */
export function joinComparisons(row: Comparison, version: Comparison): Comparison {
  if (version.kind !== 'stored') {
    return version.kind === 'absent' && row.kind === 'stored' ? { ...row, isLive: true } : version;
  }
  if (row.kind !== 'stored') return version.isLive ? row : version;
  return {
    ...version,
    place: row.place,
    isLive: true,
    differing: [...row.differing, ...version.differing],
    ...(row.values && { values: { ...version.values, ...row.values } }),
  };
}
