import { canonicalKey } from '../../core/values/text.ts';
import type { Values } from '../expression.ts';
import { type JoinRange, rangeOf } from './join-range.ts';
import type { Join } from './plan.ts';
import { relocated, type Side, sideOf, type Term } from './term.ts';

/** Two terms of one type that must be equal, each on its own side's row. */
export interface JoinKey extends Readonly<Record<Side, Term>> {
  readonly condition: Term;
}

export interface SplitCondition {
  readonly keys: readonly JoinKey[];
  /** Whatever else must hold, on the left row followed by the right. */
  readonly residual: readonly Term[];
  /** What of that can be searched for. */
  readonly range?: JoinRange;
}

/** Equalities between the two sides become keys, so that not every pair of rows has to be tried. */
export function splitCondition({ left, conditions }: Pick<Join, 'left' | 'conditions'>): SplitCondition {
  const width = left.columns.length;
  const [keys, residual]: [JoinKey[], Term[]] = [[], []];
  for (const condition of conditions) {
    const [own, other] = ['left', 'right'].map((side) =>
      condition.sides?.find((term) => sideOf(term, width) === side),
    );
    if (own && other)
      keys.push({ left: own, right: relocated(other, (position) => position - width), condition });
    else residual.push(condition);
  }
  return { keys, residual, range: rangeOf({ left, conditions: residual }) };
}

/** Null for a row that can meet nothing. */
export function joinKeyOf(keys: readonly JoinKey[], side: Side, row: Values): string | null {
  const values = keys.map((key) => key[side].evaluate(row));
  const meetsNothing = values.some(
    (value, index) => value === null && keys[index]?.condition.operator === '=',
  );
  return meetsNothing ? null : canonicalKey(values);
}
