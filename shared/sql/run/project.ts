import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import type { Value } from '../../core/values/types.ts';
import type { Expression } from '../expression.ts';
import { asNull } from '../plan/build.ts';
import type { Project } from '../plan/plan.ts';
import { BEYOND_THE_ROW, readsOf } from '../plan/term.ts';
import { filterRows } from './alasql.ts';
import type { Execution } from './execution.ts';
import {
  carriedBy,
  derive,
  type Evaluation,
  NOTHING_CARRIED,
  type Relation,
  type SqlRow,
} from './relation.ts';

export function scan(run: Evaluation): Relation {
  return { carries: true, run, narrow: (reads) => ({ reads, run }) };
}

export const SINGLE_ROW: Relation = {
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

export function project(plan: Project, input: Relation, execution: Execution): Relation {
  return {
    carries: input.carries,
    run: projection(input.run, plan, execution),
    narrow(wanted) {
      const reads = readsOf(plan.terms.filter((_, index) => wanted.has(index)));
      const narrowed = reads.has(BEYOND_THE_ROW) ? undefined : input.narrow?.(reads);
      const terms = plan.terms.map((term, index) => (wanted.has(index) ? term : asNull(term)));
      return (
        narrowed && { reads: narrowed.reads, run: projection(narrowed.run, { ...plan, terms }, execution) }
      );
    },
  };
}

function projection(input: Evaluation, plan: Project, execution: Execution): Evaluation {
  const mapping = (map: (row: SqlRow) => SqlRow): Evaluation => {
    const guarded = execution.guard(map);
    return () => {
      const rows = input();
      execution.spend(rows.length);
      const mapped = rows.map(guarded);
      return mapped.includes(undefined) ? mapped.filter((row) => row !== undefined) : (mapped as SqlRow[]);
    };
  };
  const own = valuesMaker(plan, []);
  return Object.assign(
    mapping((row) => derive(row, own(row))),
    {
      withCarried(positions: readonly number[]): Evaluation {
        const all = valuesMaker(plan, positions);
        return mapping((row) => ({ values: all(row), origin: row.origin }));
      },
    },
  );
}

export function valuesMaker(
  { terms, columns }: Project,
  carried: readonly number[],
): (row: SqlRow) => Value[] {
  const evaluators = terms.map(({ evaluate }) => evaluate);
  return (row) => {
    const values: Value[] = new Array(carried.length + evaluators.length);
    let index = 0;
    try {
      for (const evaluate of evaluators) {
        values[index] = evaluate(row.values);
        index++;
      }
    } catch (error) {
      if (error instanceof RowError) error.message = `Column "${at(columns, index).name}": ${error.message}`;
      throw error;
    }
    for (const position of carried) values[index++] = carriedBy(row)[position] ?? null;
    return values;
  };
}
