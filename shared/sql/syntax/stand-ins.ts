import { at } from '../../core/collections.ts';
import { type Position, SqlError } from '../errors.ts';
import type { Node } from './ast.ts';
import { requireShallow } from './depth.ts';
import { refuseFlinksPhrases } from './flink-phrases.ts';
import { binaryLiteral, stringLiteral, stringValue } from './literals.ts';
import { castTypeLength, fieldAliases, intervalAt } from './phrases.ts';
import { type Clause, RecognizeClause } from './recognize-clause.ts';
import { type Token, tokenize } from './tokens.ts';
import { parseType } from './type-names.ts';

/**
 * The parser knows Spark's grammar but not all of its tokens: it would read `1D` as `1 as D`, and it
 * stops at `'it\'s'`. So such tokens are read here and replaced by plain ones of the same width. The
 * parser's lines and columns then still hold for the original, and lead back to what was read.
 */
export interface Prepared {
  readonly text: string;
  readonly tokens: readonly Token[];
  nodeAt(position: Position): Node | undefined;
  nameAt(position: Position): string | undefined;
  /** The name in `x as name` among a struct's fields, which the parser is shown as one more argument. */
  aliasAt(position: Position): string | undefined;
  /** The `match_recognize` that the table function here stands in for. */
  clauseAt(position: Position): Clause | undefined;
}

/** Functions with a grammar of their own, and the keywords in it that amount to commas. */
const KEYWORD_SEPARATORS = new Map([
  ['extract', ['from']],
  ['substring', ['from', 'for']],
  ['substr', ['from', 'for']],
  ['position', ['in']],
  ['overlay', ['placing', 'from', 'for']],
  ['trim', ['from']],
  ['ceil', []],
  ['floor', []],
  ['struct', []],
]);

const TRIM_SIDES = new Map([
  ['both', 'trim'],
  ['leading', 'ltrim'],
  ['trailing', 'rtrim'],
]);

const TYPED_LITERALS = ['date', 'timestamp', 'timestamp_ltz', 'timestamp_ntz'];

const keyOf = ({ line, column }: Position): string => `${line}:${column}`;

export function prepare(sql: string): Prepared {
  return new Preparation(sql);
}

class Preparation implements Prepared {
  readonly tokens: readonly Token[];
  readonly #sql: string;
  readonly #nodes = new Map<string, Node>();
  readonly #names = new Map<string, string>();
  readonly #aliases = new Map<string, string>();
  readonly #clauses = new Map<string, Clause>();
  /** New text for tokens, by index. */
  readonly #replacements = new Map<number, string>();

  constructor(sql: string) {
    this.#sql = sql;
    this.tokens = tokenize(sql);
    requireShallow(this.tokens);
    refuseFlinksPhrases(this.tokens);
    for (const index of fieldAliases(this.tokens)) this.#alias(index);
    for (let index = 0; index < this.tokens.length; ) index += this.#visit(index);
    for (const [index, { text }] of this.tokens.entries())
      if (/^match_recognize$/i.test(text) && this.tokens[index + 1]?.text === '(') this.#recognize(index);
  }

  get text(): string {
    const blank = (text: string): string => text.replace(/[^\n]/gu, ' ');
    const pieces = this.tokens.map((token, index) => {
      const gap = blank(this.#sql.slice(this.tokens[index - 1]?.end ?? 0, token.start));
      const replacement = this.#replacements.get(index);
      return (
        gap +
        (replacement === undefined ? token.text : replacement + blank(token.text).slice(replacement.length))
      );
    });
    return pieces.join('');
  }

  nodeAt(position: Position): Node | undefined {
    return this.#nodes.get(keyOf(position));
  }

  nameAt(position: Position): string | undefined {
    return this.#names.get(keyOf(position));
  }

  aliasAt(position: Position): string | undefined {
    return this.#aliases.get(keyOf(position));
  }

  clauseAt(position: Position): Clause | undefined {
    return this.#clauses.get(keyOf(position));
  }

  #recognize(index: number): void {
    const [{ clause, replacements }, { line, column }] = [
      new RecognizeClause(this.tokens, index),
      at(this.tokens, index).at,
    ];
    this.#clauses.set(keyOf({ line, column: column + 'join '.length }), clause);
    for (const [own, text] of replacements) this.#replacements.set(own, text);
  }

  /** Returns how many tokens it dealt with. */
  #visit(index: number): number {
    const token = at(this.tokens, index);
    if (this.aliasAt(token.at) !== undefined) return 1;
    if (token.kind === 'string') return this.#string(index);
    if (token.kind === 'symbol') return this.#symbol(index);
    // The number is read later, with its sign, since -128Y fits its type and 128Y does not.
    if (token.kind === 'number' && /[a-z]/i.test(token.text)) this.#rename(index, token.text, '0');
    return token.kind === 'word' ? this.#word(index) : 1;
  }

  #word(index: number): number {
    const token = at(this.tokens, index);
    const typeLength = castTypeLength(this.tokens, index);
    if (typeLength > 0) return this.#asOneName(index, typeLength, ' ');
    const word = token.text.toLowerCase();
    const next = this.tokens[index + 1];
    if (word === 'time' && next?.kind === 'string')
      throw new SqlError('There is no time type. Use a timestamp.', token.at);
    if (TYPED_LITERALS.includes(word) && next?.kind === 'string') {
      const operand = stringLiteral(stringValue(next.text), next.at);
      return this.#standIn(index, 2, {
        kind: 'cast',
        operand,
        type: parseType(word),
        mode: 'literal',
        at: token.at,
      });
    }
    const interval = word === 'interval' ? intervalAt(this.tokens, index) : undefined;
    if (interval) return this.#standIn(index, interval.length, interval.literal);
    const isArrayExists =
      word === 'exists' && !/^(select|with|values|\()$/i.test(this.tokens[index + 2]?.text ?? '(');
    if (isArrayExists) this.#rename(index, word);
    else if (KEYWORD_SEPARATORS.has(word) && next?.text === '(') this.#plainCall(index, word);
    else if (word === 'interval' || !/^[a-z_]\w*$/.test(word)) this.#rename(index, token.text);
    return 1;
  }

  /** Neighbouring strings are one literal. */
  #string(index: number): number {
    const token = at(this.tokens, index);
    if (/^x/i.test(token.text)) return this.#standIn(index, 1, binaryLiteral(token.text, token.at));
    let end = index + 1;
    while (this.tokens[end]?.kind === 'string') end++;
    const value = this.tokens
      .slice(index, end)
      .map(({ text }) => stringValue(text))
      .join('');
    return this.#standIn(
      index,
      end - index,
      stringLiteral(value, token.at),
      token.text[1] === '\n' ? '0' : "''",
    );
  }

  /** The parser has no shifts, so it is shown a `|`, and the operators are ranked again afterwards. */
  #symbol(index: number): number {
    const { start } = at(this.tokens, index);
    const shift = /^(<<|>>>?)/.exec(this.#sql.slice(start, start + 3))?.[0];
    return shift ? this.#asOneName(index, shift.length, '', '|') : 1;
  }

  #alias(index: number): void {
    const { text, kind, at: position } = at(this.tokens, index);
    this.#aliases.set(
      keyOf(position),
      kind === 'quotedName' ? text.slice(1, -1).replaceAll('``', '`') : text,
    );
    this.#replacements.set(index - 1, ',').set(index, '0');
  }

  #asOneName(index: number, count: number, separator: string, text?: string): number {
    const words = this.tokens.slice(index, index + count).map((token) => token.text);
    for (let offset = 1; offset < count; offset++) this.#replacements.set(index + offset, '');
    this.#rename(index, words.join(separator), text);
    return count;
  }

  /** Turns `substring(a from 1 for 2)` and its kin into ordinary calls. */
  #plainCall(index: number, name: string): void {
    const side =
      name === 'trim' ? TRIM_SIDES.get(this.tokens[index + 2]?.text.toLowerCase() ?? '') : undefined;
    this.#rename(index, side ?? name);
    if (side) this.#replacements.set(index + 2, '');
    const firstArgument = index + (side ? 3 : 2);
    for (let inner = firstArgument, depth = 1; depth > 0 && inner < this.tokens.length; inner++) {
      const text = at(this.tokens, inner).text.toLowerCase();
      depth += Number(text === '(') - Number(text === ')');
      if (depth === 1 && KEYWORD_SEPARATORS.get(name)?.includes(text)) {
        this.#replacements.set(inner, inner === firstArgument ? '' : ',');
      }
    }
  }

  #rename(index: number, name: string, text = 'z'): void {
    this.#names.set(keyOf(at(this.tokens, index).at), name);
    this.#replacements.set(index, text);
  }

  #standIn(index: number, count: number, node: Node, text = '0'): number {
    this.#nodes.set(keyOf(node.at), node);
    for (let offset = 0; offset < count; offset++)
      this.#replacements.set(index + offset, offset === 0 ? text : '');
    return count;
  }
}
