import { at } from '../../core/collections.ts';
import { unknownTable } from '../check.ts';
import { locate } from '../errors.ts';
import { columnAt, type Expression } from '../expression.ts';
import { equatable } from '../functions/comparison.ts';
import { type JoinCondition, join } from '../run/join.ts';
import { type Output, project, SINGLE_ROW } from '../run/project.ts';
import type { Relation } from '../run/relation.ts';
import type { From, Join, Name, Node } from '../syntax/ast.ts';
import { cast } from '../types/cast.ts';
import { commonType } from '../types/coercion.ts';
import type { BindContext } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { requireColumn } from './scope.ts';
import { bindGenerator, renamed } from './select-list.ts';

/** `where` lets a join written with a comma find its keys there. */
export function bindFrom(from: From | undefined, context: BindContext, where?: Node): Relation {
  if (!from) return SINGLE_ROW;
  if (from.kind === 'join') return bindJoin(from, context, where);
  if (from.kind === 'lateral') {
    const options = { alias: from.alias, outer: from.outer, isHidden: false };
    return bindGenerator(bindFrom(from.input, context), from.generator, options, context);
  }
  const relation =
    from.kind === 'derived' ? context.bindQuery(from.query, context) : tableNamed(from, context);
  const alias = from.alias ?? (from.kind === 'table' ? { name: from.name, columns: [] } : undefined);
  return alias ? { ...relation, columns: renamed(relation.columns, alias, from) } : relation;
}

function tableNamed(
  { name, at: position }: { name: string; at: Node['at'] },
  { tables }: BindContext,
): Relation {
  const table = tables.get(name.toLowerCase());
  if (!table) throw unknownTable(name, tables.keys(), position);
  return table;
}

function bindJoin(node: Join, context: BindContext, where: Node | undefined): Relation {
  const [left, right] = [bindFrom(node.left, context), bindFrom(node.right, context)];
  if (node.using) return locate(node.at, () => joinUsing(node, node.using ?? [], left, right, context));
  const isCross = node.type === 'inner' && !node.on;
  const condition = bindCondition(isCross ? where : node.on, left, right, context);
  return join(
    node.type,
    left,
    right,
    isCross ? { ...condition, residual: [] } : condition,
    context.execution,
  );
}

/** Equalities between the two sides become keys, so that not every pair of rows has to be tried. */
function bindCondition(
  on: Node | undefined,
  left: Relation,
  right: Relation,
  context: BindContext,
): JoinCondition {
  const both = new ExpressionBinder([...left.columns, ...right.columns], context);
  const sideOf = (node: Node): 'left' | 'right' | undefined => {
    const reads = [...both.bindWithReads(node).reads];
    if (reads.length === 0 || reads.some((index) => index < 0)) return undefined;
    if (reads.every((index) => index < left.columns.length)) return 'left';
    return reads.every((index) => index >= left.columns.length) ? 'right' : undefined;
  };
  const keys: [Expression, Expression][] = [];
  const residual: Expression[] = [];
  for (const part of conjuncts(on)) {
    const test = both.condition(part);
    const operands = part.kind === 'call' && part.name === '=' ? part.args : [];
    const [leftNode, rightNode] = ['left', 'right'].map((side) =>
      operands.find((operand) => sideOf(operand) === side),
    );
    if (leftNode && rightNode) {
      const leftKey = new ExpressionBinder(left.columns, context).bind(leftNode);
      keys.push(equatable(leftKey, new ExpressionBinder(right.columns, context).bind(rightNode), context));
    } else {
      residual.push(test);
    }
  }
  return { keys, residual };
}

function conjuncts(node: Node | undefined): Node[] {
  if (!node) return [];
  return node.kind === 'call' && node.name === 'and' ? node.args.flatMap(conjuncts) : [node];
}

/** The shared columns come first, once. Each side's own copy can still be reached with its qualifier. */
function joinUsing(
  { type }: Join,
  names: readonly Name[],
  left: Relation,
  right: Relation,
  context: BindContext,
): Relation {
  const pairs = names.map(
    (name) => [requireColumn(left.columns, name), requireColumn(right.columns, name)] as const,
  );
  const keys = pairs.map(([leftIndex, rightIndex]) =>
    equatable(reference(left, leftIndex), reference(right, rightIndex), context),
  );
  const joined = join(type, left, right, { keys, residual: [] }, context.execution);
  const copies = pairs.map(([leftIndex, rightIndex]) => {
    const both = [leftIndex, left.columns.length + rightIndex];
    return { hidden: both, used: type === 'full' ? both : [at(both, type === 'right' ? 1 : 0)] };
  });
  const shared = copies.map(({ used }) => firstPresent(joined, used, context));
  const own = joined.columns.map((_, index) => firstPresent(joined, [index], context));
  const projected = project(joined, [...shared, ...own], context.execution);
  const isHidden = (index: number): boolean => copies.some(({ hidden }) => hidden.includes(index));
  const ownColumns = joined.columns.map((column, index) => ({
    ...column,
    isHidden: column.isHidden || isHidden(index),
  }));
  return { ...projected, columns: [...projected.columns.slice(0, shared.length), ...ownColumns] };
}

function firstPresent(relation: Relation, indexes: readonly number[], context: BindContext): Output {
  const references = indexes.map((index) => reference(relation, index));
  const type = commonType(
    references.map((column) => column.type),
    'The columns of "using"',
  );
  const [first, second] = references.map((column) => cast(column, type, context));
  return {
    name: at(relation.columns, at(indexes, 0)).name,
    expression: { type, evaluate: (row) => first?.evaluate(row) ?? second?.evaluate(row) ?? null },
    reads: new Set(indexes),
  };
}

function reference({ columns }: Relation, index: number): Expression {
  return columnAt(index, at(columns, index).type);
}
