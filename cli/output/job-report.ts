import type { RunStatus } from '../../shared/runners/jobs/jobs.ts';
import type { TableTotals, Verification } from '../../shared/runners/jobs/run.ts';
import { formatTable } from './table.ts';
import { plural, printable } from './text.ts';

const BAR_WIDTH = 30;
const MAX_LINES = 10;
/** Enough for a UUID. */
const MAX_KEY_CHARACTERS = 40;

export function progressBar({ phase, unitsDone, units, counts }: RunStatus): string {
  const filled = units > 0 ? Math.round((unitsDone / units) * BAR_WIDTH) : 0;
  const verb = phase === 'read' ? 'Reading' : 'Merging';
  return `${verb} [${'#'.repeat(filled)}${'-'.repeat(BAR_WIDTH - filled)}] ${unitsDone}/${units} parts, ${counts.read} rows`;
}

export function isClean({ state, counts, verification }: RunStatus): boolean {
  return state === 'done' && counts.deadLettered === 0 && !(verification && hasFaults(verification.keys));
}

function hasFaults({ missing, stale, differing, unwritable }: Verification['keys']): boolean {
  return missing + stale + differing + unwritable > 0;
}

/** How the run ended, and what the backup did not cover. */
export function jobNotes({ job, state, error, gaps, cautions = [] }: RunStatus): string[] {
  const time = (datetime: string): string => datetime.replace('.000000', '');
  const shown = gaps.length > MAX_LINES ? [...gaps.slice(0, MAX_LINES - 1), ...gaps.slice(-1)] : gaps;
  const notes = shown.map(({ from, to }) => `The backup does not cover ${time(from)} to ${time(to)}.`);
  if (shown.length < gaps.length)
    notes.push(`It has ${gaps.length - shown.length} more gaps; --json lists them.`);
  return [
    ...notes,
    ...cautions.map(({ reason }) => `Warning: ${printable(reason)}`),
    `Job ${job} ${state === 'done' ? 'is done' : state}.${error ? ` ${printable(error)}` : ''}`,
  ];
}

export function verificationReport(
  { keys, examples, ignoredColumns, failedRows }: Verification,
  tables: readonly TableTotals[] = [],
): string {
  const sections = [formatTable(Object.keys(keys), [Object.values(keys).map(String)])];
  const unequal = tables.flatMap(({ table, keys: own }) =>
    own && hasFaults(own) ? [[table, ...Object.values(own).map(String)]] : [],
  );
  if (unequal.length > 0) sections.push(formatTable(['table', ...Object.keys(keys)], unequal));
  const uncompared = tables.filter((own) => !own.keys).map(({ table }) => table);
  if (tables.length > 0)
    sections.push(
      `Tables without a fault: ${tables.length - unequal.length - uncompared.length} of ${tables.length}.${uncompared.length > 0 ? ` Not compared: ${uncompared.join(', ')}` : ''}`,
    );
  const rows = examples.slice(0, MAX_LINES).map(({ table, finding, key, columns = [] }) => [
    finding,
    (table ? `${table}: ` : '') +
      Object.entries(key)
        .map(([name, value]) => `${name}=${shortened(value)}`)
        .join(', '),
    columns.join(', '),
  ]);
  if (rows.length > 0) sections.push(formatTable(['finding', 'key', 'columns'], rows));
  if (ignoredColumns.length > 0)
    sections.push(`Not compared, as a replay can change them: ${ignoredColumns.join(', ')}`);
  if (failedRows)
    sections.push(
      `Not compared, as the Flow cannot process them: ${plural(failedRows, 'row')}. Without verify, they become dead letters.`,
    );
  return sections.join('\n\n');
}

/** Both ends are kept, since long keys often start alike. */
function shortened(value: string): string {
  const characters = [...value];
  if (characters.length <= MAX_KEY_CHARACTERS) return value;
  return `${characters.slice(0, 20).join('')}...${characters.slice(-10).join('')} (${characters.length} characters)`;
}
