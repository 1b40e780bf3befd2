import type { Column } from '../../core/values/types.ts';
import type { Position } from '../errors.ts';
import type { Aggregate, Generator, WindowFunction } from '../functions/definition.ts';
import type { JoinType } from '../syntax/ast.ts';
import type { SortKey } from '../types/ordering.ts';
import type { Term } from './term.ts';
import type { Walker } from './walker.ts';

/** What a query computes, as a tree of plain objects. It is compiled for one batch, or for a view. */

export interface PlanColumn extends Column {
  /** The table or alias that may stand before its name. */
  readonly qualifier?: string;
  /** Reached only with its qualifier, and left out of `*`, like the second copy of a `using` column. */
  readonly isHidden?: boolean;
  /** In a view's subquery: the name by which it means this value of the enclosing row. */
  readonly outerName?: string;
}

interface Table {
  readonly columns: readonly PlanColumn[];
}

interface Unary extends Table {
  readonly input: Plan;
}

interface Binary extends Table {
  readonly left: Plan;
  readonly right: Plan;
}

export interface Scan extends Table {
  readonly kind: 'scan';
  readonly table: string;
  /** The positions of the columns that identify a row, if any do. */
  readonly key?: readonly number[];
  /** It has every change of each key, and the query sees the versions that they make. */
  readonly isHistory?: boolean;
}

/** What a select without `from` reads. */
export interface SingleRow extends Table {
  readonly kind: 'single';
}

/** A table that is computed once, however many nodes have its input. */
export interface Shared extends Unary {
  readonly kind: 'shared';
  /** It may depend on an enclosing query's row, and so has to be computed for each. */
  readonly isCorrelated?: boolean;
}

export interface Filter extends Unary {
  readonly kind: 'filter';
  readonly condition: Term;
}

export interface Project extends Unary {
  readonly kind: 'project';
  readonly terms: readonly Term[];
}

export interface Generate extends Unary {
  readonly kind: 'generate';
  readonly name: string;
  readonly generator: Generator;
  readonly args: readonly Term[];
  readonly reads: ReadonlySet<number>;
  readonly outer: boolean;
}

export interface Join extends Binary {
  readonly kind: 'join';
  readonly type: JoinType;
  /** On the left row followed by the right. */
  readonly conditions: readonly Term[];
  readonly at: Position;
}

interface Call {
  readonly name: string;
  /** Where its result goes in the row, after the input's columns. */
  readonly slot: number;
  readonly reads: ReadonlySet<number>;
}

export interface AggregateCall extends Call {
  readonly aggregate: Aggregate;
  readonly distinct: boolean;
  readonly filter: Term | undefined;
}

/** What works on several rows at once, and may depend on their order. */
interface OnPartitions extends Unary {
  readonly at: Position;
  /** Text that puts the rows in an order. Without it they keep the order in which they came. */
  readonly ties?: Term;
}

/** A group's row is its first member's values, of which only the keys may be read, then the results. */
export interface Aggregation extends OnPartitions {
  readonly kind: 'aggregate';
  readonly keys: readonly Term[];
  /** With `rollup` and its kin, the rows are grouped once for each list of positions in `keys`, whose number goes in the slot. */
  readonly sets?: { readonly lists: readonly (readonly number[])[]; readonly slot: number };
  readonly calls: readonly AggregateCall[];
}

export interface Order extends SortKey {
  readonly expression: Term;
}

export interface WindowCall extends Call {
  readonly partitionBy: readonly Term[];
  readonly orderBy: readonly Order[];
  readonly function: WindowFunction;
  /** For a frame between two lengths of time: how far it reaches on either side of its row. */
  readonly reachMs?: number;
}

export interface Windowing extends OnPartitions {
  readonly kind: 'window';
  readonly calls: readonly WindowCall[];
  /** Its one call is a rank, and a filter above it keeps none greater than this. */
  readonly limit?: number;
}

/** Sessions or a pattern. Each of its rows is one of the input's, followed by what the walker has made. */
export interface Sequence extends OnPartitions {
  readonly kind: 'sequence';
  readonly name: 'session_window' | 'match_recognize';
  readonly partitionBy: readonly Term[];
  /** A row whose first is null is left out. */
  readonly orderBy: readonly Order[];
  readonly reads: ReadonlySet<number>;
  readonly walker: Walker;
  /** For each column that a pattern adds, the input's column if it is that of one row which every match has. */
  readonly copies: readonly (Copy | undefined)[];
  /** Set if it gives every row of each match. Otherwise it gives the first. */
  readonly hasAllRows?: boolean;
  /** Set if no row is in two matches or sessions. */
  readonly isDisjoint: boolean;
}

export interface Copy {
  readonly position: number;
  /** That row is the match's first. */
  readonly isOfFirst: boolean;
}

/** In a view: puts in a slot the answer of a comparison with the clock. For each row, that changes at most once. */
export interface Deadline extends Unary {
  readonly kind: 'deadline';
  readonly condition: Term;
  readonly slot: number;
}

export interface Sort extends Unary {
  readonly kind: 'sort';
  readonly keys: readonly Order[];
}

export interface Slice extends Unary {
  readonly kind: 'slice';
  readonly offset: number;
  readonly limit: number;
  /** In a view's subquery it applies for each enclosing row, whose values are this many last columns. */
  readonly outerColumns: number;
  readonly at: Position;
}

export interface Distinct extends Unary {
  readonly kind: 'distinct';
  readonly at: Position;
}

export interface Union extends Binary {
  readonly kind: 'union';
}

/** `intersect` keeps the left rows that the right has too, and `except` the others. */
export interface Match extends Binary {
  readonly kind: 'match';
  readonly keepsMatches: boolean;
  readonly all: boolean;
  readonly at: Position;
}

export type Plan =
  | Scan
  | SingleRow
  | Shared
  | Filter
  | Project
  | Generate
  | Join
  | Aggregation
  | Windowing
  | Sequence
  | Deadline
  | Sort
  | Slice
  | Distinct
  | Union
  | Match;

export function inputsOf(plan: Plan): Plan[] {
  if ('input' in plan) return [plan.input];
  return 'left' in plan ? [plan.left, plan.right] : [];
}

export function withInputs(plan: Plan, change: (input: Plan) => Plan): Plan {
  if ('input' in plan) return { ...plan, input: change(plan.input) };
  return 'left' in plan ? { ...plan, left: change(plan.left), right: change(plan.right) } : plan;
}

/** Each node once, and after its inputs. */
export function nodesOf(root: Plan, found = new Set<Plan>()): Set<Plan> {
  for (const input of inputsOf(root)) if (!found.has(input)) nodesOf(input, found);
  return found.add(root);
}
