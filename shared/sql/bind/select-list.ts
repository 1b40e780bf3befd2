import { SqlError } from '../errors.ts';
import type { Plan, PlanColumn } from '../plan/plan.ts';
import type { Node, SelectItem, TableAlias } from '../syntax/ast.ts';
import { defaultName } from '../syntax/print.ts';
import type { BindContext } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { type Alias, expandStar, nameOf } from './star.ts';

/** No user can write this qualifier, so the columns of a generator in the select list clash with none. */
const GENERATED = '\0generated';

/** Spells out each `*`, and turns a function such as `explode` into columns of the input. */
export function expandItems(
  items: readonly SelectItem[],
  input: Plan,
  context: BindContext,
): { input: Plan; items: Alias[] } {
  let extended = input;
  const expanded = items.flatMap(({ node, aliases }, position): Alias[] => {
    if (node.kind === 'star') return expandStar(node, input.columns);
    if (node.kind === 'call' && context.functions.get(node.name)?.kind === 'generator') {
      const before = extended.columns.length;
      const alias = { name: `${GENERATED}${position}`, columns: aliases };
      extended = bindGenerator(extended, node, { alias, outer: false, isHidden: true }, context);
      return extended.columns
        .slice(before)
        .map((column) => ({ name: column.name, node: nameOf(column, node) }));
    }
    if (aliases.length > 1) throw new SqlError('This gives one column, so it takes one name.', node.at);
    return [{ name: aliases[0] ?? defaultName(node), node }];
  });
  return { input: extended, items: expanded };
}

export function bindGenerator(
  input: Plan,
  node: Node,
  { alias, outer, isHidden }: { alias: TableAlias; outer: boolean; isHidden: boolean },
  context: BindContext,
): Plan {
  const binder = new ExpressionBinder(input.columns, context);
  const definition = node.kind === 'call' ? binder.definitionOf(node) : undefined;
  if (node.kind !== 'call' || definition?.kind !== 'generator' || node.over || node.distinct || node.filter) {
    throw new SqlError('Expected a function that makes rows, such as explode.', node.at);
  }
  const { result: generator, reads, operands: args } = binder.withParts(() => binder.apply(node, definition));
  const isVolatile = [...reads].some((index) => input.columns[index]?.isVolatile ?? index < 0);
  const columns = renamed(generator.columns, alias, node).map((column) => ({
    ...column,
    isHidden,
    isVolatile,
  }));
  return {
    kind: 'generate',
    input,
    name: node.name,
    generator,
    args,
    reads,
    outer: outer || node.name.endsWith('_outer'),
    columns: [...input.columns, ...columns],
  };
}

/** The columns under a table alias, and under its column names if it gives them. */
export function renamed(
  columns: readonly PlanColumn[],
  alias: TableAlias,
  { at }: Pick<Node, 'at'>,
): PlanColumn[] {
  if (alias.columns.length > 0 && alias.columns.length !== columns.length) {
    throw new SqlError(
      `There are ${columns.length} column(s), but ${alias.columns.length} name(s) for them.`,
      at,
    );
  }
  return columns.map(({ name, type, isVolatile, gap, sentAs }, index) => ({
    name: alias.columns[index] ?? name,
    type,
    isVolatile,
    gap,
    sentAs,
    qualifier: alias.name,
  }));
}
