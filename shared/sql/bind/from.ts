import { at } from '../../core/collections.ts';
import { unknownTable } from '../check.ts';
import { locate } from '../errors.ts';
import { equatable } from '../functions/comparison.ts';
import { columnTerms, equality, join, type Output, project, SINGLE_ROW } from '../plan/build.ts';
import type { Plan } from '../plan/plan.ts';
import { conjuncts, type Term, termOf, widened } from '../plan/term.ts';
import type { From, Join, Name, Node, TableAlias } from '../syntax/ast.ts';
import { cast } from '../types/cast.ts';
import { commonType } from '../types/coercion.ts';
import { namesClock } from './clock-rules.ts';
import type { BindContext } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { bindRecognize } from './recognize.ts';
import { requireColumn } from './scope.ts';
import { bindGenerator, renamed } from './select-list.ts';
import { bindWhere } from './where.ts';

export function bindFrom(from: From | undefined, context: BindContext): Plan {
  if (!from) return SINGLE_ROW;
  if (from.kind === 'join') return bindJoin(from, context);
  if (from.kind === 'recognize')
    return aliased(bindRecognize(from, bindFrom(from.input, context), context), from.alias, from);
  if (from.kind === 'lateral') {
    const options = { alias: from.alias, outer: from.outer, isHidden: false };
    return bindGenerator(bindFrom(from.input, context), from.generator, options, context);
  }
  const plan = from.kind === 'derived' ? context.bindQuery(from.query, context) : tableNamed(from, context);
  const alias = from.alias ?? (from.kind === 'table' ? { name: from.name, columns: [] } : undefined);
  return aliased(plan, alias, from);
}

function aliased(plan: Plan, alias: TableAlias | undefined, from: From): Plan {
  return alias ? { ...plan, columns: renamed(plan.columns, alias, from) } : plan;
}

function tableNamed({ name, at: position }: { name: string; at: Node['at'] }, { tables }: BindContext): Plan {
  const table = tables.get(name.toLowerCase());
  if (!table) throw unknownTable(name, tables.keys(), position);
  return table;
}

function bindJoin(node: Join, context: BindContext): Plan {
  const [left, right] = [bindFrom(node.left, context), bindFrom(node.right, context)];
  if (node.using) return locate(node.at, () => joinUsing(node, node.using ?? [], left, right, context));
  if (node.on && node.type === 'inner' && context.joinSubquery && namesClock(node.on))
    return bindWhere(node.on, join('inner', left, right, [], node.at), context);
  const on = node.on && new ExpressionBinder([...left.columns, ...right.columns], context).condition(node.on);
  return join(node.type, left, right, on ? conjuncts(on) : [], node.at);
}

/** The shared columns come first, once. Each side's own copy can still be reached with its qualifier. */
function joinUsing(
  { type, at: position }: Join,
  names: readonly Name[],
  left: Plan,
  right: Plan,
  context: BindContext,
): Plan {
  const pairs = names.map((name) => [
    requireColumn(left.columns, name),
    left.columns.length + requireColumn(right.columns, name),
  ]);
  const terms = columnTerms({ columns: [...left.columns, ...right.columns] });
  const conditions = pairs.map((pair) => {
    const [own, other] = [at(terms, at(pair, 0)), at(terms, at(pair, 1))];
    const converted = equatable(own, other, context);
    return equality('=', widened(own, converted[0]), widened(other, converted[1]));
  });
  const joined = join(type, left, right, conditions, position);
  const outputOf = (positions: readonly number[]): Output => ({
    name: at(joined.columns, at(positions, 0)).name,
    term: firstPresent(
      positions.map((own) => at(terms, own)),
      context,
    ),
  });
  const common = pairs.map((pair) => outputOf(type === 'full' ? pair : [at(pair, type === 'right' ? 1 : 0)]));
  const projected = project(joined, [...common, ...joined.columns.map((_, index) => outputOf([index]))]);
  const ownColumns = joined.columns.map((column, index) => ({
    ...column,
    isHidden: column.isHidden || pairs.some((pair) => pair.includes(index)),
  }));
  return { ...projected, columns: [...projected.columns.slice(0, common.length), ...ownColumns] };
}

function firstPresent(terms: readonly Term[], context: BindContext): Term {
  if (terms.length === 1) return at(terms, 0);
  const type = commonType(
    terms.map((term) => term.type),
    'The columns of "using"',
  );
  const [first, second] = terms.map((term) => cast(term, type, context));
  return termOf(
    { type, evaluate: (row) => first?.evaluate(row) ?? second?.evaluate(row) ?? null },
    'coalesce',
    terms,
  );
}
