import { SYSTEM_FIELDS } from '../../shared/core/row.ts';
import type { FlowStory, Held, Story, TracedChange, TracedResult } from '../../shared/runners/rows/story.ts';
import { formatTable } from './table.ts';
import { plural, printable } from './text.ts';

type Cells = Readonly<Record<string, string | null>>;

const MAX_VALUE_CHARACTERS = 60;

export function storyText({
  source,
  key,
  changes,
  isCutShort,
  unreadable,
  flows,
  origin,
  verdict,
  erased,
}: Story): string {
  const headings = ['#', 'op', 'time', 'version', 'position', 'row'];
  return [
    `${source} ${cellsText(key)}`,
    changes.length > 0
      ? formatTable(headings, changes.map(changeCells))
      : !erased && 'No stored message has this key.',
    isCutShort && 'It has earlier changes too. To see them, give --from and --to.',
    unreadable > 0 && `${plural(unreadable, 'stored message')} that cannot be read may have the key too.`,
    ...flows.map((flow) => flowText(flow, flows.length > 1)),
    heldText('Origin', origin),
    verdict,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function changeCells(change: TracedChange, index: number): string[] {
  const {
    from,
    topic,
    partition,
    offset,
    time,
    receivedAt,
    version = '',
    operation,
    row,
    error = '',
    isInBackup,
  } = change;
  const position = from === 'origin' ? 'read from the origin' : `${topic}[${partition}]@${offset}`;
  return [
    String(index + 1),
    operation,
    time ?? receivedAt,
    version,
    isInBackup ? position : `${position}, not in the backup`,
    row ? cellsText(row) : error,
  ];
}

function flowText(
  { flow, namespace, isView, results, sink, verdict }: FlowStory,
  withVerdict: boolean,
): string {
  const lines = [
    `Flow ${flow}, into ${namespace}`,
    results.length > 0 && formatTable(['#', 'outcome', 'result'], results.map(resultCells)),
    heldText(isView ? "The view's state" : 'Sink', sink),
    withVerdict && verdict,
  ];
  return lines.filter(Boolean).join('\n');
}

function resultCells({ outcome, reason = '', rows, setAside }: TracedResult, index: number): string[] {
  const shelf = setAside && (setAside.shelf === 'parked' ? 'parked' : 'dead letter');
  const made = rows.map((row) => `${row.ums_op_ === 'd' ? 'deletes ' : ''}${cellsText(row, SYSTEM_FIELDS)}`);
  return [String(index + 1), shelf ?? outcome, setAside?.reason ?? (made.join('; ') || reason)];
}

function heldText(title: string, { state, reason, rows }: Held): string {
  const words = {
    live: 'has it',
    deleted: 'has it, marked as deleted',
    absent: 'has no such row',
    unknown: `not known. ${reason}`,
  };
  return [`${title}: ${words[state]}`, ...rows.map((row) => `  ${cellsText(row)}`)].join('\n');
}

function cellsText(cells: Cells, leftOut: readonly string[] = []): string {
  const shown = (text: string): string =>
    text.length > MAX_VALUE_CHARACTERS ? `${text.slice(0, MAX_VALUE_CHARACTERS).toWellFormed()}...` : text;
  const pairs = Object.entries(cells).filter(([name]) => !leftOut.includes(name));
  return printable(pairs.map(([name, text]) => `${name}=${text === null ? 'NULL' : shown(text)}`).join(', '));
}
