import * as z from 'zod';
import { idOfSpec, specOf } from '../../engine/views/head.ts';
import { readFailure, readNote, standingSchema } from '../../engine/views/standing.ts';
import { type FlowDefinition, flowNames } from '../../spec/flow.ts';
import type { ItemTable } from '../../storage/item-table.ts';

export const viewStatusSchema = standingSchema.partial().extend({
  at: z.iso
    .datetime()
    .optional()
    .describe('When its state was last written. Absent, like its figures, until it has any.'),
  isEditPending: z.boolean().describe('Its state does not yet follow its present settings.'),
  failure: z.string().nullable().describe('Why it could not be brought up to date at the last try.'),
});

export type ViewStatus = z.output<typeof viewStatusSchema>;

/** Postgres reuses no space meanwhile, and a busy view's tables then grow fast. */
const OLD_SNAPSHOT_SECONDS = 600;
const BUSY_SHARE = 0.8;

export async function viewStatus(definition: FlowDefinition, table: ItemTable): Promise<ViewStatus> {
  const names = flowNames(definition);
  const [note, failure = null] = await Promise.all([readNote(table, names), readFailure(table, names)]);
  const isEditPending = note !== undefined && note.spec !== idOfSpec(specOf(definition));
  return {
    ...note?.standing,
    at: note && new Date(Number(note.version) / 1000).toISOString(),
    isEditPending,
    failure,
  };
}

/** Why its sink is not its query's answer, if it is not. */
export function viewTrouble(
  { failure, isEditPending, rebuild, errorRows, errorReason, outboxSince, doubt, dueAt }: ViewStatus,
  nowMs: number,
  sqlNowMs = nowMs,
): [health: 'failing' | 'warning' | 'waiting', diagnosis: string] | undefined {
  if (failure) return ['failing', `Its sink is not up to date. ${failure}`];
  if (isEditPending)
    return [
      'waiting',
      'Its last edit takes effect within a minute. Until then the sink follows the earlier query.',
    ];
  if (rebuild)
    return [
      rebuild.stage === 'blocked' || rebuild.stage === 'history' ? 'warning' : 'waiting',
      `Its sink does not hold the query's answer yet. ${rebuild.reason}`,
    ];
  if (errorRows)
    return [
      'warning',
      `${errorRows} ${errorRows === 1 ? 'row is' : 'rows are'} not in its sink. ${errorReason}`,
    ];
  const isLate = outboxSince && nowMs - Date.parse(outboxSince) > LATE_MS;
  if (isLate) return ['failing', `Changes since ${outboxSince} have not reached its sink.`];
  if (dueAt && sqlNowMs - Date.parse(dueAt) > OVERDUE_MS)
    return [
      'failing',
      `What was due at ${dueAt} has not been done. Alerts and "retain" wait while any of its rows are parked.`,
    ];
  return doubt ? ['warning', doubt] : undefined;
}

/** A busy view's outbox is seldom empty. */
const LATE_MS = 60_000;
/** Several of the passes that come once a minute. */
const OVERDUE_MS = 300_000;

export function viewNotices({ lockShare = 0, oldestSnapshotSeconds = 0 }: ViewStatus): string[] {
  return [
    lockShare > BUSY_SHARE
      ? 'It holds its lock most of the time, so it is near the limit of one writer. Give it a Stream of its own, with larger batches.'
      : [],
    oldestSnapshotSeconds > OLD_SNAPSHOT_SECONDS
      ? 'A long transaction keeps its state database from reusing space. End that, or give the view a "state" apart from long reports.'
      : [],
  ].flat();
}
