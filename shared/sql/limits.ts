import { MAX_CALL_MS, MAX_PATTERN_CHARACTERS } from '../core/regex/regex.ts';

/** Each is far above real use, and low enough that reaching it is quick and fits a small Lambda. */
export const LIMITS = {
  queryCharacters: 100_000,
  /** Brackets, subqueries and `case` inside one another. */
  nesting: 40,
  /** Words and signs in one expression, between two commas. */
  chainTokens: 1000,
  /** Operators in one chain, such as `a + b + c`; and selects, joins and unions in one query. */
  depth: 400,
  /** Terms in a query, counting an alias once for each use. */
  terms: 50_000,
  /** Tables, joins, filters and the like in a view's plan. */
  viewNodes: 1000,
  /** Stored rows that one change to a view's input may reach. */
  viewFanOut: 1_000_000,
  /** Windows that one row may be in. */
  windowsOfRow: 1000,
  /** Variables in a pattern, with each counted as often as it can repeat, or once more than its least if it has no end. */
  patternLength: 5000,
  /** Tests of a row that the search for one match may make. */
  patternSteps: 1_000_000,
  /** Groupings that `rollup`, `cube` and `grouping sets` may make in one select. */
  groupingSets: 4096,
  /** Keys in them, counting a key each time that it is written. */
  groupingKeys: 256,
  /** Rows that one join or explode may make of one batch. */
  rows: 500_000,
  /** Rows, and pairs of rows, that a query may look at for one batch. */
  work: 20_000_000,
  /** Characters in a regular expression. */
  patternCharacters: MAX_PATTERN_CHARACTERS,
  /** One search by a regular expression, or one call of a JavaScript function. */
  callMilliseconds: MAX_CALL_MS,
  /** The product of two texts' lengths, for a function that compares each character with each. */
  characterPairs: 200_000_000,
  /** The memory of one JavaScript function's sandbox. */
  sandboxMegabytes: 48,
  /** Characters in a string that a function makes. */
  stringLength: 10_000_000,
  /** Values in a text that a function reads as JSON. */
  jsonValues: 1_000_000,
  /** Elements in an array that a function makes. */
  arrayLength: 100_000,
} as const;
