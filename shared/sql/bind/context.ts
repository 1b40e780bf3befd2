import type { TimeZone } from '../../core/values/time-zone.ts';
import type { Expression } from '../expression.ts';
import type { FunctionDefinition } from '../functions/definition.ts';
import type { Plan } from '../plan/plan.ts';
import type { Term } from '../plan/term.ts';
import type { BatchCompiler } from '../run/compile.ts';
import type { Execution } from '../run/execution.ts';
import type { Name, Node, Query, Subquery } from '../syntax/ast.ts';
import type { Clock } from '../types/special-dates.ts';
import type { OuterRow } from './scope.ts';

/** What every part of one query is bound against. */
export interface BindContext {
  readonly execution: Execution;
  readonly timeZone: TimeZone;
  readonly clock: Clock;
  readonly functions: ReadonlyMap<string, FunctionDefinition>;
  /** The step's input and the tables of enclosing `with` clauses, by lower-case name. */
  readonly tables: ReadonlyMap<string, Plan>;
  /** The row of the enclosing query, inside a subquery. */
  readonly outer: OuterRow | undefined;
  readonly allowAbsentColumns: boolean;
  /** The body of the step's own query, whose columns are the step's result. */
  readonly outermost?: Query['body'];
  readonly compiler: BatchCompiler;
  /** For a view, which cannot run a subquery for each row, and makes a join of it instead. */
  readonly joinSubquery?: (node: Subquery, binder: OuterBinder) => Expression;
  /** For a view, in the clauses that may compare with the clock. Gives the slot that has the answer. */
  readonly watchClock?: (condition: Term) => Expression;
  /** Counts down the terms that the query may still have. */
  readonly budget: { terms: number };
  /** Passed in, so that expressions can hold queries without the two importing each other. */
  bindQuery(query: Query, context: BindContext, outerRows?: Plan): Plan;
}

/** What binds the expressions of the query around a subquery. */
export interface OuterBinder {
  readonly context: BindContext;
  bind(node: Node): Term;
  resolve(name: Name): Expression | undefined;
  isVariable(name: Name): boolean;
}
