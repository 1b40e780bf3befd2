import { at } from '../../core/collections.ts';
import { SqlError } from '../errors.ts';
import type { Node, Recognize, Skip } from './ast.ts';
import { readPattern } from './read-pattern.ts';
import { TokenCursor } from './token-cursor.ts';
import type { Token } from './tokens.ts';

/** Completes a `match_recognize`, given its expressions in the order of the text. */
export type Clause = (expressions: readonly Node[]) => Omit<Recognize, 'input' | 'alias'>;

const AFTER_ORDER = ['asc', 'desc', 'measures', 'one row', 'all rows', 'after match', 'pattern ('];

/**
 * The parser's Spark grammar lacks `match_recognize`. It is shown `join z(a, b, ...)` in its place, a table function
 * whose arguments are the clause's expressions, and all the rest is read here.
 */
export class RecognizeClause {
  /** New text for tokens, by index. */
  readonly replacements = new Map<number, string>();
  readonly clause: Clause;
  readonly #cursor: TokenCursor;
  /** The indexes of each expression's first token, and of the one after its last. */
  readonly #expressions: [start: number, end: number][] = [];

  constructor(tokens: readonly Token[], index: number) {
    this.#cursor = new TokenCursor(tokens, index);
    this.clause = this.#read();
    this.replacements.set(index, 'join z');
    for (let own = index + 2; own < this.#cursor.index - 1; own++) this.replacements.set(own, '');
    for (const [start, end] of this.#expressions)
      for (let own = start; own < end; own++) this.replacements.delete(own);
    for (const [, end] of this.#expressions.slice(0, -1)) this.replacements.set(end, ',');
  }

  #read(): Clause {
    const cursor = this.#cursor;
    const { position } = cursor;
    cursor.expect('match_recognize (');
    const partitionBy = this.#list('partition by', () => this.#expression('order by', ...AFTER_ORDER));
    if (!cursor.sees('order by')) cursor.refuse('"order by"');
    const orderBy = this.#list('order by', () => ({
      place: this.#expression(...AFTER_ORDER),
      descending: !cursor.takes('asc') && cursor.takes('desc'),
    }));
    const measures = this.#list('measures', () => this.#measure());
    const hasAllRows = !cursor.takes('one row per match') && cursor.takes('all rows per match');
    const skip = this.#skip();
    cursor.expect('pattern (');
    const pattern = readPattern(cursor);
    cursor.expect(')');
    const within = cursor.takes('within') ? this.#expression('define') : undefined;
    if (cursor.sees('subset'))
      throw new SqlError(
        '"subset" is not supported. Aggregate over each variable, or use "filter".',
        cursor.position,
      );
    const definitions = this.#list('define', () => {
      const variable = { at: cursor.position, name: cursor.name() };
      cursor.expect('as');
      return { ...variable, place: this.#expression() };
    });
    cursor.expect(')');
    return (nodes) => ({
      ...{ kind: 'recognize', hasAllRows, skip, pattern, at: position },
      partitionBy: partitionBy.map((place) => at(nodes, place)),
      orderBy: orderBy.map(({ place, descending }) => ({
        node: at(nodes, place),
        descending,
        nullsFirst: !descending,
      })),
      measures: measures.map(({ place, name, mode }) => ({ name, ...inMode(at(nodes, place), mode) })),
      within: within === undefined ? undefined : at(nodes, within),
      definitions: definitions.map(({ place, ...variable }) => ({ ...variable, node: at(nodes, place) })),
    });
  }

  #list<Item>(keyword: string, read: () => Item): Item[] {
    const items = this.#cursor.takes(keyword) ? [read()] : [];
    while (items.length > 0 && this.#cursor.takes(',')) items.push(read());
    return items;
  }

  #measure(): { place: number; name: string; mode?: string } {
    const cursor = this.#cursor;
    const mode = ['final', 'running'].find((word) => cursor.takes(word));
    // A column may have such a name.
    const isKeyword = mode !== undefined && cursor.token?.kind === 'word' && !cursor.sees('as');
    if (mode && !isKeyword) cursor.index--;
    const place = this.#expression('as', ...AFTER_ORDER);
    cursor.expect('as');
    return { place, name: cursor.name(), mode: isKeyword ? mode : undefined };
  }

  /** Flink's default is the next row, where the standard's is past the last. */
  #skip(): Skip {
    const cursor = this.#cursor;
    if (!cursor.takes('after match skip') || cursor.takes('to next row'))
      return { to: 'next', at: cursor.position };
    if (cursor.takes('past last row')) return { to: 'past', at: cursor.position };
    if (!cursor.takes('to')) cursor.refuse('"past last row", "to next row", "to first" or "to last"');
    const to = !cursor.takes('last') && cursor.takes('first') ? 'first' : 'last';
    return { to, at: cursor.position, variable: cursor.name() };
  }

  /** Passes over one, and gives its place among the clause's. */
  #expression(...followers: string[]): number {
    const cursor = this.#cursor;
    const [start, ends] = [cursor.index, [',', ')', ...followers]];
    for (let depth = 0; cursor.token && (depth > 0 || !ends.some((end) => cursor.sees(end))); cursor.index++)
      depth += Number(cursor.sees('(')) - Number(cursor.sees(')'));
    if (cursor.index === start) cursor.refuse('an expression');
    return this.#expressions.push([start, cursor.index]) - 1;
  }
}

function inMode(node: Node, mode: string | undefined): { node: Node; isFinal: boolean } {
  if (mode && (node.kind !== 'call' || !/^(?!(case|and|or|div)$)\w+$/.test(node.name)))
    throw new SqlError(
      `"${mode}" stands before a measure that is one call, such as ${mode} sum(A.amount).`,
      node.at,
    );
  return { node, isFinal: mode === 'final' };
}
