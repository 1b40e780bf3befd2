import type { Change, Shape } from '../../core/changes/change.ts';
import { at } from '../../core/collections.ts';
import { valueText } from '../../core/values/text.ts';
import type { Present } from '../../core/values/types.ts';

/** What a comparison of a sink with the backup or the origin has found. */

export const FINDINGS = [
  'matching',
  'missing',
  'stale',
  'differing',
  'newer',
  'unwritable',
  'extra',
] as const;
const FAULTS = ['missing', 'stale', 'differing', 'unwritable', 'extra'] as const;

export type Finding = (typeof FINDINGS)[number];

/** `extra` is null if no one has looked for such rows, and absent from the first release's results. */
export type Findings = Record<Exclude<Finding, 'extra'>, number> & { extra?: number | null };

export interface Example {
  readonly table?: string;
  readonly finding: string;
  readonly key: Record<string, string>;
  readonly columns?: readonly string[];
  /** In an audit, by column: what the Flow makes of the origin's row, and what the sink has. */
  readonly values?: Record<string, { readonly origin: string | null; readonly sink: string | null }>;
  /** Why the row is `unwritable`. */
  readonly reason?: string;
  readonly isMended?: boolean;
}

export interface Verification {
  readonly keys: Findings;
  readonly examples: Example[];
  readonly ignoredColumns: string[];
  /** Source rows that the Flow makes dead letters of, and that are therefore in no finding. */
  failedRows?: number;
  failureReasons?: string[];
  /** Of the faults, those that a repair has put right. */
  mended?: number;
  /** A sentence on each thing that was left out. */
  notChecked?: string[];
  readonly against?: 'backup' | 'origin';
  readonly verdict?: string;
}

const MAX_EXAMPLES = 100;
const MAX_SENTENCES = 50;

export function noFindings(): Findings {
  return { matching: 0, missing: 0, stale: 0, differing: 0, newer: 0, unwritable: 0, extra: null };
}

export function emptyVerification(): Verification {
  return { keys: noFindings(), examples: [], ignoredColumns: [] };
}

/** The example is made only if it is kept. */
export function count(
  verification: Verification,
  finding: Finding,
  example?: () => Omit<Example, 'finding'>,
): void {
  const { keys, examples } = verification;
  keys[finding] = (keys[finding] ?? 0) + 1;
  if (example && isFault(finding) && examples.length < MAX_EXAMPLES) examples.push({ finding, ...example() });
}

export function isFault(finding: string): boolean {
  return (FAULTS as readonly string[]).includes(finding);
}

export function keyTexts({ columns, keys }: Shape, { values }: Change): Record<string, string> {
  return Object.fromEntries(
    keys.map((index) => [
      at(columns, index).name,
      valueText(values[index] as Present, at(columns, index).type),
    ]),
  );
}

export function addFindings(total: Findings, more: Findings): void {
  for (const finding of FINDINGS) {
    const own = more[finding];
    if (typeof own === 'number') total[finding] = (total[finding] ?? 0) + own;
  }
}

/** The lists are cut short, so that a total does not grow with the Job. */
export function addVerification(total: Verification, more: Verification): void {
  addFindings(total.keys, more.keys);
  total.examples.push(...more.examples.slice(0, MAX_EXAMPLES - total.examples.length));
  total.ignoredColumns.push(...more.ignoredColumns.filter((name) => !total.ignoredColumns.includes(name)));
  for (const name of ['failedRows', 'mended'] as const)
    if (more[name]) total[name] = (total[name] ?? 0) + more[name];
  for (const name of ['failureReasons', 'notChecked'] as const)
    if (more[name]?.length)
      total[name] = [...new Set([...(total[name] ?? []), ...more[name]])].slice(0, MAX_SENTENCES);
}

export function faultsIn(keys: Findings): number {
  return FAULTS.reduce((total, finding) => total + (keys[finding] ?? 0), 0);
}

/** The rows that are known to be wrong now. An origin's row that the Flow cannot process is one, since it is live. */
export function wrongRows({ keys, mended = 0, failedRows = 0, against }: Verification): number {
  return faultsIn(keys) - mended + (against === 'origin' ? failedRows : 0);
}

/** Whether everything was looked at. */
export function isProven({ keys, failedRows = 0, notChecked = [] }: Verification): boolean {
  return failedRows === 0 && notChecked.length === 0 && keys.newer === 0 && typeof keys.extra === 'number';
}

/** `isWhole` is false for a run that did not come to its end. */
export function verdictOn(verification: Verification, isWhole: boolean): string {
  const { keys, failedRows = 0, mended, notChecked = [], against = 'backup' } = verification;
  const faults = FAULTS.flatMap((finding) => (keys[finding] ? `${keys[finding]} ${finding}` : [])).join(', ');

  const tense = mended === undefined ? 'differs' : 'differed';
  return [
    faults ? `The sink ${tense} from the ${against}: ${faults}.` : withoutFaults(verification, isWhole),
    faults &&
      mended !== undefined &&
      (mended === faultsIn(keys) ? 'All were mended.' : `Only ${mended} could be mended.`),
    failedRows > 0 && `The Flow cannot process ${rowsText(failedRows)}, for which the sink may be wrong.`,
    keys.newer > 0 && `${rowsText(keys.newer)} changed later, and could not be compared.`,
    typeof keys.extra !== 'number'
      ? 'Extra rows were not checked.'
      : notChecked.length > 0 && 'Some rows or columns were not checked.',
    !isWhole && 'The run did not come to its end.',
  ]
    .filter(Boolean)
    .join(' ');
}

function withoutFaults(verification: Verification, isWhole: boolean): string {
  const { keys, against = 'backup' } = verification;
  if (keys.matching === 0 && !(isWhole && isProven(verification))) return 'No rows were compared.';
  // A row that seems wrong is counted only at its second look, which comes last.
  if (!isWhole)
    return `The sink matches the ${against} in ${rowsText(keys.matching)}, and any other may be wrong.`;
  return isProven(verification)
    ? `The sink equals the ${against}.`
    : `The rows that were compared equal the ${against}.`;
}

export function rowsText(rows: number): string {
  return rows === 1 ? '1 row' : `${rows} rows`;
}
