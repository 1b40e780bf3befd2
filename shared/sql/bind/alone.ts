import { TimeZone } from '../../core/values/time-zone.ts';
import type { Column, DataType } from '../../core/values/types.ts';
import type { FunctionDefinition } from '../functions/definition.ts';
import { LIMITS } from '../limits.ts';
import { BatchCompiler, type BatchSource } from '../run/compile.ts';
import { Execution } from '../run/execution.ts';
import type { Node } from '../syntax/ast.ts';
import { cast } from '../types/cast.ts';
import { Clock } from '../types/special-dates.ts';
import type { BindContext } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { bindQuery } from './query.ts';

/** The context of a query's outermost level, before it is given any table. */
export function emptyContext(
  timeZone: TimeZone,
  functions: ReadonlyMap<string, FunctionDefinition>,
  source?: BatchSource,
): BindContext {
  const execution = new Execution();
  return {
    execution,
    clock: new Clock(execution),
    timeZone,
    functions,
    tables: new Map(),
    outer: undefined,
    allowAbsentColumns: false,
    compiler: new BatchCompiler(execution, source),
    budget: { terms: LIMITS.terms },
    bindQuery,
  };
}

/** Checks that an expression on these columns can give this type. */
export function bindAlone(
  node: Node,
  columns: readonly Column[],
  type: DataType,
  functions: ReadonlyMap<string, FunctionDefinition>,
): void {
  const context = emptyContext(TimeZone.UTC, functions);
  cast(new ExpressionBinder(columns, context).bind(node), type, context);
}
