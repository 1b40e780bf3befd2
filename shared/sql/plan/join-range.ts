import { at, firstIndex, groupBy } from '../../core/collections.ts';
import { orRowError, RowError } from '../../core/errors.ts';
import { wallMs } from '../../core/values/calendar.ts';
import { isInteger, isTemporal, type Value } from '../../core/values/types.ts';
import type { Values } from '../expression.ts';
import type { Join } from './plan.ts';
import { conjuncts, relocated, type Side, sideOf, type Term } from './term.ts';

/**
 * Two opposite inequalities between a join's sides give each row a span, and only rows whose spans overlap can meet.
 * Spans are rounded, so the conditions themselves still decide.
 */

export interface End {
  /** On its own side's row. */
  readonly term: Term;
  /** A null there stands for no limit. */
  readonly mayBeOpen: boolean;
  /** The value itself is outside the range. */
  readonly isStrict: boolean;
}

export type JoinRange = Readonly<Record<Side, { readonly low: End; readonly high: End }>>;

export type Span = readonly [low: number, high: number];

/** Small enough that the length of any span is exact. */
export const UNBOUNDED_END: number = 2 ** 51;

type Inequality = readonly [lesser: End, greater: End];

export function rangeOf({ left, conditions }: Pick<Join, 'left' | 'conditions'>): JoinRange | undefined {
  const width = left.columns.length;
  const all = conditions.flatMap(inequalitiesIn).filter(areMeasurable);
  const from = (own: Side, other: Side): Inequality[] =>
    all.filter(
      ([lesser, greater]) => sideOf(lesser.term, width) === own && sideOf(greater.term, width) === other,
    );
  const onRight = (end: End): End => ({ ...end, term: relocated(end.term, (position) => position - width) });
  for (const [leftLow, rightHigh] of from('left', 'right'))
    for (const [rightLow, leftHigh] of from('right', 'left'))
      if (areMeasurable([leftLow, leftHigh, rightLow, rightHigh]))
        return {
          left: { low: leftLow, high: leftHigh },
          right: { low: onRight(rightLow), high: onRight(rightHigh) },
        };
  return undefined;
}

function inequalitiesIn(condition: Term): Inequality[] {
  const branches = conjuncts(condition, 'or');
  const [comparison, another] = branches.filter(({ operator }) => operator !== 'isnull');
  const open = branches.flatMap(({ operator, operands }) =>
    operator === 'isnull' ? [operands?.[0]?.position] : [],
  );
  const { operator = '', operands = [] } = comparison ?? {};
  const [first, second, third] = operands.map((term) => ({
    term,
    mayBeOpen: open.includes(term.position),
    isStrict: operator.length === 1,
  }));
  const isOperand = (position?: number): boolean =>
    position !== undefined && operands.some((term) => term.position === position);
  if (!first || !second || another || !open.every(isOperand)) return [];
  if (operator === 'between')
    return third && open.length === 0
      ? [
          [second, first],
          [first, third],
        ]
      : [];
  if (/^<=?$/.test(operator)) return [[first, second]];
  return /^>=?$/.test(operator) ? [[second, first]] : [];
}

function areMeasurable(ends: readonly End[]): boolean {
  // A column that no message has shown yet may turn out to be either.
  const types = ends.map(({ term }) => term.type).filter(({ kind }) => kind !== 'null');
  return types.every(isTemporal) || types.every((type) => isInteger(type) || type.kind === 'decimal');
}

/** Undefined for a row that can meet nothing. An end that fails is no limit, so the row fails only where the condition reaches it. */
export function spanOf(range: JoinRange, side: Side, row: Values): Span | undefined {
  const [own, other] = [range[side], range[side === 'left' ? 'right' : 'left']];
  const measure = (end: End, opposite: End, open: number): number | undefined => {
    const value = orRowError(() => end.term.evaluate(row));
    if (value instanceof RowError) return open;
    if (value !== null) return Math.max(Math.min(numberOf(value), UNBOUNDED_END), -UNBOUNDED_END);
    return end.mayBeOpen || opposite.mayBeOpen ? open : undefined;
  };
  const [low, high] = [
    measure(own.low, other.high, -UNBOUNDED_END),
    measure(own.high, other.low, UNBOUNDED_END),
  ];
  return low === undefined || high === undefined ? undefined : [low, high];
}

function numberOf(value: Value): number {
  return typeof value === 'string' ? wallMs(value) : Math.floor(Number(String(value)));
}

/** Spans of about one length are searched together: by their starts, from that length before the wanted span. */
export function lengthClass([low, high]: Span): number {
  return Math.ceil(Math.log2(Math.max(high - low, 0) + 1) / 2);
}

/** Gives a search for the items whose spans overlap another. */
export function spanIndex<Item>(
  items: readonly Item[],
  spanAt: (item: Item) => Span,
): (span: Span) => Item[] {
  const classes = [...groupBy(items, (item) => lengthClass(spanAt(item))).values()].map((own) => ({
    sorted: own.sort((one, other) => spanAt(one)[0] - spanAt(other)[0]),
    longest: own.map(spanAt).reduce((most, [low, high]) => Math.max(most, high - low), 0),
  }));
  return ([low, high]) =>
    classes.flatMap(({ sorted, longest }) => {
      const firstFrom = (start: number): number =>
        firstIndex(sorted.length, (index) => spanAt(at(sorted, index))[0] >= start);
      return sorted
        .slice(firstFrom(low - longest), firstFrom(high + 1))
        .filter((item) => spanAt(item)[1] >= low);
    });
}
