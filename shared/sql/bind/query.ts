import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { locate, SqlError } from '../errors.ts';
import { constantValue } from '../expression.ts';
import { columnTerms, project, union } from '../plan/build.ts';
import type { Plan } from '../plan/plan.ts';
import { widened } from '../plan/term.ts';
import type { Node, Ordering, Query, QueryBody, Select, SetOperation } from '../syntax/ast.ts';
import { cast } from '../types/cast.ts';
import { commonType } from '../types/coercion.ts';
import type { BindContext } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { bindFrom } from './from.ts';
import { bindSelect } from './select.ts';
import { requireOrderable } from './select-binder.ts';
import { renamed } from './select-list.ts';

/**
 * With `outerRows`, the query is a subquery of a view. It is then answered for each of those rows, whose values follow
 * its own columns.
 */
export function bindQuery(query: Query, outerContext: BindContext, outerRows?: Plan): Plan {
  let context = outerContext;
  for (const { alias, query: definition } of query.with) {
    const input = bindQuery(definition, context);
    const isCorrelated = Boolean(context.outer?.reads.length);
    const table: Plan = {
      kind: 'shared',
      input,
      isCorrelated,
      columns: renamed(input.columns, alias, definition),
    };
    context = { ...context, tables: new Map(context.tables).set(alias.name.toLowerCase(), table) };
  }

  const input = bindBody(query.body, query.orderBy, context, outerRows);
  if (!query.limit && !query.offset) return input;
  return {
    kind: 'slice',
    input,
    columns: input.columns,
    offset: count(query.offset, context) ?? 0,
    limit: count(query.limit, context) ?? Number.POSITIVE_INFINITY,
    outerColumns: outerRows?.columns.length ?? 0,
    at: (query.limit ?? query).at,
  };
}

function bindBody(
  body: QueryBody,
  orderBy: readonly Ordering[],
  context: BindContext,
  outerRows?: Plan,
): Plan {
  if (body.kind === 'select')
    return bindSelect(body, bindFrom(body.from, context), orderBy, context, outerRows);
  const plan =
    body.kind === 'query' ? bindQuery(body, context) : locate(body.at, () => bindSetOperation(body, context));
  if (orderBy.length === 0 && !outerRows) return plan;
  const star = { node: { kind: 'star', except: [], at: body.at } as const, aliases: [] };
  const everything: Select = { kind: 'select', distinct: false, items: [star], groupBy: [], at: body.at };
  return bindSelect(everything, plan, orderBy, context, outerRows);
}

function bindSetOperation(node: SetOperation, context: BindContext): Plan {
  const { operator, all, at: position } = node;
  const sides = [bindBody(node.left, [], context), bindBody(node.right, [], context)] as const;
  const [left, right] = alignColumns(sides, operator, context);
  if (operator !== 'union' || !all) for (const column of left.columns) requireOrderable(column, node);
  const input: Plan =
    operator === 'union'
      ? union(left, right)
      : {
          kind: 'match',
          left,
          right,
          columns: left.columns,
          keepsMatches: operator === 'intersect',
          all,
          at: position,
        };
  return all ? input : { kind: 'distinct', input, columns: input.columns, at: position };
}

/** Gives both sides the left's names, and types that hold either's values. */
function alignColumns(sides: readonly [Plan, Plan], operator: string, context: BindContext): [Plan, Plan] {
  const [left, right] = sides;
  if (left.columns.length !== right.columns.length) {
    throw new InvalidExpression(
      `The sides of "${operator}" have ${left.columns.length} and ${right.columns.length} columns.`,
    );
  }
  const align = (side: Plan): Plan => {
    const terms = columnTerms(side);
    const outputs = left.columns.map(({ name, type }, index) => {
      const common = commonType(
        [type, at(right.columns, index).type],
        `The sides of "${operator}", in "${name}",`,
      );
      const own = at(terms, index);
      return { name, term: widened(own, cast(own, common, context)) };
    });
    return project(side, outputs);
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
