import { SqlError } from '../errors.ts';
import { aggregate } from '../run/aggregate.ts';
import { filter, project } from '../run/project.ts';
import type { Relation } from '../run/relation.ts';
import { distinct } from '../run/sets.ts';
import { sort } from '../run/sort.ts';
import { windowed } from '../run/window.ts';
import { contains, type Node, type Ordering, type Select } from '../syntax/ast.ts';
import { numberLiteral } from '../syntax/literals.ts';
import { BOOLEAN } from '../types/coercion.ts';
import type { BindContext } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { resolveColumn, sameName } from './scope.ts';
import { requireOrderable, SelectBinder } from './select-binder.ts';
import { expandItems } from './select-list.ts';
import type { Alias } from './star.ts';

/** Binds a select's clauses in the order in which they run. `order by` is here because it may use any column. */
export function bindSelect(
  select: Select,
  from: Relation,
  orderBy: readonly Ordering[],
  context: BindContext,
): Relation {
  const { execution } = context;
  const where = select.where && new ExpressionBinder(from.columns, context).condition(select.where);
  const { input, items } = expandItems(select.items, where ? filter(from, where, execution) : from, context);
  const groupKeys = groupKeysOf(select, items, orderBy, input, context);
  const binder = new SelectBinder(input.columns, context, groupKeys, select.groupingSets);

  binder.passesUnchanged = select === context.outermost && !groupKeys && !select.distinct;
  const outputs = items.map(({ name, node }, index) => {
    binder.aliases = items.slice(0, index);
    return { name, ...binder.bindWithReads(node) };
  });
  Object.assign(binder, { aliases: items, allowsWindows: false, passesUnchanged: false });
  // Unlike "where", Spark's "having" takes whatever can be cast to a boolean.
  const having =
    select.having &&
    binder.bind({ kind: 'cast', operand: select.having, type: BOOLEAN, mode: 'cast', at: select.having.at });
  Object.assign(binder, { aliasesFirst: true, allowsWindows: true });
  const sortKeys = withAllSpelledOut(orderBy, items, input).flatMap((ordering) => {
    const item = itemAtOrdinal(ordering.node, items);
    binder.aliasesFirst = !item;
    return binder.sortKeys([{ ...ordering, node: item ?? ordering.node }]);
  });

  let relation = input;
  if (groupKeys) {
    const keyBinder = new SelectBinder(input.columns, context, undefined);
    keyBinder.allowsWindows = false;
    relation = aggregate(
      input,
      { keys: groupKeys.map((key) => keyBinder.orderable(key)), sets: select.groupingSets },
      binder.aggregates,
      execution,
    );
  }
  if (having) relation = filter(relation, having, execution);
  relation = project(
    sort(windowed(relation, binder.windows, execution), sortKeys, execution),
    outputs,
    execution,
  );
  if (!select.distinct) return relation;
  for (const column of relation.columns) requireOrderable(column, select);
  return distinct(relation, context.versionOf);
}

/** `order by all` sorts by every item, unless a column or an item has that name. */
function withAllSpelledOut(
  orderBy: readonly Ordering[],
  items: readonly Alias[],
  input: Relation,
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
  input: Relation,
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
