import { Outage } from '../errors.ts';
import { ID_FIELD, type Row, SYSTEM_FIELDS, sourcesOf } from '../model/row.ts';
import type { BindOptions, BoundStep, Step, StepContext } from '../steps/step.ts';
import type { TimeZone } from '../values/time-zone.ts';
import { type Column, columnIndex } from '../values/types.ts';
import type { BindContext } from './bind/context.ts';
import { bindQuery } from './bind/query.ts';
import { requireKnownNames } from './check.ts';
import type { FunctionDefinition } from './functions/definition.ts';
import { BUILT_IN_FUNCTIONS } from './functions/registry.ts';
import { LIMITS } from './limits.ts';
import { Execution } from './run/execution.ts';
import { scan } from './run/project.ts';
import { carriedBy, type Relation, type SqlRow } from './run/relation.ts';
import type { Query } from './syntax/ast.ts';
import { parseQuery } from './syntax/parse.ts';

export interface SqlOptions {
  /** The names by which the query may call its input. */
  readonly tableNames: readonly string[];
  readonly timeZone: TimeZone;
  readonly functions?: ReadonlyMap<string, FunctionDefinition>;
}

/** Each pass but the last removes at least one failed row; nearly always the second is the last. */
const MAX_PASSES = 25;

/** @throws SqlError if the text is not a query that the engine can run. */
export async function createSqlStep(sql: string, options: SqlOptions): Promise<Step> {
  const query = await parseQuery(sql);
  requireKnownNames(query, options.tableNames, options.functions ?? BUILT_IN_FUNCTIONS);
  return { bind: async (input, bindOptions) => bindStep(query, input, options, bindOptions) };
}

function bindStep(
  query: Query,
  input: readonly Column[],
  options: SqlOptions,
  bindOptions: BindOptions,
): BoundStep {
  const execution = new Execution();
  const relation = bindQuery(query, rootContext(input, execution, options, bindOptions));
  const carried = carriedFields(relation, input);
  const runner = (run: () => readonly SqlRow[]) => (rows: readonly Row[], context: StepContext) =>
    runWithoutFailures(run, rows, execution, context).map((row) => ({
      values: carried.map((index) => carriedBy(row)[index] ?? null).concat(row.values),
      origin: row.origin,
    }));
  return {
    columns: [
      ...carried.map((index) => input[index] as Column),
      ...relation.columns.map(({ name, type }) => ({ name, type })),
    ],
    run: runner(relation.run),
    narrow(wanted) {
      const selected = [...wanted].map((index) => index - carried.length).filter((index) => index >= 0);
      const narrowed = relation.narrow?.(new Set(selected));
      const systemReads = carried.filter((_, index) => wanted.has(index));
      return narrowed && { reads: new Set([...narrowed.reads, ...systemReads]), run: runner(narrowed.run) };
    },
  };
}

function rootContext(
  input: readonly Column[],
  execution: Execution,
  options: SqlOptions,
  bindOptions: BindOptions,
): BindContext {
  const table = scan(input, execution);
  const versionIndex = columnIndex(input, ID_FIELD);
  return {
    ...bindOptions,
    execution,
    timeZone: options.timeZone,
    functions: options.functions ?? BUILT_IN_FUNCTIONS,
    tables: new Map(options.tableNames.map((name) => [name.toLowerCase(), table])),
    outer: undefined,
    versionOf: (values) => (values[versionIndex] ?? undefined) as bigint | undefined,
    budget: { terms: LIMITS.terms },
    bindQuery,
  };
}

/** The positions in the input of the system fields that the query does not select, which go first. */
function carriedFields(relation: Relation, input: readonly Column[]): number[] {
  if (!relation.carries) return [];
  const unselected = SYSTEM_FIELDS.filter((name) => columnIndex(relation.columns, name) < 0);
  return unselected.map((name) => columnIndex(input, name)).filter((index) => index >= 0);
}

/** A failed row may already be part of a join or a total, so the query runs again without it. */
function runWithoutFailures(
  run: () => readonly SqlRow[],
  rows: readonly Row[],
  execution: Execution,
  context: StepContext,
): readonly SqlRow[] {
  let input = rows;
  try {
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      execution.reset(input, context.nowMs);
      const output = run();
      if (execution.failures.length === 0) return output;

      const failed = new Set(execution.failures.flatMap(([origin]) => sourcesOf(origin)));
      if (failed.size === 0)
        throw new Outage(
          'QUERY_FAILED',
          `The query fails whatever its rows. ${execution.failures[0]?.[1].message}`,
        );
      for (const [origin, error] of execution.failures) context.reject(origin, error);
      input = input.filter(({ origin }) => !sourcesOf(origin).some((source) => failed.has(source)));
    }
    throw new Outage('QUERY_FAILED', 'Each time that failed rows are taken out of the query, others fail.');
  } finally {
    execution.reset([], 0);
  }
}
