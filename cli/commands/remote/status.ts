import type { Status } from '../../../shared/api/routes/status.ts';
import type { EntryView } from '../../../shared/api/saving.ts';
import { EXIT } from '../../errors.ts';
import { print } from '../../output/print.ts';
import { formatTable } from '../../output/table.ts';
import { countsTable } from '../../output/tally.ts';
import { plural } from '../../output/text.ts';
import { ApiClient, path } from '../../remote/client.ts';
import type { TargetOptions } from '../../remote/target.ts';

const timeText = (time: string | null): string =>
  time?.replace('T', ' ').replace(/\.\d+Z$/, ' UTC') ?? 'never';

function statusReport(statuses: readonly Status[]): string {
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

export async function status(
  project: string | undefined,
  flow: string | undefined,
  options: TargetOptions,
): Promise<number> {
  const client = await ApiClient.open(options);
  const projects =
    project === undefined ? (await client.all<EntryView>('/projects')).map(({ name }) => name) : [project];
  const flows: Status[] = [];
  for (const name of projects) {
    if (flow === undefined) flows.push(...(await client.all<Status>(path`/projects/${name}/status`)));
    else flows.push(await client.call('GET', path`/projects/${name}/flows/${flow}/status`));
  }
  print(options, { flows }, () => statusReport(flows));
  return flows.some(({ health }) => health === 'failing') ? EXIT.undelivered : EXIT.delivered;
}
