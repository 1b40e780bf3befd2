import type { Status } from '../../../shared/api/routes/status.ts';
import type { EntryView } from '../../../shared/api/saving.ts';
import { groupBy } from '../../../shared/core/collections.ts';
import { suggestion } from '../../../shared/core/suggest.ts';
import { ofTable } from '../../../shared/spec/mirror.ts';
import { EXIT, UsageError } from '../../errors.ts';
import { print } from '../../output/print.ts';
import { formatTable } from '../../output/table.ts';
import { countsTable, rowsWithTables } from '../../output/tally.ts';
import { plural } from '../../output/text.ts';
import { standingTable } from '../../output/view-standing.ts';
import { ApiClient, path } from '../../remote/client.ts';
import type { TargetOptions } from '../../remote/target.ts';

const MAX_TABLE_NOTES = 30;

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
  const views = statuses.flatMap((status) => (status.view ? [[nameOf(status), status.view] as const] : []));
  return [
    formatTable(['flow', 'stream', 'health', 'last data', 'last heartbeat'], rows),
    countsTable(
      statuses.flatMap((status) =>
        rowsWithTables(
          nameOf(status),
          status.counts,
          status.tables?.map(({ table, counts }) => [table, counts]),
        ),
      ),
    ),
    ...(views.length > 0 ? [standingTable(views, Date.now())] : []),
    statuses.map((status) => `${nameOf(status)}: ${notesOn(status).join('\n  ')}`).join('\n'),
  ].join('\n\n');
}

/** Tables with the same trouble share a note. */
function tableNotes(unwell: NonNullable<Status['tables']>): string[] {
  return [...groupBy(unwell, ({ diagnosis }) => diagnosis)]
    .slice(0, MAX_TABLE_NOTES)
    .map(([diagnosis, alike]) => {
      const names = alike.slice(0, MAX_TABLE_NOTES).map(({ table }) => `"${table}"`);
      const rest = alike.length > names.length ? ` and ${alike.length - names.length} more` : '';
      return alike.length === 1
        ? ofTable(alike[0]?.table, diagnosis)
        : `Tables ${names.join(', ')}${rest}: ${diagnosis}`;
    });
}

function notesOn(status: Status): string[] {
  const {
    diagnosis,
    obstacles,
    move,
    lastError,
    unmatched,
    cautions = [],
    notices = [],
    tables = [],
  } = status;
  const unwell = tables.filter(({ health }) => health === 'failing' || health === 'warning');
  return [
    diagnosis,
    ...tableNotes(unwell.filter((own) => !diagnosis.endsWith(ofTable(own.table, own.diagnosis)))),
    ...[{ ...status, table: undefined }, ...tables].flatMap(({ table, columnChanges = [] }) =>
      columnChanges.map((change) => ofTable(table, changeText(change))),
    ),
    ...(status.view?.errorRows
      ? [`To list its error rows, run: wormhole flows error-rows ${status.project} ${status.flow}`]
      : []),
    ...notices,
    ...[...obstacles, ...cautions.map(({ reason }) => reason)].filter(
      (note) =>
        ![{ diagnosis }, ...unwell].some(
          (own) => own.diagnosis.endsWith(note) || note.endsWith(own.diagnosis),
        ),
    ),
    ...(status.waitingSince
      ? [
          `Kafka got the oldest parked row at ${timeText(status.waitingSince)}.${status.nextTryAt ? ` The next try is due at ${timeText(status.nextTryAt)}.` : ''}`,
        ]
      : []),
    ...(move ? [`Moving from ${move.from} to ${move.to}. ${move.waitingFor}`] : []),
    ...(lastError ? [`Last error, ${timeText(lastError.at)}: ${lastError.reason}`] : []),
    ...unmatched.map(
      ({ address, rows, lastSeenAt }) =>
        `Unmatched: ${address}, ${plural(rows, 'row')} at ${timeText(lastSeenAt)}`,
    ),
  ];
}

function changeText({ at, appeared, vanished }: Status['columnChanges'][number]): string {
  const parts = Object.entries({ appeared, vanished }).filter(([, names]) => names.length > 0);
  return `Columns at ${at.replace('.000000', '')}: ${parts.map(([verb, names]) => `${names.join(', ')} ${verb}`).join('; ')}.`;
}

/** One of a mirror's tables, as if it were the Flow. */
function ofOneTable({ tables = [], ...status }: Status, name: string): Status {
  const own = tables.find(({ table }) => table === name.toLowerCase());
  if (own) return { ...status, ...own, name: `${status.name}, table ${own.table}` };
  throw new UsageError(
    `Flow "${status.name}" has had no row of a table "${name}".${suggestion(
      name,
      tables.map(({ table }) => table),
    )}`,
  );
}

export async function status(
  project: string | undefined,
  flow: string | undefined,
  options: TargetOptions & { readonly table?: string },
): Promise<number> {
  if (options.table && !flow) throw new UsageError('Give --table together with a project and a mirror.');
  const client = await ApiClient.open(options);
  const projects =
    project === undefined ? (await client.all<EntryView>('/projects')).map(({ name }) => name) : [project];
  const flows: Status[] = [];
  for (const name of projects) {
    if (flow === undefined) flows.push(...(await client.all<Status>(path`/projects/${name}/status`)));
    else {
      const whole = await client.call<Status>('GET', path`/projects/${name}/flows/${flow}/status`);
      flows.push(options.table ? ofOneTable(whole, options.table) : whole);
    }
  }
  print(options, { flows }, () => statusReport(flows));
  return flows.some(({ health }) => health === 'failing') ? EXIT.undelivered : EXIT.delivered;
}
