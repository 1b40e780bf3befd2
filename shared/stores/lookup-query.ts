import { ConfigurationError } from '../core/errors.ts';
import type { LookupKey } from './lookup.ts';

/** A SQL lookup, cut around its placeholders so that a store can put its own parameters in their places. */
export interface LookupQuery {
  /** Text, or the positions in `keys` of one condition's parts. */
  readonly pieces: readonly (string | readonly number[])[];
  /** Empty if the query joins every row with every other. A key without an `expression` is a bare value. */
  readonly keys: readonly (LookupKey & { readonly expression?: string })[];
}

const NAME = String.raw`[\p{L}\p{N}_$]+`;
const COLUMN = new RegExp(String.raw`(?:${NAME}\s*\.\s*)*${NAME}$`, 'u');
/** `${field}`, or the original's `system.instance.database.table.field`, with four or seven parts before the field. */
const PLACEHOLDER = String.raw`\$\{[^}]+\}|(?:[\p{L}\p{N}_*!-]+\.){4}(?:(?:[\p{L}\p{N}_*-]+\.){3})?[\p{L}\p{N}_]+`;
const CONDITION = new RegExp(
  String.raw`(?:\bin|(?<![<>!])=)\s*(?:\(\s*((?:${PLACEHOLDER})(?:\s*,\s*(?:${PLACEHOLDER}))*)\s*\)|(${PLACEHOLDER})(?=\s*(?:$|\)|\b[a-z])))|(\$\{[^}]+\})`,
  'giu',
);
const PLAIN_COLUMN = /^(?:\w+\.)?["`]?([\p{L}\p{N}_ ]+)["`]?$/u;
const FORM = 'Write the key as (a, b) in (${x}, ${y}).';

/**
 * `quoting` matches the dialect's strings, quoted names and comments, in which nothing is looked for.
 * @throws ConfigurationError unless the text is one query whose placeholders can all be bound.
 */
export function readLookupQuery(text: string, quoting: RegExp): LookupQuery {
  const masked = text.replace(quoting, mask).replace(/[;\s]+$/, '');
  requireOneQuery(masked);
  if (/(?<![\w$])\$\d/.test(masked))
    throw new ConfigurationError(`A lookup has no numbered parameters. ${FORM}`);

  const [pieces, keys]: [(string | number[])[], LookupQuery['keys'][number][]] = [[], []];
  let end = 0;
  for (const { 0: whole, 1: list, 2: single, 3: bare, index } of masked.matchAll(CONDITION)) {
    const start = bare ? index : operandStart(masked, index);
    const fields = (list ?? single ?? bare ?? '').split(',').map(fieldOf);
    const expressions = bare
      ? [undefined]
      : operands(text.slice(start, index).trim(), masked.slice(start, index).trim());
    if (expressions.length !== fields.length || expressions.includes('') || start < end) {
      throw new ConfigurationError(`The lookup's key needs as many columns as placeholders. ${FORM}`);
    }
    const positions = fields.map((field, part) => {
      const expression = expressions[part];
      return keys.push({ field, expression, column: PLAIN_COLUMN.exec(expression ?? '')?.[1] }) - 1;
    });
    pieces.push(text.slice(end, start), positions);
    end = index + whole.length;
  }
  return { pieces: [...pieces, text.slice(end, masked.length)], keys };
}

function mask(quoted: string): string {
  const isComment = /^(--|#|\/\*)/.test(quoted);
  // It would be plain text, and every row would miss.
  if (!isComment && /\$\{[^}]+\}/.test(quoted))
    throw new ConfigurationError('Take the quotes off the placeholder. It is sent as a parameter.');
  return (isComment ? ' ' : '_').repeat(quoted.length);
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

function operands(text: string, masked: string): (string | undefined)[] {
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

/** The user's query, with a condition or a bare value in the place of each key. */
export function bindKeys(
  { pieces, keys }: LookupQuery,
  bind: (index: number, expression: string | undefined) => string,
): string {
  const bound = (index: number): string => {
    const expression = keys[index]?.expression;
    return bind(index, expression && `(${expression}\n)`);
  };
  return `${pieces.map((piece) => (typeof piece === 'string' ? piece : `(${piece.map(bound).join(' and ')})`)).join('')}\n`;
}
