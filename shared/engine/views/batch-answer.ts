import { Budget } from '../../core/budget.ts';
import { Misfit, orRowError, RowError } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import type { Values } from '../../sql/expression.ts';
import { filter } from '../../sql/plan/build.ts';
import { nodesOf, type Plan, withInputs } from '../../sql/plan/plan.ts';
import { termOf } from '../../sql/plan/term.ts';
import { argumentsOf } from '../../sql/run/aggregate.ts';
import { BatchCompiler } from '../../sql/run/compile.ts';
import type { SqlRow } from '../../sql/run/relation.ts';
import { BOOLEAN } from '../../sql/types/coercion.ts';
import type { QueryTable, ResultShape } from './head.ts';
import { type InputRow, inputRowOf, isLive, rowReader } from './input-rows.ts';
import { allPages } from './operators/tables.ts';
import type { Session } from './session.ts';

export interface BatchAnswer extends ResultShape {
  readonly rows: readonly Values[];
  /** The rows for which an expression failed. */
  readonly failedRows: number;
}

/** The view's query over its stored inputs, computed at once by the batch engine and by none of its operators. @throws Outage */
export async function batchAnswer(session: Session, time: TimeSettings, nowMs: number): Promise<BatchAnswer> {
  const wanted = await session.wanted();
  if (wanted instanceof Misfit) throw wanted;
  const { plan, keys, needs, execution, prepare } = wanted.bound;
  let unreadable = 0;
  const byScan = new Map<Plan, SqlRow[]>();
  for (const scan of nodesOf(plan)) {
    if (scan.kind !== 'scan') continue;
    const table = wanted.tables.find(({ name }) => name === scan.table) as QueryTable;
    const [read, rows]: [(row: InputRow) => Values, SqlRow[]] = [rowReader(table, needs(scan), time), []];
    for await (const page of allPages(session.rowsOf({ table: table.stored })))
      for (const row of page.map(inputRowOf).filter(isLive)) {
        const values = orRowError(() => read(row));
        if (values instanceof RowError) unreadable++;
        else rows.push({ values, origin: 0 });
      }
    byScan.set(scan, rows);
  }
  await prepare();
  // The limits on a batch's rows grow with its input.
  execution.reset([...byScan.values()].flat(), nowMs, new Budget());
  const rows = new BatchCompiler(execution, { rowsOf: (scan) => byScan.get(scan) ?? [] })
    .compile(withoutFailingMembers(plan))
    .run();
  return {
    columns: plan.columns,
    keys,
    rows: rows.map(({ values }) => values),
    failedRows: unreadable + execution.failures.length,
  };
}

/** A batch would run again without a row whose argument fails. A view leaves it out of its group. */
function withoutFailingMembers(root: Plan): Plan {
  const rebuilt = new Map<Plan, Plan>();
  for (const node of nodesOf(root)) {
    const plan = withInputs(node, (input) => rebuilt.get(input) as Plan);
    rebuilt.set(
      node,
      plan.kind === 'aggregate'
        ? {
            ...plan,
            input: filter(plan.input, [
              termOf(
                {
                  type: BOOLEAN,
                  evaluate: (row) => plan.calls.every((call) => argumentsOf(call, row) !== undefined),
                },
                'passes',
                [],
              ),
            ]),
          }
        : plan,
    );
  }
  return rebuilt.get(root) as Plan;
}
