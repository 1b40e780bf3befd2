import { type LookupQuery, readLookupQuery } from '../lookup-query.ts';

const QUOTING =
  /--[^\n]*|\/\*.*?\*\/|\be'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"(?:[^"]|"")*"|\$((?:[a-z_]\w*)?)\$.*?\$\1\$/gis;

export function readPostgresLookup(sql: string): LookupQuery {
  return readLookupQuery(sql, QUOTING);
}

/** The user's query, with these expressions for its keys. */
export function withKeys({ pieces, keys }: LookupQuery, values: readonly string[]): string {
  const bound = (index: number): string => {
    const expression = keys[index]?.expression;
    return expression ? `(${expression}\n) = ${values[index]}` : `${values[index]}`;
  };
  return `${pieces.map((piece) => (typeof piece === 'string' ? piece : `(${piece.map(bound).join(' and ')})`)).join('')}\n`;
}
