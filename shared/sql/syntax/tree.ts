import { at, firstIndex } from '../../core/collections.ts';
import { type Position, SqlError } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import type { Prepared } from './stand-ins.ts';

/** A node of the parser's tree. Its published types lag behind the tree that it really gives. */
// biome-ignore lint/suspicious/noExplicitAny: each field is checked by name as it is read.
export type Tree = any;

/** Reads the parser's tree, and refuses every part of it that is not asked for by name. */
export class TreeReader {
  readonly prepared: Prepared;
  #depth = 0;
  #lastPosition: Position = { line: 1, column: 1 };

  constructor(prepared: Prepared) {
    this.prepared = prepared;
  }

  /** A node is either a bare tag or an object with one key. */
  variant(tree: Tree): [tag: string, content: Tree] {
    return typeof tree === 'string' ? [tree, undefined] : (Object.entries(tree)[0] ?? ['', undefined]);
  }

  /** The parser reads many dialects' clauses. Ignoring one would change the answer in silence. */
  only(tree: Tree, ...known: string[]): void {
    for (const [field, value] of Object.entries(tree ?? {})) {
      const isUnset = !value || value === 'None' || (Array.isArray(value) && value.length === 0);
      if (!isUnset && !known.includes(field) && !field.endsWith('_token')) {
        this.refuse(field.replace(/^opt_/, ''), findPosition(value) ? value : tree);
      }
    }
  }

  refuse(construct: string, tree: Tree, advice = ''): never {
    const words = construct
      .replace(/([a-z])([A-Z])/g, '$1 $2')
      .replaceAll('_', ' ')
      .toLowerCase();
    throw new SqlError(`"${words}" is not supported. ${advice}`.trim(), this.position(tree));
  }

  /** Where a node starts, or failing that, the last place that was read. */
  position(tree: Tree): Position {
    this.#lastPosition = findPosition(tree) ?? this.#lastPosition;
    return this.#lastPosition;
  }

  /** Where the token before a node stands. Operators have no position of their own in the tree. */
  positionBefore(tree: Tree): Position {
    const { tokens } = this.prepared;
    let index = this.#tokenIndex(tree);
    while (tokens[index - 1]?.text === '(') index--;
    return tokens[index - 1]?.at ?? this.position(tree);
  }

  /** The shift that the `|` before this operand stands in for, if it does. */
  shiftBefore(operand: Tree): string | undefined {
    const { tokens } = this.prepared;
    for (let index = this.#tokenIndex(operand) - 1; index >= 0 && tokens[index]?.text !== '|'; index--) {
      const name = this.prepared.nameAt(at(tokens, index).at);
      if (name && /^[<>]+$/.test(name)) return name;
    }
    return undefined;
  }

  /** A number as it was written, with any suffix. Undefined for any other node. */
  numberText(tree: Tree): string | undefined {
    const digits = tree.Value?.value.Number?.[0];
    if (digits === undefined || this.prepared.nodeAt(this.position(tree))) return undefined;
    return this.prepared.nameAt(this.position(tree)) ?? digits;
  }

  identifier(tree: Tree): string {
    const position = this.position(tree);
    if (tree.quote_style && tree.quote_style !== '`') {
      throw new SqlError('A name is quoted with backticks. Other quotes make a string.', position);
    }
    return this.prepared.nameAt(position) ?? tree.value;
  }

  objectName(parts: Tree[]): string[] {
    return parts.map((part) => this.identifier(part.Identifier ?? this.refuse('a computed name', part)));
  }

  nested<Result>(tree: Tree, read: () => Result): Result {
    if (++this.#depth > LIMITS.depth) {
      throw new SqlError(
        `A chain has more than ${LIMITS.depth} parts. Use "in", or split it.`,
        this.position(tree),
      );
    }
    try {
      return read();
    } finally {
      this.#depth--;
    }
  }

  #tokenIndex(tree: Tree): number {
    const { tokens } = this.prepared;
    const start = this.position(tree);
    return firstIndex(tokens.length, (index) => !isBefore(at(tokens, index).at, start));
  }
}

function isBefore(left: Position, right: Position): boolean {
  return left.line < right.line || (left.line === right.line && left.column < right.column);
}

/** Fields come in the order of the text, so the first span found is the node's start. */
function findPosition(tree: Tree): Position | undefined {
  const pending = [tree];
  while (pending.length > 0) {
    const next = pending.pop();
    if (typeof next !== 'object' || next === null) continue;
    if (next.span?.start.line > 0)
      return { line: Number(next.span.start.line), column: Number(next.span.start.column) };
    pending.push(...Object.values(next).slice(0, 50).reverse());
  }
  return undefined;
}
