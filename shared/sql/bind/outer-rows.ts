import { at } from '../../core/collections.ts';
import { NotForViews } from '../errors.ts';
import { columnTerms, type Output, project, reshaped, shared, union } from '../plan/build.ts';
import type { AggregateCall, Aggregation, Plan, WindowCall } from '../plan/plan.ts';
import { columnTerm, constantTerm, readsOf, type Term, termOf } from '../plan/term.ts';
import type { Node, Select } from '../syntax/ast.ts';
import { BOOLEAN } from '../types/coercion.ts';
import type { Slots } from './slots.ts';
import { type Alias, nameOf } from './star.ts';

/**
 * A view's subquery is answered once for all its enclosing rows. The distinct values that it reads of them are joined
 * to its `from`, and then keep its groups, windows and limits apart.
 */

/** No user can write this qualifier. */
const OUTER = '\0outer';

/** Each output is named as the subquery names that value. */
export function outerRowsOf(enclosing: Plan, outputs: readonly Output[], { at: position }: Node): Plan {
  const input = project(enclosing, outputs);
  const columns = input.columns.map((column) => ({
    ...column,
    qualifier: OUTER,
    outerName: column.name,
    isHidden: true,
  }));
  return shared({ kind: 'distinct', input, columns, at: position });
}

export function outerItems(outerRows: Plan | undefined, select: Select): Alias[] {
  return outerRows?.columns.map((column) => ({ name: column.name, node: nameOf(column, select) })) ?? [];
}

export function withinOuterRow(call: WindowCall, ofOuterRow: readonly Output[]): WindowCall {
  const terms = ofOuterRow.map(({ term }) => term);
  return { ...call, partitionBy: [...terms, ...call.partitionBy], reads: readsOf([call, ...terms]) };
}

/** A total has a row even where nothing is counted, so each outer row joins its own group without being counted. */
export function forEachOuterRow(grouped: Aggregation, outerRows: Plan, slots: Slots): Plan {
  if (grouped.sets)
    throw new NotForViews(
      'A subquery that names a column outside it cannot have rollup, cube or grouping sets. Join it instead.',
      grouped.at,
    );
  if (grouped.keys.length > outerRows.columns.length) return grouped;
  const isReal = columnTerm(slots.take('counted', BOOLEAN), BOOLEAN);
  const ownTerms = new Map(
    columnTerms(outerRows).map((term, index) => [at(grouped.keys, index).position, term]),
  );
  const { columns } = slots;
  const real = reshaped(grouped.input, columns, (position) =>
    position === isReal.position ? constantTerm(BOOLEAN, true) : undefined,
  );
  const uncounted = reshaped(
    outerRows,
    columns,
    (position) => ownTerms.get(position) ?? constantTerm(at(columns, position).type, null),
  );
  return {
    ...grouped,
    input: union(real, uncounted),
    calls: grouped.calls.map((call) => onlyWhere(isReal, call)),
  };
}

function onlyWhere(condition: Term, call: AggregateCall): AggregateCall {
  const { filter: own = condition } = call;
  const filter = termOf(
    { type: BOOLEAN, evaluate: (row) => condition.evaluate(row) && own.evaluate(row) },
    'and',
    [condition, own],
  );
  return { ...call, filter, reads: readsOf([call, condition]) };
}
