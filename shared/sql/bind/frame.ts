import { firstIndex } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { isInteger, isNumeric, isText } from '../../core/values/types.ts';
import { constantValue, type Expression } from '../expression.ts';
import type { CallContext } from '../functions/definition.ts';
import { minus, plus } from '../functions/operators.ts';
import { wrongType } from '../functions/signature.ts';
import type { Edge, FrameEdges } from '../run/window.ts';
import type { Frame, FrameBound, Node } from '../syntax/ast.ts';
import { LONG } from '../types/coercion.ts';
import { countsMonths, isCounted } from '../types/intervals.ts';
import { keyComparator, type SortKey } from '../types/ordering.ts';

/** Turns the bounds of a window's frame into positions among a partition's rows. */

const WHOLE_PARTITION: Frame = { unit: 'rows', start: { side: 'preceding' }, end: { side: 'following' } };
const UP_TO_PEERS: Frame = { unit: 'range', start: { side: 'preceding' }, end: { side: 'current' } };

const SIGNS = { preceding: -1, current: 0, following: 1 } as const;

type End = 'start' | 'end';

export function bindFrame(
  written: Frame | undefined,
  orderBy: readonly SortKey[],
  bind: (node: Node) => Expression,
  context: CallContext,
): FrameEdges {
  const frame = written ?? (orderBy.length > 0 ? UP_TO_PEERS : WHOLE_PARTITION);
  const bound = (end: End): { edge: Edge; offset: number } => {
    const { side, distance } = frame[end];
    const amount = distance && bind(distance);
    const unbounded = side === 'current' ? 0 : Number.POSITIVE_INFINITY;
    const offset =
      SIGNS[side] * (amount ? Number(String(constantValue(amount, "A frame's distance"))) : unbounded);
    if (frame.unit === 'range' && amount)
      return { offset, edge: rangeEdge(end, side, amount, orderBy, context) };
    if (frame.unit === 'range' && side === 'current')
      return { offset, edge: ({ peerStarts, peerEnds }) => (end === 'start' ? peerStarts : peerEnds) };
    if (amount && (amount.type.kind !== 'int' || Number.isNaN(offset)))
      throw new InvalidExpression('A frame needs a whole number of rows.');
    return { offset, edge: ({ rows }) => rows.map((_, index) => index + offset) };
  };
  const [start, end] = [bound('start'), bound('end')];
  if (start.offset > end.offset || (start.offset === end.offset && !Number.isFinite(start.offset)))
    throw new InvalidExpression('The frame ends before it starts.');
  return { start: start.edge, end: end.edge };
}

/** The first or the last row whose key is within a distance of each row's own. */
function rangeEdge(
  end: End,
  side: FrameBound['side'],
  distance: Expression,
  [order, another]: readonly SortKey[],
  context: CallContext,
): Edge {
  if (!order || another) throw new InvalidExpression('A range with a distance needs one key in "order by".');
  const { type } = order.expression;
  if (isText(type))
    throw wrongType(order.expression, 'a number, date or timestamp to measure a range on', context);
  const move = (side === 'following') !== order.descending ? plus : minus;
  // In 64 bits, a key near the end of a narrower type can be moved without an overflow.
  const start = isInteger(type) ? context.cast(order.expression, LONG) : order.expression;
  const limit = move([start, isNumeric(type) ? context.cast(distance, start.type) : distance], context);
  const key = context.cast(start, limit.type);
  const compare = keyComparator({ ...order, expression: key });
  return (partition) => {
    const keys = partition.evaluate(key);
    return partition
      .evaluate(limit)
      .map((own) =>
        end === 'start'
          ? firstIndex(keys.length, (index) => compare(keys[index] ?? null, own) >= 0)
          : firstIndex(keys.length, (index) => compare(keys[index] ?? null, own) > 0) - 1,
      );
  };
}

/** Undefined unless both ends are the current row, or a written interval of days or less away from it. */
export function reachOf(frame: Frame | undefined): number | undefined {
  if (frame?.unit !== 'range') return undefined;
  const [start = Number.NaN, end = Number.NaN] = [frame.start, frame.end].map(({ side, distance }) => {
    if (side === 'current') return 0;
    const isLength = distance?.kind === 'literal' && isCounted(distance.type) && !countsMonths(distance.type);
    return isLength ? Math.abs(Number(distance.value)) / 1000 : undefined;
  });
  return Number.isNaN(start + end) ? undefined : Math.ceil(Math.max(start, end));
}
