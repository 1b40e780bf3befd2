import { at } from '../../core/collections.ts';
import { isTemporal } from '../../core/values/types.ts';
import { splitCondition } from '../plan/join-keys.ts';
import type { Generate, Join, Plan, Scan, Sequence, Windowing } from '../plan/plan.ts';
import { edgeOf, type Side, type Term } from '../plan/term.ts';
import { countsMonths, isCounted } from '../types/intervals.ts';

/** Which of a plan's columns are times that bound the input rows on which their own row depends. */

/** A time that each row has. The row depends on no row of the inputs in `times` outside the stretch around it. */
export interface Timeline {
  /** For each use of an input, its column with the event time. */
  readonly times: readonly { readonly table: string; readonly position: number }[];
  readonly beforeMs: number;
  readonly afterMs: number;
  /** The end of the last window that has ended at a datetime. */
  readonly lastEnd?: (datetime: string) => string;
  /** The sessions or the pattern that it has come through. */
  readonly sequence?: Sequence;
}

/** A column that lies this much after its timeline's time. For a window, that is so of its end. */
export interface Anchor {
  readonly line: Timeline;
  readonly offsetMs: number;
  /** For a window whose length is known. */
  readonly lengthMs?: number;
}

interface Anchors {
  readonly columns: readonly (Anchor | undefined)[];
  /** Those of the keys of `group by`, in the select that has it. */
  readonly groupKeys?: readonly (Anchor | undefined)[];
}

const DAY_MS = 86_400_000;
const UNITS_MS = new Map(
  Object.entries({
    second: 1000,
    minute: 60_000,
    hour: 3_600_000,
    day: DAY_MS,
    week: 7 * DAY_MS,
    month: 31 * DAY_MS,
    quarter: 92 * DAY_MS,
    year: 366 * DAY_MS,
  }),
);

export function anchorsOf(plan: Plan): Anchors {
  if (plan.kind === 'scan') return { columns: plan.columns.map((_, position) => ofScan(plan, position)) };
  if (plan.kind === 'join') return afterJoining(plan, anchorsOf(plan.left), anchorsOf(plan.right));
  if (!('input' in plan)) return { columns: [] };
  const input = anchorsOf(plan.input);
  switch (plan.kind) {
    case 'project':
      return { ...input, columns: plan.terms.map((term) => anchorOf(term, input)) };
    case 'generate':
      return afterGenerating(plan, input);
    case 'aggregate': {
      const groupKeys = plan.keys.map((key) =>
        plan.sets ? undefined : anchorOf(key, { columns: input.columns }),
      );
      return { columns: sharing(groupKeys, input), groupKeys };
    }
    case 'window':
      return afterNumbering(plan, input);
    case 'sequence':
      return afterWalking(plan, input);
    default:
      return input;
  }
}

function ofScan({ table, columns }: Scan, position: number): Anchor | undefined {
  if (!isTemporal(at(columns, position).type)) return undefined;
  return { line: { times: [{ table, position }], beforeMs: 0, afterMs: 0 }, offsetMs: 0 };
}

/** Rows that are taken together keep only the timelines on which they all agree. */
function sharing(keys: readonly (Anchor | undefined)[], { columns }: Anchors): Anchors['columns'] {
  return columns.map((anchor) => (keys.some((key) => key?.line === anchor?.line) ? anchor : undefined));
}

function anchorOf(term: Term, anchors: Anchors): Anchor | undefined {
  if (term.groupKey !== undefined && anchors.groupKeys) return anchors.groupKeys[term.groupKey];
  if (term.position !== undefined) return anchors.columns[term.position];
  const [edge, { operator = '', operands: [first, second] = [], type }] = [edgeOf(term), term];
  const window = edge && anchors.columns[[...term.reads][0] as number];
  if (window)
    return edge === 'end'
      ? moved(window, 0)
      : window.lengthMs === undefined
        ? undefined
        : moved(window, -window.lengthMs);
  const own = first && anchorOf(first, anchors);
  if (operator === 'session' || (['cast', 'widen'].includes(operator) && type.kind === 'datetime' && !second))
    return own;
  if (operator === '+' || operator === '-')
    return own && second && shifted(own, second, operator === '+' ? 1 : -1);
  if (type.kind === 'date' && ['cast', 'date', 'to_date'].includes(operator) && !second)
    return own && truncated(own, term, DAY_MS);
  const unitMs =
    operator === 'date_trunc' && first?.isConstant && UNITS_MS.get(String(first.evaluate([])).toLowerCase());
  const time = unitMs && second && anchorOf(second, anchors);
  return time ? truncated(time, term, unitMs) : undefined;
}

function moved({ line, offsetMs }: Anchor, byMs: number): Anchor {
  return { line, offsetMs: offsetMs + byMs };
}

function shifted(anchor: Anchor, { type, isConstant, evaluate }: Term, sign: number): Anchor | undefined {
  const micros =
    isConstant && isCounted(type) && !countsMonths(type) ? (evaluate([]) as bigint | null) : null;
  return micros !== null && micros % 1000n === 0n ? moved(anchor, sign * Number(micros / 1000n)) : undefined;
}

/** On a new timeline, whose time is the start of a window that the anchor's is in. */
function coarser({ line, offsetMs }: Anchor, lengthMs: number, lastEnd: Timeline['lastEnd']): Timeline {
  const isExact = offsetMs === 0 && line.afterMs === 0;
  return {
    ...line,
    beforeMs: line.beforeMs + offsetMs,
    afterMs: line.afterMs - offsetMs + lengthMs - 1,
    lastEnd: isExact ? lastEnd : undefined,
  };
}

function truncated(anchor: Anchor, { evaluate, operands }: Term, unitMs: number): Anchor {
  const { position, type } = operands?.at(-1) ?? {};
  const lastEnd = (datetime: string): string =>
    evaluate(Object.assign([], { [position as number]: datetime })) as string;
  return {
    line: coarser(anchor, unitMs, position !== undefined && type?.kind === 'datetime' ? lastEnd : undefined),
    offsetMs: 0,
  };
}

/** A row depends on its whole partition, unless each call has a frame of time in one order. */
function afterNumbering({ calls }: Windowing, input: Anchors): Anchors {
  const keys = at(calls, 0).partitionBy.map((key) => anchorOf(key, input));
  const [order, ...others] = calls.map(({ orderBy: [first], reachMs }) =>
    first && reachMs !== undefined ? anchorOf(first.expression, input)?.line : undefined,
  );
  const reachMs = Math.max(...calls.map((call) => call.reachMs ?? 0));
  const framed = order &&
    others.every((own) => own === order) && {
      ...order,
      beforeMs: order.beforeMs + reachMs,
      afterMs: order.afterMs + reachMs,
      lastEnd: undefined,
    };
  const carried = (anchor: Anchor | undefined): Anchor | undefined => {
    if (keys.some((key) => key?.line === anchor?.line)) return anchor;
    return framed && anchor?.line === order ? { ...anchor, line: framed } : undefined;
  };
  return { columns: input.columns.map(carried), groupKeys: input.groupKeys?.map(carried) };
}

function afterGenerating({ generator: { period }, args, input }: Generate, anchors: Anchors): Anchors {
  const time = period && anchorOf(at(args, 0), anchors);
  if (!period || !time) return anchors;
  // A window stands for its last moment.
  const own = at(args, 0).type.kind === 'struct' ? moved(time, -1) : time;
  const { lengthMs, lastEnd } = period;
  const window = { line: coarser(own, lengthMs, lastEnd), offsetMs: lengthMs, lengthMs };
  return { columns: [...input.columns.map((_, index) => anchors.columns[index]), window] };
}

/** The rows that it no longer needs are asked of the node itself, which therefore has to know them by their ids in the input. */
function afterWalking(plan: Sequence, anchors: Anchors): Anchors {
  const [{ expression, descending }, { spanMs, lookback }] = [at(plan.orderBy, 0), plan.walker];
  const time = expression.type.kind === 'datetime' && !descending ? anchorOf(expression, anchors) : undefined;
  const isSessions = plan.name === 'session_window';
  if (
    time?.offsetMs !== 0 ||
    time.line.afterMs !== 0 ||
    spanMs === undefined ||
    !isRowByRow(plan.input) ||
    (lookback > 0 && !isSessions)
  )
    return { columns: [] };
  const anchor = {
    line: { ...time.line, beforeMs: spanMs, afterMs: isSessions ? 0 : spanMs, sequence: plan },
    offsetMs: 0,
  };
  const ifTime = (position?: number): Anchor | undefined =>
    position !== undefined && position === expression.position ? anchor : undefined;
  const own = plan.input.columns.map((_, position) => (isSessions ? undefined : ifTime(position)));
  return {
    columns: [...own, ...(isSessions ? [anchor] : plan.copies.map((copy) => ifTime(copy?.position)))],
  };
}

function isRowByRow(plan: Plan): boolean {
  return (
    plan.kind === 'scan' ||
    ((plan.kind === 'filter' || plan.kind === 'project' || plan.kind === 'shared') && isRowByRow(plan.input))
  );
}

/** How far the right side's time can lie after the left's, in rows that meet. */
interface Link extends Readonly<Record<Side, Timeline>> {
  readonly leastMs: number;
  readonly mostMs: number;
}

/** A side's timeline takes in the other side's inputs where the condition links the two. Otherwise those are kept whole. */
function afterJoining(plan: Join, left: Anchors, right: Anchors): Anchors {
  const links = linksIn(plan, left, right);
  const ofSide = (side: Side, anchors: Anchors): Anchors => {
    const isKept =
      plan.type === 'inner' || (plan.type !== 'full' && (plan.type === 'right') === (side === 'right'));
    const lines = new Map(links.map((link) => [link[side], merged(link, side)]));
    const carried = (anchor: Anchor | undefined): Anchor | undefined =>
      isKept && anchor ? { ...anchor, line: lines.get(anchor.line) ?? anchor.line } : undefined;
    return {
      columns: plan[side].columns.map((_, index) => carried(anchors.columns[index])),
      groupKeys: anchors.groupKeys?.map(carried),
    };
  };
  const own = ofSide('left', left);
  return {
    ...own,
    columns: [...own.columns, ...ofSide('right', right).columns].slice(0, plan.columns.length),
  };
}

function linksIn(plan: Join, left: Anchors, right: Anchors): Link[] {
  const { keys, range } = splitCondition(plan);
  const isClosed =
    range && [range.left, range.right].every(({ low, high }) => !low.mayBeOpen && !high.mayBeOpen);
  const ends: (readonly [Term, Term, Term, Term])[] = [
    ...(isClosed
      ? [[range.left.low.term, range.left.high.term, range.right.low.term, range.right.high.term] as const]
      : []),
    ...keys.map((key) => [key.left, key.left, key.right, key.right] as const),
  ];
  return ends.flatMap((terms) => {
    const [low, high, otherLow, otherHigh] = terms.map((term, index) =>
      anchorOf(term, index < 2 ? left : right),
    );
    if (
      !low ||
      !high ||
      !otherLow ||
      !otherHigh ||
      low.line !== high.line ||
      otherLow.line !== otherHigh.line
    )
      return [];
    if (low.line.sequence && otherLow.line.sequence) return [];
    return {
      left: low.line,
      right: otherLow.line,
      leastMs: low.offsetMs - otherHigh.offsetMs,
      mostMs: high.offsetMs - otherLow.offsetMs,
    };
  });
}

function merged(link: Link, side: Side): Timeline {
  const [own, other] = side === 'left' ? [link.left, link.right] : [link.right, link.left];
  const [leastMs, mostMs] = side === 'left' ? [link.leastMs, link.mostMs] : [-link.mostMs, -link.leastMs];
  const afterMs = Math.max(own.afterMs, other.afterMs + mostMs);
  return {
    times: [...own.times, ...other.times],
    beforeMs: Math.max(own.beforeMs, other.beforeMs - leastMs),
    afterMs,
    lastEnd: afterMs === own.afterMs ? own.lastEnd : undefined,
    sequence: own.sequence ?? other.sequence,
  };
}
