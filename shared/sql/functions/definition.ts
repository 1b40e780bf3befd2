import type { Stopwatch } from '../../core/regex/regex.ts';
import type { Row } from '../../core/row.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import type { Column, DataType, Value } from '../../core/values/types.ts';
import type { Expression, Values } from '../expression.ts';
import type { Node } from '../syntax/ast.ts';
import type { SortKey } from '../types/ordering.ts';
import type { Clock } from '../types/special-dates.ts';

/** What a function may know about its call besides the arguments. */
export interface CallContext {
  /** The name that it was called by. */
  readonly name: string;
  readonly timeZone: TimeZone;
  readonly meter: Stopwatch;
  readonly clock: Clock;
  readonly ignoreNulls: boolean;
  cast(expression: Expression, type: DataType): Expression;
  /** Binds the body of a user's function to its parameters. */
  body(
    node: Node,
    parameters: readonly Column[],
    functions: ReadonlyMap<string, FunctionDefinition>,
  ): Expression;
  /** The names that the arguments have of their own, as a column has. */
  argumentNames(): readonly (string | undefined)[];
  /** Each binds one of the call's lambdas to parameters of these types, of which it may use the first few. */
  readonly lambdas: readonly ((parameterTypes: readonly DataType[]) => BoundLambda)[];
  /** Binds the keys of `within group (order by ...)`. */
  withinGroup(): readonly SortKey[];
}

export interface BoundLambda {
  readonly type: DataType;
  apply(row: Values, ...parameters: Value[]): Value;
}

export interface Aggregate {
  readonly type: DataType;
  /** The arguments after any conversion. Their values for each row are given to `add`. */
  readonly args: readonly Expression[];
  start(): Accumulator;
  /** A view needs one of these two, or it computes the aggregate from all of a group's rows whenever one changes. */
  readonly running?: Running;
  readonly choice?: Choice;
}

/** An aggregate from which a row can be taken out again. Its state starts as an empty list. */
export interface Running {
  step(state: Value[], args: Values, sign: 1 | -1): void;
  result(state: Values): Value;
}

/** An aggregate whose result is that of one row alone: the first in an order. */
export interface Choice {
  /** The order is that of the last argument. */
  readonly by?: 'least' | 'greatest';
  /** Which of several rows that are equal in that is taken, if it matters. */
  readonly ofEquals?: 'first' | 'last';
  /** A row whose last argument is null is not taken. */
  readonly skipsNulls: boolean;
}

export interface Accumulator {
  add(args: Values): void;
  result(): Value;
  /** The values that `result` goes through, where that is not a fixed few. A window asks it for every row. */
  resultCost?(): number;
}

/** The rows that share a window's `partition by` values, in its order. */
export interface Partition {
  readonly rows: readonly Row[];
  /** For each row, the first and the last of the rows that sort equal to it. */
  readonly peerStarts: readonly number[];
  readonly peerEnds: readonly number[];
  evaluate(expression: Expression): Value[];
}

export interface WindowFunction {
  readonly type: DataType;
  compute(partition: Partition): Value[];
}

export interface Generator {
  readonly columns: readonly Column[];
  generate(row: Values): readonly Values[];
  /** For `window`. */
  readonly period?: Period;
}

/** Windows over time, on the wall clock. */
export interface Period {
  readonly lengthMs: number;
  /** The most that one row is in. */
  readonly overlap: number;
  /** The end of the last one that has ended at this datetime. */
  lastEnd(datetime: string): string;
}

/** @throws Refusal if the arguments do not fit. */
export type Bind<Result> = (args: readonly Expression[], context: CallContext) => Result;

interface Declaration {
  /** As the reference shows it. The first word is the function's name. */
  readonly usage: string;
  readonly summary: string;
  /** Other names, and the names of an operator, whose usage does not start with one. */
  readonly names?: readonly string[];
  /** Its result is not decided by its arguments, so a replay can give another. */
  isVolatile?(argumentCount: number): boolean;
  /** Called before each run, by a function that has something to load. It is never run while binding. */
  prepare?(): Promise<void>;
  /** Its first argument may be a bare word, as in `timestampdiff(day, a, b)`. */
  readonly takesUnit?: boolean;
  readonly takesLambda?: boolean;
  readonly takesWithinGroup?: boolean;
  /** It is computed as an aggregate is, but only over a window that has an order. */
  readonly needsWindow?: boolean;
  /** The names by which its arguments may be given, as in `explode(collection => x)`. */
  readonly parameterNames?: readonly string[];
  /** The positions of its arguments that are regular expressions. */
  readonly regexArguments?: readonly number[];
  /** Its value may reach nothing but a digest. */
  readonly isSecret?: boolean;
}

export type FunctionDefinition = Declaration &
  (
    | { readonly kind: 'scalar'; readonly bind: Bind<Expression> }
    | { readonly kind: 'aggregate'; readonly bind: Bind<Aggregate> }
    | { readonly kind: 'window'; readonly bind: Bind<WindowFunction> }
    | { readonly kind: 'generator'; readonly bind: Bind<Generator> }
    // Its arguments name keys of `group by`, and it is given for each whether the row's grouping leaves it out.
    | { readonly kind: 'grouping'; readonly bind: Bind<Expression> }
    // These are bound by their select, and by their `match_recognize`.
    | { readonly kind: 'period' | 'navigation'; readonly bind?: undefined }
  );

export type Traits = Omit<Declaration, 'usage' | 'summary'>;

export function scalar(
  usage: string,
  summary: string,
  bind: Bind<Expression>,
  traits: Traits = {},
): FunctionDefinition {
  return { kind: 'scalar', usage, summary, bind, ...traits };
}

export function aggregateFunction(
  usage: string,
  summary: string,
  bind: Bind<Aggregate>,
  traits: Traits = {},
): FunctionDefinition {
  return { kind: 'aggregate', usage, summary, bind, ...traits };
}

export function namesOf({ usage, names = [] }: FunctionDefinition): string[] {
  const own = /^(\w+)\(/.exec(usage)?.[1];
  return own ? [own, ...names] : [...names];
}
