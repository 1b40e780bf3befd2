import { type Position, SqlError } from '../errors.ts';

export interface Token {
  readonly kind: 'string' | 'number' | 'word' | 'quotedName' | 'symbol';
  readonly text: string;
  /** Offsets in the query. */
  readonly start: number;
  readonly end: number;
  readonly at: Position;
}

const WORD_CHARACTER = String.raw`[\p{L}\p{M}\p{N}_]`;

const PATTERNS: readonly [Token['kind'] | 'space', RegExp][] = [
  ['space', /\s+|--[^\r\n]*/y],
  ['string', /[rR](?:'[^']*'|"[^"]*")|[xX] *'[^']*'/y],
  ['string', /'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'|"[^"\\]*(?:(?:\\.|"")[^"\\]*)*"/sy],
  ['quotedName', /`[^`]*(?:``[^`]*)*`/y],
  [
    'number',
    new RegExp(String.raw`(?:\d+\.\d*|\.\d+|\d+)(?:e[+-]?\d+)?(?:bd|[lsydf])?(?!${WORD_CHARACTER})`, 'iuy'),
  ],
  ['word', new RegExp(`${WORD_CHARACTER}+`, 'uy')],
  ['symbol', /[^'"`]/uy],
];

/** Splits a query by Spark's lexical rules, leaving out white space and comments. */
export function tokenize(sql: string): Token[] {
  const tokens: Token[] = [];
  let at: Position = { line: 1, column: 1 };
  for (let start = 0; start < sql.length; ) {
    const [kind, text] = sql.startsWith('/*', start)
      ? ['space' as const, comment(sql, start, at)]
      : next(sql, start, at);
    if (kind !== 'space') tokens.push({ kind, text, start, end: start + text.length, at });
    start += text.length;
    at = advance(at, text);
  }
  return tokens;
}

export function advance({ line, column }: Position, text: string): Position {
  const lines = text.split('\n');
  const width = [...(lines.at(-1) ?? '')].length;
  return lines.length > 1
    ? { line: line + lines.length - 1, column: width + 1 }
    : { line, column: column + width };
}

function next(sql: string, start: number, at: Position): [Token['kind'] | 'space', string] {
  for (const [kind, pattern] of PATTERNS) {
    pattern.lastIndex = start;
    const match = pattern.exec(sql);
    if (match) return [kind, match[0]];
  }
  throw new SqlError(`The quote ${sql[start]} that opens here is never closed.`, at);
}

/** Spark's block comments nest. */
function comment(sql: string, start: number, at: Position): string {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = start;
  let depth = 0;
  for (let mark = marks.exec(sql); mark; mark = marks.exec(sql)) {
    depth += mark[0] === '/*' ? 1 : -1;
    if (depth === 0) return sql.slice(start, marks.lastIndex);
  }
  throw new SqlError('The comment that opens here is never closed.', at);
}
