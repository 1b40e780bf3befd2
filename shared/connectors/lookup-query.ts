import { ConfigurationError } from '../errors.ts';
import type { LookupKey } from './lookup.ts';

/** A SQL lookup, cut around its key condition so that a store can put its own in that place. */
export interface LookupQuery {
  readonly before: string;
  readonly after: string;
  /** Empty if the query has no condition, and so joins every row with every other. */
  readonly keys: readonly (LookupKey & { readonly expression: string })[];
}

const NAME = String.raw`[\p{L}\p{N}_$]+`;
const COLUMN = new RegExp(String.raw`(?:${NAME}\s*\.\s*)*${NAME}$`, 'u');
/** `${field}`, or the original's `system.instance.database.table.field`, with four or seven parts before the field. */
const PLACEHOLDER = String.raw`\$\{[^}]+\}|(?:[\p{L}\p{N}_*!-]+\.){4}(?:(?:[\p{L}\p{N}_*-]+\.){3})?[\p{L}\p{N}_]+`;
const CONDITION = new RegExp(
  String.raw`(?:\bin|(?<![<>!])=)\s*(?:\(\s*((?:${PLACEHOLDER})(?:\s*,\s*(?:${PLACEHOLDER}))*)\s*\)|(${PLACEHOLDER}))`,
  'iu',
);
const FORM = 'Write the key once, as (a, b) in (${x}, ${y}).';

/**
 * `quoting` matches the dialect's strings, quoted names and comments, in which nothing is looked for.
 * @throws ConfigurationError unless the text is one query with at most one key condition.
 */
export function readLookupQuery(text: string, quoting: RegExp): LookupQuery {
  const masked = text
    .replace(quoting, (quoted) => (/^(--|\/\*)/.test(quoted) ? ' ' : '_').repeat(quoted.length))
    .replace(/[;\s]+$/, '');
  const sql = text.slice(0, masked.length);
  requireOneQuery(masked);
  const match = CONDITION.exec(masked);
  const [start, end] = match
    ? [operandStart(masked, match.index), match.index + match[0].length]
    : [sql.length, sql.length];
  const rest = masked.slice(0, start) + masked.slice(end);
  if (
    /\$\{|(?<![\w$])\$\d/.test(rest) ||
    CONDITION.test(rest) ||
    /\bnot\s*$/i.test(masked.slice(0, match?.index ?? 0))
  ) {
    throw new ConfigurationError(`The lookup has a placeholder that is not its key. ${FORM}`);
  }
  if (!match) return { before: sql, after: '', keys: [] };

  const fields = (match[1] ?? match[2] ?? '').split(',').map(fieldOf);
  const expressions = operands(sql.slice(start, match.index).trim(), masked.slice(start, match.index).trim());
  if (expressions.length !== fields.length || expressions.includes('')) {
    throw new ConfigurationError(`The lookup's key needs as many columns as placeholders. ${FORM}`);
  }
  const keys = expressions.map((expression, index) => ({
    expression,
    field: fields[index] ?? '',
    column: /^(?:\w+\.)?["`]?([\p{L}\p{N}_ ]+)["`]?$/u.exec(expression)?.[1],
  }));
  return { before: sql.slice(0, start), after: sql.slice(end), keys };
}

function requireOneQuery(masked: string): void {
  let depth = 0;
  const isBalanced = [...masked].every((character) => {
    depth += Number(character === '(') - Number(character === ')');
    return depth >= 0;
  });
  if (!/^[\s(]*(select|with)\b/i.test(masked) || masked.includes(';') || !isBalanced || depth !== 0) {
    throw new ConfigurationError(
      'A lookup is one query: it starts with "select" or "with", has no ";", and closes its brackets.',
    );
  }
}

/** Where the left side of the condition begins: a column, a call, or a list in brackets. */
function operandStart(masked: string, end: number): number {
  let start = masked.slice(0, end).trimEnd().length;
  const isBracketed = masked[start - 1] === ')';
  for (let depth = 0; isBracketed && (depth > 0 || masked[start - 1] === ')'); ) {
    depth += Number(masked[--start] === ')') - Number(masked[start] === '(');
    if (depth === 0) break;
  }
  const name = COLUMN.exec(masked.slice(Math.max(start - 300, 0), start))?.[0] ?? '';
  start -= /^(where|and|or|on|having)$/i.test(name) ? 0 : name.length;
  if (!/(\b(where|and|or|on|having)|\()\s*$/i.test(masked.slice(0, start))) {
    throw new ConfigurationError(`Put the lookup's key columns in brackets. ${FORM}`);
  }
  return start;
}

function operands(text: string, masked: string): string[] {
  if (!masked.startsWith('(')) return [text];
  const cuts = [0];
  let depth = 0;
  for (const [index, character] of masked.split('').entries()) {
    depth += Number(character === '(') - Number(character === ')');
    if ((character === ',' && depth === 1) || depth === 0) cuts.push(index);
  }
  return cuts.slice(1).map((cut, index) => text.slice((cuts[index] ?? 0) + 1, cut).trim());
}

function fieldOf(placeholder: string): string {
  const parts = placeholder
    .trim()
    .replace(/^\$\{|\}$/g, '')
    .trim()
    .split('.');
  return parts.length === 5 || parts.length === 8 ? (parts.at(-1) ?? '') : parts.join('.');
}
