import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { locate, SqlError } from '../errors.ts';
import { columnAt, constantValue } from '../expression.ts';
import { project } from '../run/project.ts';
import type { Relation } from '../run/relation.ts';
import { distinct, matchRows, unionAll } from '../run/sets.ts';
import { slice } from '../run/sort.ts';
import type { Node, Ordering, Query, QueryBody, Select, SetOperation } from '../syntax/ast.ts';
import { cast } from '../types/cast.ts';
import { commonType } from '../types/coercion.ts';
import type { BindContext } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { bindFrom } from './from.ts';
import { bindSelect } from './select.ts';
import { requireOrderable } from './select-binder.ts';
import { renamed } from './select-list.ts';

export function bindQuery(query: Query, outerContext: BindContext): Relation {
  let context = outerContext;
  for (const { alias, query: definition } of query.with) {
    const defined = bindQuery(definition, context);
    const table = { ...once(defined, context), columns: renamed(defined.columns, alias, definition) };
    context = { ...context, tables: new Map(context.tables).set(alias.name.toLowerCase(), table) };
  }

  const relation = bindBody(query.body, query.orderBy, context);
  if (!query.limit && !query.offset) return relation;
  return slice(
    relation,
    count(query.offset, context) ?? 0,
    count(query.limit, context) ?? Number.POSITIVE_INFINITY,
  );
}

/** A `with` table runs once however often it is named, unless it depends on an outer row. */
function once(relation: Relation, { execution, outer }: BindContext): Relation {
  const narrowings = new Map<string, ReturnType<NonNullable<Relation['narrow']>>>();
  return {
    ...relation,
    run: () => (outer?.reads.length ? relation.run() : execution.remember(relation, relation.run)),
    narrow(wanted) {
      const key = [...wanted].sort().join();
      if (!narrowings.has(key)) narrowings.set(key, relation.narrow?.(wanted));
      return narrowings.get(key);
    },
  };
}

function bindBody(body: QueryBody, orderBy: readonly Ordering[], context: BindContext): Relation {
  if (body.kind === 'select')
    return bindSelect(body, bindFrom(body.from, context, body.where), orderBy, context);
  const relation =
    body.kind === 'query' ? bindQuery(body, context) : locate(body.at, () => bindSetOperation(body, context));
  if (orderBy.length === 0) return relation;
  const star = { node: { kind: 'star', except: [], at: body.at } as const, aliases: [] };
  const everything: Select = { kind: 'select', distinct: false, items: [star], groupBy: [], at: body.at };
  return bindSelect(everything, relation, orderBy, context);
}

function bindSetOperation(node: SetOperation, context: BindContext): Relation {
  const sides = [bindBody(node.left, [], context), bindBody(node.right, [], context)] as const;
  const [left, right] = alignColumns(sides, node.operator, context);
  if (node.operator !== 'union' || !node.all)
    for (const column of left.columns) requireOrderable(column, node);
  const combined =
    node.operator === 'union'
      ? unionAll(left, right, context.execution)
      : matchRows(left, right, { keepMatches: node.operator === 'intersect', all: node.all });
  return node.all ? combined : distinct(combined, context.versionOf);
}

/** Gives both sides the left's names, and types that hold either's values. */
function alignColumns(
  sides: readonly [Relation, Relation],
  operator: string,
  context: BindContext,
): [Relation, Relation] {
  const [left, right] = sides;
  if (left.columns.length !== right.columns.length) {
    throw new InvalidExpression(
      `The sides of "${operator}" have ${left.columns.length} and ${right.columns.length} columns.`,
    );
  }
  const align = (side: Relation): Relation => {
    const outputs = left.columns.map(({ name, type }, index) => {
      const common = commonType(
        [type, at(right.columns, index).type],
        `The sides of "${operator}", in "${name}",`,
      );
      const expression = cast(columnAt(index, at(side.columns, index).type), common, context);
      return { name, expression, reads: new Set([index]) };
    });
    return project(side, outputs, context.execution);
  };
  return [align(left), align(right)];
}

function count(node: Node | undefined, context: BindContext): number | undefined {
  if (!node) return undefined;
  const expression = new ExpressionBinder([], context).bind(node);
  const value = locate(node.at, () => constantValue(expression, 'A limit or offset'));
  if (expression.type.kind === 'int' && typeof value === 'number' && value >= 0) return value;
  throw new SqlError('A limit or offset is a whole number from 0 up.', node.at);
}
