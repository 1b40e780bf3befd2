import { at, getOrCreate } from '../../core/collections.ts';
import { InvalidExpression, RowError } from '../../core/errors.ts';
import { canonicalKey } from '../../core/values/text.ts';
import { columnAt, type Expression, type Values } from '../expression.ts';
import { membership } from '../functions/comparison.ts';
import type { Plan } from '../plan/plan.ts';
import type { SqlRow } from '../run/relation.ts';
import type { Subquery } from '../syntax/ast.ts';
import { cast } from '../types/cast.ts';
import { BOOLEAN, commonType } from '../types/coercion.ts';
import type { OuterBinder } from './context.ts';
import type { OuterRow } from './scope.ts';

/** Gives something computed from a subquery's rows, for the outer row. */
type PerOuterRow = <Result>(summarize: (rows: readonly SqlRow[]) => Result) => (row: Values) => Result;

export function bindSubquery(node: Subquery, binder: OuterBinder): Expression {
  const { context } = binder;
  const outer = outerRow(binder);
  const plan = context.bindQuery(node.query, { ...context, outer });
  const relation = context.compiler.compile(plan);

  // It runs once for each set of outer values that it reads, and so only once if it reads none.
  const perOuterRow: PerOuterRow = (summarize) => (row) => {
    const results = context.execution.remember(outer, () => new Map<string, ReturnType<typeof summarize>>());
    outer.values = outer.reads.map(({ evaluate }) => evaluate(row));
    return getOrCreate(results, canonicalKey(outer.values), () => summarize(relation.run()));
  };
  if (node.use === 'exists') return { type: BOOLEAN, evaluate: perOuterRow((rows) => rows.length > 0) };

  const wanted = Math.max(node.operands.length, 1);
  if (plan.columns.length !== wanted) {
    throw new InvalidExpression(
      `The subquery must give ${wanted} column(s) here, but gives ${plan.columns.length}.`,
    );
  }
  if (node.use === 'in') return inSubquery(node, plan, binder, perOuterRow);
  return { type: at(plan.columns, 0).type, evaluate: perOuterRow(onlyValue) };
}

function outerRow(binder: OuterBinder): OuterRow {
  const outer: OuterRow = {
    reads: [],
    values: [],
    resolve(name) {
      const expression = binder.resolve(name);
      if (!expression) return undefined;
      const index = outer.reads.push(expression) - 1;
      return { type: expression.type, evaluate: () => outer.values[index] ?? null };
    },
  };
  return outer;
}

export const SEVERAL_ROWS = 'A subquery that stands for one value gave several rows.';

function onlyValue(rows: readonly SqlRow[]): Values[number] {
  if (rows.length <= 1) return rows[0]?.values[0] ?? null;
  throw new RowError('SUBQUERY_ROWS', SEVERAL_ROWS);
}

function inSubquery(node: Subquery, plan: Plan, binder: OuterBinder, perOuterRow: PerOuterRow): Expression {
  const sides = node.operands.map((operandNode, index) => {
    const [operand, column] = [binder.bind(operandNode), columnAt(index, at(plan.columns, index).type)];
    const type = commonType([operand.type, column.type], 'The two sides of "in"');
    return { operand: cast(operand, type, binder.context), column: cast(column, type, binder.context) };
  });
  const testFor = perOuterRow((rows) =>
    tupleMembership(
      rows.map(({ values }) => sides.map(({ column }) => column.evaluate(values))),
      binder,
    ),
  );
  return {
    type: BOOLEAN,
    evaluate: (row) => testFor(row)(sides.map(({ operand }) => operand.evaluate(row))),
  };
}

/** A tuple with nulls might equal any candidate that agrees with it elsewhere, so the answer is then null. */
function tupleMembership(
  candidates: readonly Values[],
  binder: OuterBinder,
): (tuple: Values) => boolean | null {
  const isWhole = (tuple: Values): boolean => !tuple.includes(null);
  const isAmongWhole = membership(candidates.filter(isWhole));
  const partial = [
    ...new Map(
      candidates.filter((tuple) => !isWhole(tuple)).map((tuple) => [canonicalKey(tuple), tuple]),
    ).values(),
  ];
  return (tuple) => {
    if (isWhole(tuple) && isAmongWhole(tuple)) return true;
    const mightEqual = (candidate: Values): boolean => {
      binder.context.execution.spend(1);
      return candidate.every((value, index) => {
        const own = tuple[index] ?? null;
        return value === null || own === null || canonicalKey([value]) === canonicalKey([own]);
      });
    };
    return (isWhole(tuple) ? partial : candidates).some(mightEqual) ? null : false;
  };
}
