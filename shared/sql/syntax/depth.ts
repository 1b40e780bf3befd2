import { SqlError } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import type { Token } from './tokens.ts';

/**
 * A deep tree overflows the parser's WebAssembly stack, which breaks it for every later query of the
 * process. So the depth is bounded from the tokens alone, before the parser sees them.
 */

/** The inside of a bracket or a `case`. */
interface Level {
  readonly isCase: boolean;
  /** The tokens since the last comma or `when`, which could all be one chain of operators. */
  chain: number;
  /** The longest such chain in any bracket within that run, and in any earlier run. */
  inner: number;
  longest: number;
}

/** After one of these comes an operand, so a `when` there is a column's name. */
const OPERATOR =
  /^([^\w)\]'"`]|and|or|xor|div|i?like|rlike|regexp|to|zone|from|between|not|overlaps|collate|escape|of|in|is)$/i;
/** These build chains that run across commas. */
const LINKS = /^(union|intersect|except|minus|select|join|lateral|:)$/i;

export function requireShallow(tokens: readonly Token[]): void {
  const levels: Level[] = [{ isCase: false, chain: 0, inner: 0, longest: 0 }];
  let links = 0;
  for (const [index, { text, at }] of tokens.entries()) {
    const before = tokens[index - 1]?.text ?? '';
    step(levels, before === '.' ? 'name' : text.toLowerCase(), OPERATOR.test(before));
    links += Number(LINKS.test(text));
    if (levels.length > LIMITS.nesting + 1) {
      throw new SqlError(`The query nests more than ${LIMITS.nesting} deep. Split it into steps.`, at);
    }
    const chain = levels.reduce((total, level) => total + level.chain, levels.at(-1)?.inner ?? 0);
    if (chain > LIMITS.chainTokens) {
      throw new SqlError(
        `An expression runs to more than ${LIMITS.chainTokens} words and signs. Use "in", or split it.`,
        at,
      );
    }
    if (links > LIMITS.depth) {
      throw new SqlError(
        `The query has more than ${LIMITS.depth} selects, joins and unions. Split it into steps.`,
        at,
      );
    }
  }
}

function step(levels: Level[], word: string, followsOperator: boolean): void {
  const level = levels.at(-1) as Level;
  const closes = level.isCase ? word === 'end' : word === ')' || word === ']';
  const restarts = word === ',' || word === 'select' || (level.isCase && word === 'when' && !followsOperator);
  if (closes || restarts) {
    Object.assign(level, { longest: Math.max(level.longest, level.chain + level.inner), chain: 0, inner: 0 });
  } else {
    level.chain++;
  }
  if (['(', '[', 'case'].includes(word))
    levels.push({ isCase: word === 'case', chain: 0, inner: 0, longest: 0 });
  const outer = closes ? levels.at(-2) : undefined;
  if (!outer) return;
  levels.pop();
  outer.inner = Math.max(outer.inner, level.longest);
}
