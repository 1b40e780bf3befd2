import { isUnchanged, requireKnown } from '../../core/changes/partial-rows.ts';
import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import type { Column, Value } from '../../core/values/types.ts';
import { constant, type Expression } from '../expression.ts';
import { filterRows } from './alasql.ts';
import type { Execution } from './execution.ts';
import {
  carriedBy,
  derive,
  type Evaluation,
  NOTHING_CARRIED,
  type Relation,
  type RelationColumn,
  type SqlRow,
} from './relation.ts';

/** Among an output's `reads`, this stands for something other than a column of its input row. */
export const BEYOND_THE_ROW = -1;

export interface Output {
  readonly name: string;
  readonly expression: Expression;
  /** The input columns that it uses. */
  readonly reads: ReadonlySet<number>;
}

export function scan(columns: readonly Column[], execution: Execution): Relation {
  const run = (): readonly SqlRow[] => execution.input;
  return { columns, carries: true, run, narrow: (reads) => ({ reads, run }) };
}

/** What a select without `from` reads. */
export const SINGLE_ROW: Relation = {
  columns: [],
  carries: false,
  run: () => [{ values: [], origin: [], carried: NOTHING_CARRIED }],
};

export function filter(input: Relation, condition: Expression, execution: Execution): Relation {
  const test = execution.guard((row: SqlRow) => condition.evaluate(row.values));
  return {
    ...input,
    run() {
      const rows = input.run();
      execution.spend(rows.length);
      return filterRows(rows, (row) => test(row) === true);
    },
  };
}

/** What follows from unchanged columns alone is unchanged too. @throws RowError if it needs others as well. */
function gapOf({ reads }: Output, input: readonly Column[]): Column['gap'] {
  const unchanged = [...reads].flatMap((index) => input[index] ?? []).filter(isUnchanged);
  if (unchanged.length > 0 && unchanged.length < reads.size) requireKnown(at(unchanged, 0));
  return unchanged[0]?.gap;
}

export function project(input: Relation, selected: readonly Output[], execution: Execution): Relation {
  const gaps = selected.map((output) => gapOf(output, input.columns));
  const outputs = selected.map((output, index) => (gaps[index] ? asNull(output) : output));
  const columns: RelationColumn[] = outputs.map(({ name, expression, reads }, position) => ({
    gap: gaps[position],
    sentAs: expression.column?.sentAs,
    name,
    type: expression.type,
    isVolatile: [...reads].some((index) => index === BEYOND_THE_ROW || input.columns[index]?.isVolatile),
  }));
  return {
    columns,
    carries: input.carries,
    run: projection(input.run, outputs, execution),
    narrow(wanted) {
      const reads = new Set(outputs.flatMap((output, index) => (wanted.has(index) ? [...output.reads] : [])));
      const narrowed = reads.has(BEYOND_THE_ROW) ? undefined : input.narrow?.(reads);
      const kept = outputs.map((output, index) => (wanted.has(index) ? output : asNull(output)));
      return narrowed && { reads: narrowed.reads, run: projection(narrowed.run, kept, execution) };
    },
  };
}

function asNull(output: Output): Output {
  return { ...output, expression: constant(output.expression.type, null) };
}

function projection(input: Evaluation, outputs: readonly Output[], execution: Execution): Evaluation {
  const mapping = (map: (row: SqlRow) => SqlRow): Evaluation => {
    const guarded = execution.guard(map);
    return () => {
      const rows = input();
      execution.spend(rows.length);
      const mapped = rows.map(guarded);
      return mapped.includes(undefined) ? mapped.filter((row) => row !== undefined) : (mapped as SqlRow[]);
    };
  };
  const own = valuesMaker(outputs, []);
  return Object.assign(
    mapping((row) => derive(row, own(row))),
    {
      withCarried(positions: readonly number[]): Evaluation {
        const all = valuesMaker(outputs, positions);
        return mapping((row) => ({ values: all(row), origin: row.origin }));
      },
    },
  );
}

function valuesMaker(outputs: readonly Output[], carried: readonly number[]): (row: SqlRow) => Value[] {
  const evaluators = outputs.map(({ expression }) => expression.evaluate);
  return (row) => {
    const values: Value[] = new Array(carried.length + evaluators.length);
    let index = 0;
    try {
      for (const evaluate of evaluators) {
        values[index] = evaluate(row.values);
        index++;
      }
    } catch (error) {
      if (error instanceof RowError) error.message = `Column "${at(outputs, index).name}": ${error.message}`;
      throw error;
    }
    for (const position of carried) values[index++] = carriedBy(row)[position] ?? null;
    return values;
  };
}
