import pg from 'pg';
import type { Scanning } from '../sql/dialect.ts';
import type { TableColumn } from '../sql/table.ts';
import { AS_TEXT, OUTPUT_SETTINGS, storedText } from './read-values.ts';
import { quoteName } from './table.ts';

export function postgresScanning(client: pg.ClientBase): Scanning {
  let isSet: Promise<unknown> | undefined;
  const rows: Scanning['rows'] = async (text) => {
    isSet ??= client.query(OUTPUT_SETTINGS);
    await isSet;
    return (await client.query({ text, rowMode: 'array', types: AS_TEXT })).rows;
  };
  return {
    rows,
    texts: async (selections, from) =>
      JSON.parse(
        String(await rows(`select array_to_json(array(select array[${selections}]::text[] ${from}))`)),
      ),
    selection: ({ name }) => `${quoteName(name)}::text`,
    literal,
    beyond: (columns, relation, cells) =>
      `(${columns.map(({ name }) => quoteName(name))}) ${relation} (${columns.map((column, index) => literal(column, cells[index] ?? ''))})`,
    placeOf: placeOfCells,
    text: ({ baseType }, cell, time) => storedText(cell, baseType, time),
  };
}

function literal(_column: TableColumn, cell: string): string {
  return pg.escapeLiteral(cell);
}

/** In order of the columns' names, since a shape has its keys in the order of its columns. */
function placeOfCells(keys: readonly TableColumn[], cells: readonly (string | null)[]): string {
  if (keys.length === 1) return cells[0] ?? '';
  const named = keys.map(({ name }, index) => [`stored.${quoteName(name)}::text`, cells[index]] as const);
  return named
    .sort(([left], [right]) => (left < right ? -1 : 1))
    .map(([, cell]) => cell)
    .join('\x01');
}
