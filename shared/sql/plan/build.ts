import { isUnchanged, requireKnown } from '../../core/changes/partial-rows.ts';
import { at } from '../../core/collections.ts';
import { canonicalKey } from '../../core/values/text.ts';
import type { Column } from '../../core/values/types.ts';
import type { Position } from '../errors.ts';
import type { JoinType } from '../syntax/ast.ts';
import { BOOLEAN } from '../types/coercion.ts';
import type { Join, Plan, PlanColumn, Project } from './plan.ts';
import { BEYOND_THE_ROW, columnTerm, constantTerm, type Term, termOf } from './term.ts';

/** Makes the nodes of a plan, and works out their columns. */

export const SINGLE_ROW: Plan = { kind: 'single', columns: [] };

export interface Output {
  readonly name: string;
  readonly term: Term;
}

export function filter(input: Plan, conditions: readonly Term[]): Plan {
  const [only, another] = conditions;
  if (!only) return input;
  const evaluate: Term['evaluate'] = (row) => conditions.every((own) => own.evaluate(row) === true);
  const condition = another ? termOf({ type: BOOLEAN, evaluate }, 'and', conditions) : only;
  return { kind: 'filter', input, condition, columns: input.columns };
}

export function project(input: Plan, outputs: readonly Output[]): Project {
  const columns = outputs.map(({ name, term }) => ({
    gap: gapOf(term, input.columns),
    sentAs: term.column?.sentAs,
    name,
    type: term.type,
    isVolatile: [...term.reads].some((index) => index === BEYOND_THE_ROW || input.columns[index]?.isVolatile),
  }));
  const terms = outputs.map(({ term }, index) => (at(columns, index).gap ? asNull(term) : term));
  return { kind: 'project', input, terms, columns };
}

/** What follows from unchanged columns alone is unchanged too. @throws RowError if it needs others as well. */
function gapOf({ reads }: Term, input: readonly Column[]): Column['gap'] {
  const unchanged = [...reads].flatMap((index) => input[index] ?? []).filter(isUnchanged);
  if (unchanged.length > 0 && unchanged.length < reads.size) requireKnown(at(unchanged, 0));
  return unchanged[0]?.gap;
}

export function asNull({ type, reads }: Term): Term {
  return { ...constantTerm(type, null), reads };
}

export function columnTerms({ columns }: Pick<Plan, 'columns'>, first = 0): Term[] {
  return columns.map(({ type }, index) => columnTerm(first + index, type));
}

/** Rows with exactly these columns. One for which there is no term is the input's own, or null if that has none. */
export function reshaped(
  input: Plan,
  columns: readonly PlanColumn[],
  termAt: (position: number) => Term | undefined = () => undefined,
): Plan {
  const own = columnTerms(input);
  const terms = columns.map(({ type }, index) => termAt(index) ?? own[index] ?? constantTerm(type, null));
  return { kind: 'project', input, terms, columns };
}

export function shared(input: Plan): Plan {
  return { kind: 'shared', input, columns: input.columns };
}

export function join(
  type: JoinType,
  left: Plan,
  right: Plan,
  conditions: readonly Term[],
  at: Position,
): Join {
  const columns = onlyTests(type) ? left.columns : [...left.columns, ...right.columns];
  return { kind: 'join', type, left, right, conditions, columns, at };
}

export function onlyTests(type: JoinType): boolean {
  return type === 'semi' || type === 'anti';
}

/** For two terms of one type. With `<=>`, null equals null. */
export function equality(operator: '=' | '<=>', left: Term, right: Term): Term {
  const evaluate: Term['evaluate'] = (row) => {
    const [own, other] = [left.evaluate(row), right.evaluate(row)];
    if (operator === '=' && (own === null || other === null)) return null;
    return canonicalKey([own]) === canonicalKey([other]);
  };
  return { ...termOf({ type: BOOLEAN, evaluate }, operator, [left, right]), sides: [left, right] };
}

export function union(left: Plan, right: Plan): Plan {
  const columns = left.columns.map((column, index) => ({
    ...column,
    isVolatile: column.isVolatile || right.columns[index]?.isVolatile,
    sentAs: column.sentAs === right.columns[index]?.sentAs ? column.sentAs : undefined,
  }));
  return { kind: 'union', left, right, columns };
}
