import { type LookupQuery, readLookupQuery } from '../lookup-query.ts';

const QUOTING =
  /--[^\n]*|\/\*.*?\*\/|\be'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"(?:[^"]|"")*"|\$((?:[a-z_]\w*)?)\$.*?\$\1\$/gis;

export function readPostgresLookup(sql: string): LookupQuery {
  return readLookupQuery(sql, QUOTING);
}

/** The user's query, with each key column compared to one of these expressions. */
export function withCondition({ before, after, keys }: LookupQuery, values: readonly string[]): string {
  const equalities = keys.map(({ expression }, index) => `(${expression}\n) = ${values[index]}`);
  return `${before}${keys.length > 0 ? `(${equalities.join(' and ')})` : ''}${after}\n`;
}
