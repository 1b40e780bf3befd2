import type { ViewStatus } from '../../shared/runners/monitoring/view-status.ts';
import { formatTable } from './table.ts';
import { plural } from './text.ts';

const BYTE_UNITS = [
  ['GB', 1e9],
  ['MB', 1e6],
] as const;

/** A view that has no state yet has no figures. */
export function standingTable(
  views: readonly (readonly [name: string, ViewStatus])[],
  nowMs: number,
): string {
  const rows = views.map(([name, view]) => [name, ...(view.at ? figuresOf(view, nowMs) : ['no state yet'])]);
  return formatTable(
    ['view', 'rebuild', 'error rows', 'state', 'lock share', 'outbox age', 'next due'],
    rows,
  );
}

function figuresOf(view: ViewStatus, nowMs: number): string[] {
  const { errorRows = 0, stateBytes = 0, inputRows = 0, lockShare = 0, outboxSince, dueAt } = view;
  return [
    rebuildText(view),
    String(errorRows),
    `${sizeText(stateBytes)}, ${plural(inputRows, 'input row')}`,
    `${Math.round(lockShare * 100)}%`,
    outboxSince ? `${Math.max(Math.round((nowMs - Date.parse(outboxSince)) / 1000), 0)} s` : 'empty',
    dueAt ?? 'nothing',
  ];
}

function rebuildText({ rebuild, inputRows, isEditPending }: ViewStatus): string {
  if (isEditPending) return 'edit pending';
  if (rebuild?.stage === 'building') return `building, ${rebuild.rowsRead} of about ${inputRows} rows`;
  return rebuild?.stage ?? 'none';
}

function sizeText(bytes: number): string {
  const [unit, size] = BYTE_UNITS.find(([, own]) => bytes >= own) ?? ['kB', 1e3];
  return `${Number((bytes / size).toPrecision(3))} ${unit}`;
}
