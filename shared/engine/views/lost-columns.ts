import type { Shape } from '../../core/changes/change.ts';
import { at } from '../../core/collections.ts';
import { columnIndex } from '../../core/values/types.ts';
import { nodesOf } from '../../sql/plan/plan.ts';
import type { RowChange } from '../../stores/view-state.ts';
import type { StoredInput } from './head.ts';
import { inputRowOf } from './input-rows.ts';
import type { Delta } from './operators/operator.ts';
import type { ViewPlan } from './plans.ts';

/**
 * The columns that the query reads, and that these changes have emptied by lacking them. An old message may well lack
 * a column that came later, but one that replaces a row with a value there says that the source has dropped it.
 */
export function lostColumns(
  { bound, tables }: ViewPlan,
  input: StoredInput,
  shape: Shape,
  { changes, rows }: { readonly changes: readonly RowChange[]; readonly rows: Delta },
): string[] {
  if (input.isSparse || shape.keyOnly) return [];
  const read = [...nodesOf(bound.plan)].flatMap((node) => {
    const table = node.kind === 'scan' && tables.find(({ name }) => name === node.table);
    return table && table.stored === input.table
      ? bound.needs(node).map((place) => at(table.columns, place))
      : [];
  });
  const isEmptied = (place: number): boolean =>
    changes.some(
      ({ id, before }) =>
        rows.get(id)?.[place] === null && before && (inputRowOf(before)[place] ?? null) !== null,
    );
  return read
    .filter(({ name, from }) => from !== undefined && columnIndex(shape.columns, name) < 0 && isEmptied(from))
    .map(({ name }) => name);
}
