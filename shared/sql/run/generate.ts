import type { Generator } from '../functions/definition.ts';
import type { Execution } from './execution.ts';
import { derive, type Relation, type RelationColumn, type SqlRow } from './relation.ts';

/** Repeats each row once for each row that a function such as `explode` makes of it. */
export function generate(
  input: Relation,
  generator: Generator,
  options: { readonly columns: readonly RelationColumn[]; readonly outer: boolean },
  execution: Execution,
): Relation {
  const padding = options.outer ? [options.columns.map(() => null)] : [];
  const expand = execution.guard((row: SqlRow) => generator.generate(row.values));
  return {
    columns: [...input.columns, ...options.columns],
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
      [...wanted].every((index) => index < input.columns.length) ? input.narrow?.(wanted) : undefined,
  };
}
