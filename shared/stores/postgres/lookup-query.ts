import { bindKeys, type LookupQuery, readLookupQuery } from '../lookup-query.ts';

const QUOTING =
  /--[^\n]*|\/\*.*?\*\/|\be'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"(?:[^"]|"")*"|\$((?:[a-z_]\w*)?)\$.*?\$\1\$/gis;

export function readPostgresLookup(sql: string): LookupQuery {
  return readLookupQuery(sql, QUOTING);
}

/** The user's query, with these expressions for its keys. */
export function withKeys(query: LookupQuery, values: readonly string[]): string {
  return bindKeys(query, (index, expression) =>
    expression ? `${expression} = ${values[index]}` : `${values[index]}`,
  );
}
