import { Budget } from '../../../shared/core/budget.ts';
import { valueText } from '../../../shared/core/values/text.ts';
import { TimeZone } from '../../../shared/core/values/time-zone.ts';
import { emptyContext } from '../../../shared/sql/bind/alone.ts';
import { bindResult } from '../../../shared/sql/bind/result.ts';
import { BUILT_IN_FUNCTIONS } from '../../../shared/sql/functions/registry.ts';
import { parseQuery } from '../../../shared/sql/syntax/parse.ts';

/**
 * The batch engine's answer as rows of text. The plan is the one that a SQL step would run, with none of a view's
 * rewriting. `tables` gives each name's `{ columns, rows }`.
 */
export async function batchRows(sql, tables, { nowMs = 0, timeZone = 'UTC' } = {}) {
  const rowsOf = ({ table }) => tables[table].rows.map((values) => ({ values, origin: 0 }));
  const context = emptyContext(TimeZone.named(timeZone), BUILT_IN_FUNCTIONS, { rowsOf });
  const scans = Object.entries(tables).map(([table, { columns }]) => [
    table,
    { kind: 'scan', table, columns },
  ]);
  const plan = bindResult(await parseQuery(sql), { ...context, tables: new Map(scans) });
  context.execution.reset([], nowMs, new Budget());
  const rows = context.compiler.compile(plan).run();
  if (context.execution.failures.length > 0) throw context.execution.failures[0][1];
  return rows.map(({ values }) =>
    values.map((value, index) => (value === null ? null : valueText(value, plan.columns[index].type))),
  );
}
