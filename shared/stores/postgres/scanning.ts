import pg from 'pg';
import type { Scanning } from '../sql/dialect.ts';
import type { TableColumn } from '../sql/table.ts';
import { AS_TEXT, OUTPUT_SETTINGS, padded, storedText, unpadded } from './read-values.ts';
import { quoteName } from './table.ts';

/** The `settings` are made before its first query. */
export function postgresScanning(client: pg.ClientBase, settings = ''): Scanning {
  let isSet: Promise<unknown> | undefined;
  const rows: Scanning['rows'] = async (text) => {
    isSet ??= client.query(`${OUTPUT_SETTINGS}; ${settings}`);
    await isSet;
    return (await client.query({ text, rowMode: 'array', types: AS_TEXT })).rows;
  };
  return {
    rows,
    async texts(selections, from) {
      const query = `select array_to_json(array(select array[${selections.map(padded)}] ${from}))`;
      const found: (string | null)[][] = JSON.parse(String(await rows(query)));
      for (const cells of found)
        for (let index = 0; index < cells.length; index++) cells[index] = unpadded(cells[index]) ?? null;
      return found;
    },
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

/**
 * In order of the columns' names, since a shape has its keys in the order of its columns. They are quoted as in CSV,
 * so that no two keys have one place.
 */
function placeOfCells(keys: readonly TableColumn[], cells: readonly (string | null)[]): string {
  if (keys.length === 1) return cells[0] ?? '';
  const named = keys.map(({ name }, index) => [`stored.${quoteName(name)}::text`, cells[index]] as const);
  return named
    .sort(([left], [right]) => (left < right ? -1 : 1))
    .map(([, cell]) => cell?.replaceAll('"', '""'))
    .join('","');
}
