import { type Position, SqlError } from '../errors.ts';
import { advance, type Token } from './tokens.ts';

/** For the clauses that are read without the parser. */
export class TokenCursor {
  index: number;
  readonly #tokens: readonly Token[];

  constructor(tokens: readonly Token[], index: number) {
    this.#tokens = tokens;
    this.index = index;
  }

  get token(): Token | undefined {
    return this.#tokens[this.index];
  }

  get position(): Position {
    const last = this.#tokens.at(-1) as Token;
    return this.token?.at ?? advance(last.at, last.text);
  }

  /** Whether these words and signs come next. */
  sees(phrase: string): boolean {
    return phrase
      .split(' ')
      .every((word, offset) => this.#tokens[this.index + offset]?.text.toLowerCase() === word);
  }

  takes(phrase: string): boolean {
    const isThere = this.sees(phrase);
    if (isThere) this.index += phrase.split(' ').length;
    return isThere;
  }

  expect(phrase: string): void {
    if (!this.takes(phrase)) this.refuse(`"${phrase}"`);
  }

  name(): string {
    const { kind, text = '' } = this.token ?? {};
    if (kind !== 'word' && kind !== 'quotedName') this.refuse('a name');
    this.index++;
    return kind === 'word' ? text : text.slice(1, -1).replaceAll('``', '`');
  }

  /** Undefined if no whole number comes next. */
  count(): number | undefined {
    const text = this.token?.text ?? '';
    if (!/^\d+$/.test(text)) return undefined;
    this.index++;
    return Number(text);
  }

  refuse(expected: string): never {
    const found = this.token ? `"${this.token.text.slice(0, 40)}"` : 'the end of the query';
    throw new SqlError(`Expected ${expected}, but found ${found}.`, this.position);
  }
}
