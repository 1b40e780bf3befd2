import type { FlowPreview, Preview, PreviewTable, SinkChange } from '../../shared/runners/preview/schema.ts';
import { formatExcerpt, formatTable } from './table.ts';
import { countsTable, rowsWithTables } from './tally.ts';
import { plural } from './text.ts';

export function previewReport(name: string, preview: Preview): string {
  const { errors, deadLetters, cautions = [], unmatched, counts, tables } = preview;
  return [
    ...(tables?.flatMap((own) => [`== Table ${own.table}`, ...stagesOf(own)]) ?? stagesOf(preview)),
    countsTable(
      rowsWithTables(
        name,
        counts,
        tables?.map((own) => [own.table, own.counts]),
      ),
    ),
    [
      ...errors.map(
        ({ message, detail }) => `Error: ${message}${detail ? `\n  ${detail.split('\n')[0]}` : ''}`,
      ),
      ...deadLetters.map(({ message, reason }) => `Message ${message + 1} would be a dead letter: ${reason}`),
      ...cautions.map(({ reason }) => `Warning: ${reason}`),
      ...unmatched.map(
        ({ address, rows }) => `${plural(rows, 'row')} of ${address} would not reach this Flow.`,
      ),
      'Nothing was written.',
    ].join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function stagesOf({ source, steps, sink }: FlowPreview): string[] {
  return [
    tablesText('Source', source),
    ...steps.map(({ kind, tables }, index) => tablesText(`Step ${index + 1} (${kind})`, tables)),
    sink?.createTable ? `The table would be created:\n${sink.createTable}` : '',
    sink?.changes.length
      ? `Sink\n${formatTable(['effect', 'key', 'changes'], sink.changes.map(changeRow))}`
      : '',
  ];
}

function tablesText(title: string, tables: readonly PreviewTable[]): string {
  return tables.map((table) => formatExcerpt(title, table)).join('\n\n') || `${title}: no rows`;
}

function changeRow({ effect, key, before, after, changed }: SinkChange): string[] {
  const text = (value: string | null | undefined): string => value ?? 'NULL';
  const pairs = (cells: SinkChange['key']): string =>
    Object.entries(cells)
      .map(([column, value]) => `${column}=${text(value)}`)
      .join(', ');
  const edits = changed.map((column) => `${column}: ${text(before?.[column])} -> ${text(after[column])}`);
  return [effect, pairs(key), before ? edits.join(', ') : pairs(after)];
}
