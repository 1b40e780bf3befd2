import { SqlError } from '../errors.ts';
import { filter, join, project } from '../plan/build.ts';
import type { Aggregation, Order, Plan } from '../plan/plan.ts';
import type { Term } from '../plan/term.ts';
import { contains, type Node, type Ordering, type Select } from '../syntax/ast.ts';
import { numberLiteral } from '../syntax/literals.ts';
import { BOOLEAN } from '../types/coercion.ts';
import { Attachments } from './attachments.ts';
import type { BindContext } from './context.ts';
import { forEachOuterRow, outerItems, withinOuterRow } from './outer-rows.ts';
import { groupSessions, isOfSessions, withPeriod } from './periods.ts';
import { resolveColumn, sameName } from './scope.ts';
import { requireOrderable, SelectBinder } from './select-binder.ts';
import { expandItems } from './select-list.ts';
import { Slots } from './slots.ts';
import type { Alias } from './star.ts';
import { bindWhere } from './where.ts';

/** Binds a select's clauses in the order in which they run. `order by` is here because it may use any column. */
export function bindSelect(
  written: Select,
  from: Plan,
  writtenOrder: readonly Ordering[],
  context: BindContext,
  outerRows?: Plan,
): Plan {
  const rows = bindWhere(
    written.where,
    outerRows ? join('inner', from, outerRows, [], written.at) : from,
    context,
  );
  const { input, items, select, orderBy } = withPeriod(
    { ...expandItems(written.items, rows, context), select: written, orderBy: writtenOrder },
    context,
  );
  const ofOuterRow = outerItems(outerRows, select);
  const ownKeys = groupKeysOf(select, items, orderBy, input, context);
  const groupKeys = ownKeys?.concat(ofOuterRow.map(({ node }) => node));
  const slots = new Slots(input.columns);
  const [ofRows, ofGroups] = [new Attachments(slots, context), new Attachments(slots, context)];
  const scope = { slots, rowContext: ofRows.context };
  const binder = new SelectBinder(input.columns, ofGroups.context, {
    ...scope,
    groupKeys,
    groupingSets: select.groupingSets,
  });

  binder.passesUnchanged = written === context.outermost && !groupKeys && !select.distinct;
  const outputs = [...items, ...ofOuterRow].map(({ name, node }, index) => {
    binder.aliases = items.slice(0, index);
    return { name, term: binder.bind(node) };
  });
  const having = bindHaving(select, items, binder);
  const sortKeys = bindOrder(withAllSpelledOut(orderBy, items, input), items, binder);

  const keyBinder = Object.assign(new SelectBinder(input.columns, ofRows.context, scope), {
    allowsWindows: false,
  });
  const keys = groupKeys?.map((key) => keyBinder.orderable(key));
  const [{ sets, aggregates: calls }, { columns }] = [binder, slots];
  const grouped: Aggregation | undefined = keys && {
    kind: 'aggregate',
    input: ofRows.attachTo(input),
    keys,
    sets,
    calls,
    columns,
    at: select.at,
  };
  let plan: Plan = grouped ?? input;
  if (isOfSessions(input)) plan = groupSessions(input, grouped, slots, context);
  else if (grouped && outerRows) plan = forEachOuterRow(grouped, outerRows, slots);
  plan = filter(ofGroups.attachTo(plan), having);
  const windows = binder.windows.map((call) => withinOuterRow(call, outputs.slice(items.length)));
  if (windows.length > 0)
    plan = { kind: 'window', input: plan, calls: windows, columns: slots.columns, at: select.at };
  if (sortKeys.length > 0) plan = { kind: 'sort', input: plan, keys: sortKeys, columns: plan.columns };
  plan = project(plan, outputs);
  if (!select.distinct) return plan;
  for (const column of plan.columns) requireOrderable(column, select);
  return { kind: 'distinct', input: plan, columns: plan.columns, at: select.at };
}

/** Unlike "where", Spark's "having" takes whatever can be cast to a boolean. */
function bindHaving({ having }: Select, items: readonly Alias[], binder: SelectBinder): Term[] {
  Object.assign(binder, { aliases: items, allowsWindows: false, passesUnchanged: false });
  return having
    ? [binder.bind({ kind: 'cast', operand: having, type: BOOLEAN, mode: 'cast', at: having.at })]
    : [];
}

function bindOrder(orderBy: readonly Ordering[], items: readonly Alias[], binder: SelectBinder): Order[] {
  binder.allowsWindows = true;
  return orderBy.flatMap((ordering) => {
    const item = itemAtOrdinal(ordering.node, items);
    binder.aliasesFirst = !item;
    return binder.sortKeys([{ ...ordering, node: item ?? ordering.node }]);
  });
}

/** `order by all` sorts by every item, unless a column or an item has that name. */
function withAllSpelledOut(
  orderBy: readonly Ordering[],
  items: readonly Alias[],
  input: Plan,
): readonly Ordering[] {
  const [only, another] = orderBy;
  const isAll = only?.node.kind === 'name' && !another && sameName(only.node.parts.join('.'), 'all');
  if (!isAll || [...items, ...input.columns].some(({ name }) => sameName(name, 'all'))) return orderBy;
  return items.map((_, index) => ({ ...only, node: numberLiteral(String(index + 1), only.node.at) }));
}

function hasAggregate(node: Node, functions: BindContext['functions']): boolean {
  return contains(
    node,
    (inner) => inner.kind === 'call' && !inner.over && functions.get(inner.name)?.kind === 'aggregate',
  );
}

/** Undefined if the select does not aggregate; empty if it makes one row of the whole batch. */
function groupKeysOf(
  { groupBy, groupingSets, having }: Select,
  items: readonly Alias[],
  orderBy: readonly Ordering[],
  input: Plan,
  { functions }: BindContext,
): Node[] | undefined {
  const nodes = items.map(({ node }) => node);
  if (groupBy === 'all') return nodes.filter((node) => !hasAggregate(node, functions));
  if (groupBy.length === 0) {
    const aggregates = [...nodes, ...orderBy.map(({ node }) => node)].some((node) =>
      hasAggregate(node, functions),
    );
    return aggregates || having || groupingSets ? [] : undefined;
  }
  return groupBy.map((key) => {
    const isAlias = key.kind === 'name' && key.parts.length === 1 && !resolveColumn(input.columns, key);
    const aliased = isAlias ? items.find(({ name }) => sameName(name, key.parts[0]))?.node : undefined;
    return aliased ?? itemAtOrdinal(key, items) ?? key;
  });
}

/** In `group by` and `order by`, a bare number is a position in the select list. */
function itemAtOrdinal(node: Node, items: readonly Alias[]): Node | undefined {
  if (node.kind !== 'literal' || node.type.kind !== 'int') return undefined;
  const item = items[(node.value as number) - 1];
  if (!item)
    throw new SqlError(`There is no item ${node.value}: the select list has ${items.length}.`, node.at);
  return item.node;
}
