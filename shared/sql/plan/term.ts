import type { DataType, Value } from '../../core/values/types.ts';
import { columnAt, constant, type Expression, type Values } from '../expression.ts';
import type { Node } from '../syntax/ast.ts';
import { ownName } from '../syntax/print.ts';

/** Among a term's `reads`, this stands for something other than a column of its input row. */
export const BEYOND_THE_ROW = -1;

/** An expression of a plan, with what a planner has to know of it. */
export interface Term extends Expression {
  /** The positions in the row that it uses. */
  readonly reads: ReadonlySet<number>;
  /** What was written, unless the planner made it. */
  readonly node?: Node;

  /** The function or operator that it calls, or `cast`. `widen` is a conversion that loses nothing. */
  readonly operator?: string;
  readonly operands?: readonly Term[];
  /** For `=` and `<=>`: its operands in the type in which they are compared. */
  readonly sides?: readonly [Term, Term];
  /** Its value depends on when it is computed. */
  readonly readsClock?: boolean;
  /** It repeats this key of `group by`. */
  readonly groupKey?: number;
}

export function columnTerm(position: number, type: DataType): Term {
  return { ...columnAt(position, type), reads: new Set([position]) };
}

export function constantTerm(type: DataType, value: Value): Term {
  return { ...constant(type, value), reads: new Set() };
}

export function termOf({ type, evaluate }: Expression, operator: string, operands: readonly Term[]): Term {
  return { type, evaluate, operator, operands, reads: readsOf(operands) };
}

/** `converted` is what an implicit cast has made of the term. */
export function widened(term: Term, converted: Expression): Term {
  if (converted === term) return term;
  const isFromText = term.type.kind === 'string';
  return {
    ...termOf(converted, isFromText ? 'cast' : 'widen', [term]),
    isConstant: converted.isConstant,
    node: term.node,
  };
}

export function readsOf(terms: readonly (Pick<Term, 'reads'> | undefined)[]): Set<number> {
  return new Set(terms.flatMap((term) => [...(term?.reads ?? [])]));
}

export function conjuncts(term: Term, operator = 'and'): Term[] {
  return term.operator === operator
    ? (term.operands ?? []).flatMap((own) => conjuncts(own, operator))
    : [term];
}

/** The same term, for a row that has its columns elsewhere. */
export function relocated(term: Term, positionOf: (position: number) => number): Term {
  const moves = [...term.reads].filter((from) => from >= 0).map((from) => [from, positionOf(from)] as const);
  if (moves.every(([from, to]) => from === to)) return term;
  if (term.position !== undefined) return { ...term, ...columnTerm(positionOf(term.position), term.type) };
  const move = (own: Term): Term => relocated(own, positionOf);
  return {
    ...term,
    reads: new Set([...term.reads].map((from) => (from < 0 ? from : positionOf(from)))),
    operands: term.operands?.map(move),
    sides: term.sides && [move(term.sides[0]), move(term.sides[1])],
    evaluate(row: Values) {
      const asBound: Value[] = [];
      for (const [from, to] of moves) asBound[from] = row[to] ?? null;
      return term.evaluate(asBound);
    },
  };
}

export type Side = 'left' | 'right';

/** The side of a join whose columns are the only ones that it reads. */
export function sideOf({ reads }: Term, leftWidth: number): Side | undefined {
  const positions = [...reads];
  if (positions.length === 0 || positions.some((position) => position < 0)) return undefined;
  if (positions.every((position) => position < leftWidth)) return 'left';
  return positions.every((position) => position >= leftWidth) ? 'right' : undefined;
}

/** For a term such as `w.start`, which is one end of the window in the column that it reads. */
export function edgeOf({ node, position, reads, type }: Term): string | undefined {
  const name =
    node && position === undefined && reads.size === 1 && type.kind === 'datetime'
      ? ownName(node)?.toLowerCase()
      : undefined;
  return name === 'start' || name === 'end' ? name : undefined;
}
