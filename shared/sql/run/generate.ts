import type { Values } from '../expression.ts';
import type { Generate } from '../plan/plan.ts';
import type { Execution } from './execution.ts';
import { derive, type Relation, type SqlRow } from './relation.ts';

/** Repeats each row once for each row that a function such as `explode` makes of it. */
export function generate(plan: Generate, input: Relation, execution: Execution): Relation {
  const padding = paddingOf(plan);
  const expand = execution.guard((row: SqlRow) => plan.generator.generate(row.values));
  return {
    carries: input.carries,
    run() {
      const rows: SqlRow[] = [];
      for (const row of input.run()) {
        const made = expand(row) ?? [];
        execution.requireRoom(rows.length + made.length);
        for (const values of made.length > 0 ? made : padding)
          rows.push(derive(row, [...row.values, ...values]));
      }
      execution.spend(rows.length);
      return rows;
    },
    narrow: (wanted) =>
      [...wanted].every((index) => index < plan.input.columns.length) ? input.narrow?.(wanted) : undefined,
  };
}

/** What stands for the rows that a generator does not make. */
export function paddingOf({ outer, generator }: Generate): Values[] {
  return outer ? [generator.columns.map(() => null)] : [];
}
