import { Budget } from '../../core/budget.ts';
import { Overload } from '../../core/errors.ts';
import { ID_FIELD, pick, type Row, SYSTEM_FIELDS, sourcesOf } from '../../core/row.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import { type Column, columnIndex } from '../../core/values/types.ts';
import { emptyContext } from '../../sql/bind/alone.ts';
import type { BindContext } from '../../sql/bind/context.ts';
import { bindResult } from '../../sql/bind/result.ts';
import { requireSoundOnAnyInput } from '../../sql/bind/unseen.ts';
import { functionsIn, requireKnownNames, summarizesRows } from '../../sql/check.ts';
import type { FunctionDefinition } from '../../sql/functions/definition.ts';
import { BUILT_IN_FUNCTIONS } from '../../sql/functions/registry.ts';
import type { Plan } from '../../sql/plan/plan.ts';
import { type Execution, RunAbandoned } from '../../sql/run/execution.ts';
import { carriedBy, type Evaluation, type SqlRow } from '../../sql/run/relation.ts';
import { requireHashedSecrets } from '../../sql/secret-check.ts';
import type { Query } from '../../sql/syntax/ast.ts';
import { parseQuery } from '../../sql/syntax/parse.ts';
import { isOfOneBatch, queryWarnings } from '../../sql/warnings.ts';
import type { BindOptions, BoundStep, RunnableStep, Step, StepContext } from './step.ts';

export interface SqlOptions {
  /** The names by which the query may call its input. */
  readonly tableNames: readonly string[];
  readonly timeZone: TimeZone;
  readonly functions?: ReadonlyMap<string, FunctionDefinition>;
}

interface Runnable {
  readonly execution: Execution;
  /** It has an aggregate or the like, whose result a failed row must not be part of. */
  readonly summarizes: boolean;
  run(): readonly SqlRow[];
  prepare(): Promise<unknown>;
}

/** Nearly always the second pass is the last. Only a timeout or the like makes a pass find one failure alone. */
const MAX_PASSES = 10;

/** @throws SqlError if the text is not a query that the engine can run. */
export async function createSqlStep(sql: string, options: SqlOptions): Promise<Step> {
  const query = await parseQuery(sql);
  const functions = options.functions ?? BUILT_IN_FUNCTIONS;
  requireKnownNames(query, options.tableNames, functions);
  requireHashedSecrets(query, functions);
  requireSoundOnAnyInput(query, rootContext([], options, { allowAbsentColumns: true }));
  const warnings = queryWarnings(query, functions);
  return {
    warnings,
    seesOneBatch: warnings.some(isOfOneBatch),
    multipliesRows: functionsIn(query, functions).some(({ kind }) => kind === 'generator'),
    bind: async (input, bindOptions) => bindStep(query, input, options, bindOptions),
  };
}

function bindStep(
  query: Query,
  input: readonly Column[],
  options: SqlOptions,
  bindOptions: BindOptions,
): BoundStep {
  const context = { ...rootContext(input, options, bindOptions), outermost: query.body };
  const { execution } = context;
  const plan = bindResult(query, context);
  const relation = context.compiler.compile(plan);
  const carried = relation.carries ? carriedFields(plan, input) : [];
  const summarizes = summarizesRows(query, context.functions);
  const used = functionsIn(query, context.functions);
  const prepare = (): Promise<unknown> => Promise.all(used.map((definition) => definition.prepare?.()));
  const runner = (own: Evaluation): RunnableStep['run'] => {
    const runnable = { run: withCarried(own, carried), execution, prepare, summarizes };
    return (rows, stepContext) => runWithoutFailures(runnable, rows, stepContext);
  };
  return {
    columns: [
      ...plan.columns.map(({ name, type, isVolatile, gap, sentAs }) => ({
        name,
        type,
        isVolatile,
        gap,
        sentAs,
      })),
      ...carried.map((index) => input[index] as Column),
    ],
    countsItsValues: true,
    run: runner(relation.run),
    narrow(wanted) {
      const width = plan.columns.length;
      const selected = [...wanted].filter((index) => index < width);
      const narrowed = relation.narrow?.(new Set(selected));
      const systemReads = carried.filter((_, index) => wanted.has(width + index));
      return narrowed && { reads: new Set([...narrowed.reads, ...systemReads]), run: runner(narrowed.run) };
    },
  };
}

function withCarried(run: Evaluation, carried: readonly number[]): Evaluation {
  const copy = (row: SqlRow): Row => ({
    values: row.values.concat(pick(carriedBy(row), carried)),
    origin: row.origin,
  });
  return run.withCarried?.(carried) ?? (() => run().map(copy));
}

function rootContext(input: readonly Column[], options: SqlOptions, bindOptions: BindOptions): BindContext {
  const versionIndex = columnIndex(input, ID_FIELD);
  const context = emptyContext(options.timeZone, options.functions ?? BUILT_IN_FUNCTIONS, {
    versionOf: (values) => (values[versionIndex] ?? undefined) as bigint | undefined,
  });
  const tables = options.tableNames.map((name): [string, Plan] => [
    name.toLowerCase(),
    { kind: 'scan', table: name, columns: input },
  ]);
  return { ...context, ...bindOptions, tables: new Map(tables) };
}

/** The positions in the input of the system fields that the query does not select, which go last. */
function carriedFields(plan: Plan, input: readonly Column[]): number[] {
  const unselected = SYSTEM_FIELDS.filter((name) => columnIndex(plan.columns, name) < 0);
  return unselected.map((name) => columnIndex(input, name)).filter((index) => index >= 0);
}

/** A failed row may already be part of a total, and then the query runs again without it. */
async function runWithoutFailures(
  { run, execution, prepare, summarizes }: Runnable,
  rows: readonly Row[],
  context: StepContext,
): Promise<readonly SqlRow[]> {
  let input = rows;
  for (let pass = 1; ; pass++) {
    await prepare();
    const { output, failures } = runOnce(run, execution, input, context);
    const [, firstError] = failures[0] ?? [];
    if (output && !firstError) return output;

    const failed = new Set(failures.flatMap(([origin]) => sourcesOf(origin)));
    for (const [origin, error] of failures) context.reject(origin, error);
    const survives = ({ origin }: Row): boolean => !sourcesOf(origin).some((source) => failed.has(source));
    if (output && !summarizes && failed.size > 0) return output.filter(survives);
    input = input.filter(survives);
    if (failed.size === 0 || pass === MAX_PASSES) {
      throw new Overload(
        'QUERY_FAILED',
        `The query keeps failing. ${firstError?.message}`,
        firstError?.detail,
      );
    }
  }
}

function runOnce(
  run: () => readonly SqlRow[],
  execution: Execution,
  input: readonly Row[],
  { nowMs, budget = new Budget() }: StepContext,
): { output?: readonly SqlRow[]; failures: Execution['failures'] } {
  execution.reset(input, nowMs, budget);
  try {
    return { output: budget.metering(run), failures: execution.failures };
  } catch (error) {
    if (error instanceof RunAbandoned) return { failures: execution.failures };
    throw error;
  } finally {
    execution.reset([], 0);
  }
}
