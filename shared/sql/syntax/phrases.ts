import { at } from '../../core/collections.ts';
import { intervalUnit } from '../types/read-interval.ts';
import type { Literal } from './ast.ts';
import { fieldsLiteral, stringValue, unitsLiteral } from './literals.ts';
import type { Token } from './tokens.ts';

/** Finds the runs of tokens that Spark's grammar has and the parser's lacks. */

const wordAt = (tokens: readonly Token[], index: number): string => tokens[index]?.text.toLowerCase() ?? '';

/** The literal that starts with the word `interval` here, if that is not a column's name. */
export function intervalAt(
  tokens: readonly Token[],
  index: number,
): { literal: Literal; length: number } | undefined {
  const position = at(tokens, index).at;
  const parts: string[] = [];
  let end = index + 1;
  for (;;) {
    const sign = ['-', '+'].find((symbol) => symbol === wordAt(tokens, end)) ?? '';
    const [amount, unit, to, lastUnit] = tokens.slice(end + sign.length, end + sign.length + 4);
    if (!amount || !['number', 'string'].includes(amount.kind) || !unit || !intervalUnit(unit.text)) break;
    const text = amount.kind === 'string' ? stringValue(amount.text) : amount.text;
    end += sign.length + 2;
    if (parts.length === 0 && to?.text.toLowerCase() === 'to') {
      const literal = fieldsLiteral(text, `${unit.text} to ${lastUnit?.text}`, sign === '-', position);
      return { literal, length: end + 2 - index };
    }
    parts.push(`${sign === '-' ? negated(text.trim()) : text} ${unit.text}`);
  }
  if (parts.length === 0 && tokens[end]?.kind === 'string') parts.push(stringValue(at(tokens, end++).text));
  return parts.length > 0
    ? { literal: unitsLiteral(parts.join(' '), position), length: end - index }
    : undefined;
}

function negated(amount: string): string {
  return amount.startsWith('-') ? amount.slice(1) : `-${amount.replace(/^\+/, '')}`;
}

/** The number of tokens in a cast's nested or interval type that starts here, or 0. */
export function castTypeLength(tokens: readonly Token[], index: number): number {
  if (!['as', ':'].includes(wordAt(tokens, index - 1))) return 0;
  const word = wordAt(tokens, index);
  if (word === 'interval' && intervalUnit(wordAt(tokens, index + 1)))
    return wordAt(tokens, index + 2) === 'to' ? 4 : 2;
  if (!['array', 'map', 'struct'].includes(word) || wordAt(tokens, index + 1) !== '<') return 0;
  let depth = 0;
  for (let end = index + 1; end < tokens.length; end++) {
    depth += Number(wordAt(tokens, end) === '<') - Number(wordAt(tokens, end) === '>');
    if (depth === 0) return end + 1 - index;
  }
  return 0;
}

/** Where the names are in `struct(a as x)` and `(a as x, b as y)`. */
export function fieldAliases(tokens: readonly Token[]): number[] {
  const aliases: number[] = [];
  /** For each open bracket, whether it holds the fields of a struct. */
  const brackets: boolean[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const word = wordAt(tokens, index);
    if (word === '(')
      brackets.push(/^(struct|values|select|then|else|[^\w`])$/.test(wordAt(tokens, index - 1)));
    else if (word === ')') brackets.pop();
    else if (/^(select|with|values|join)$/.test(word)) brackets.splice(-1, 1, false);
    else if (word === 'as' && brackets.at(-1) && isLastWord(tokens, index + 1)) aliases.push(index + 1);
  }
  return aliases;
}

function isLastWord(tokens: readonly Token[], index: number): boolean {
  return (
    ['word', 'quotedName'].includes(tokens[index]?.kind ?? '') &&
    [',', ')'].includes(wordAt(tokens, index + 1))
  );
}
