import type { Phase, TableTotals } from '../../shared/runners/jobs/run.ts';
import type { RunStatus } from '../../shared/runners/jobs/run-status.ts';
import type { Example, Findings, Verification } from '../../shared/runners/jobs/verification.ts';
import { faultsIn, wrongRows } from '../../shared/runners/jobs/verification.ts';
import { formatTable } from './table.ts';
import { plural, printable } from './text.ts';

const VERBS: Record<Phase, string> = {
  sweep: 'Listing',
  read: 'Reading',
  merge: 'Merging',
  recheck: 'Checking',
};
const BAR_WIDTH = 30;
const MAX_LINES = 10;
/** Enough for a UUID. */
const MAX_KEY_CHARACTERS = 40;

export function progressBar({ phase, unitsDone, units, progress, counts }: RunStatus): string {
  const filled = Math.round(progress * BAR_WIDTH);

  return `${VERBS[phase]} [${'#'.repeat(filled)}${'-'.repeat(BAR_WIDTH - filled)}] ${unitsDone}/${units} parts, ${counts.read} rows`;
}

export function isClean({ state, counts, verification }: RunStatus): boolean {
  return state === 'done' && counts.deadLettered === 0 && !(verification && wrongRows(verification) > 0);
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
  verification: Verification,
  tables: readonly TableTotals[] = [],
  isWhole = true,
): string {
  const {
    keys,
    examples,
    ignoredColumns,
    failedRows,
    failureReasons = [],
    notChecked = [],
    verdict,
  } = verification;
  const cellsOf = (own: Findings): string[] =>
    Object.values(own).map((count) => String(count ?? 'not checked'));
  const sections = [formatTable(Object.keys(keys), [cellsOf(keys)])];
  const unequal = tables.flatMap(({ table, keys: own }) =>
    own && faultsIn(own) > 0 ? [[table, ...cellsOf(own)]] : [],
  );
  if (unequal.length > 0) sections.push(formatTable(['table', ...Object.keys(keys)], unequal));
  const uncompared = tables.filter((own) => !own.keys).map(({ table }) => table);
  if (tables.length > 0 && isWhole)
    sections.push(
      `Tables without a fault: ${tables.length - unequal.length - uncompared.length} of ${tables.length}.${uncompared.length > 0 ? ` Not compared: ${uncompared.join(', ')}` : ''}`,
    );
  const rows = examples.slice(0, MAX_LINES).map(exampleCells);
  if (rows.length > 0) sections.push(formatTable(['finding', 'key', 'columns'], rows));
  if (ignoredColumns.length > 0)
    sections.push(`Not compared, as a replay can change them: ${ignoredColumns.join(', ')}`);
  if (failedRows) {
    const lead = `Not compared, as the Flow cannot process them: ${plural(failedRows, 'row')}. Without verify, they become dead letters.`;
    sections.push(
      [lead, ...failureReasons.slice(0, MAX_LINES).map((reason) => `  ${printable(reason)}`)].join('\n'),
    );
  }
  if (notChecked.length > 0) sections.push(notChecked.map(printable).join('\n'));
  return [...sections, ...(verdict ? [verdict] : [])].join('\n\n');
}

function exampleCells({ table, finding, key, columns = [], values, reason, isMended }: Example): string[] {
  const shown = (value: string | null): string =>
    value === null ? 'null' : JSON.stringify(shortened(value));
  const described = columns.map((name) => {
    const both = values?.[name];
    return both ? `${name}: origin ${shown(both.origin)}, sink ${shown(both.sink)}` : name;
  });
  const named = Object.entries(key).map(([name, value]) => `${name}=${shortened(value)}`);
  return [
    isMended ? `${finding}, mended` : finding,
    (table ? `${table}: ` : '') + named.join(', '),
    reason ?? described.join(values ? '; ' : ', '),
  ];
}

/** Both ends are kept, since long keys often start alike. */
function shortened(value: string): string {
  const characters = [...value];
  if (characters.length <= MAX_KEY_CHARACTERS) return value;
  return `${characters.slice(0, 20).join('')}...${characters.slice(-10).join('')} (${characters.length} characters)`;
}
