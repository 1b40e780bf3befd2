import type { Status } from '../../shared/api/routes/status.ts';
import { formatTable } from './table.ts';
import { countsTable } from './tally.ts';
import { plural } from './text.ts';

const timeText = (time: string | null): string =>
  time?.replace('T', ' ').replace(/\.\d+Z$/, ' UTC') ?? 'never';

export function statusReport(statuses: readonly Status[]): string {
  if (statuses.length === 0) return 'There are no Flows.';
  const nameOf = ({ project, name }: Status): string => `${project}/${name}`;
  const rows = statuses.map((status) => [
    nameOf(status),
    status.stream,
    status.health,
    timeText(status.lastDataAt),
    timeText(status.lastHeartbeatAt),
  ]);
  return [
    formatTable(['flow', 'stream', 'health', 'last data', 'last heartbeat'], rows),
    countsTable(statuses.map((status) => [nameOf(status), status.counts])),
    statuses.map((status) => `${nameOf(status)}: ${notesOn(status).join('\n  ')}`).join('\n'),
  ].join('\n\n');
}

function notesOn({ diagnosis, obstacles, move, lastError, unmatched, cautions = [] }: Status): string[] {
  return [
    diagnosis,
    ...[...obstacles, ...cautions.map(({ reason }) => reason)].filter((note) => note !== diagnosis),
    ...(move ? [`Moving from ${move.from} to ${move.to}. ${move.waitingFor}`] : []),
    ...(lastError ? [`Last error, ${timeText(lastError.at)}: ${lastError.reason}`] : []),
    ...unmatched.map(
      ({ address, rows, lastSeenAt }) =>
        `Unmatched: ${address}, ${plural(rows, 'row')} at ${timeText(lastSeenAt)}`,
    ),
  ];
}
