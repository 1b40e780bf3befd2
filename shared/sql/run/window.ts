import { at } from '../../core/collections.ts';
import { canonicalKey } from '../../core/values/text.ts';
import type { Value } from '../../core/values/types.ts';
import type { Expression } from '../expression.ts';
import type { Partition, WindowFunction } from '../functions/definition.ts';
import type { WindowCall } from '../plan/plan.ts';
import { type AggregateUse, argumentRows } from './aggregate.ts';
import { groupByKey } from './alasql.ts';
import type { Execution } from './execution.ts';
import { derive, mergeOrigins, type Relation, type SqlRow } from './relation.ts';
import { sorter } from './sort.ts';

/** For each row of a partition, the position of one end of its frame, which may lie outside the partition. */
export type Edge = (partition: Partition) => readonly number[];

export interface FrameEdges {
  readonly start: Edge;
  readonly end: Edge;
}

export function windowed(input: Relation, calls: readonly WindowCall[], execution: Execution): Relation {
  const fillers = calls.map((call) => slotFiller(call, execution));
  return {
    ...input,
    run() {
      const rows = input.run().map((row) => derive(row, [...row.values]));
      for (const fill of fillers) fill(rows);
      return rows;
    },
  };
}

function slotFiller(call: WindowCall, execution: Execution): (rows: readonly SqlRow[]) => void {
  const order = sorter(call.orderBy, execution);
  const keyOf = execution.guard((row: SqlRow) =>
    canonicalKey(call.partitionBy.map(({ evaluate }) => evaluate(row.values))),
  );
  const compute = execution.guard(({ partition }: { partition: Partition; origin: SqlRow['origin'] }) =>
    call.function.compute(partition),
  );
  return (rows) => {
    execution.spend(rows.length);
    for (const members of groupByKey(rows, (row) => keyOf(row) ?? null)) {
      const sorted = order.sort(members);
      const peerStarts: number[] = [];
      for (const [index, { key }] of sorted.entries()) {
        const isPeer = index > 0 && order.compare(at(sorted, index - 1).key, key) === 0;
        peerStarts.push(isPeer ? at(peerStarts, index - 1) : index);
      }
      const partition = partitionOf(
        sorted.map(({ row }) => row),
        peerStarts,
        execution,
      );
      const results = compute({ partition, origin: mergeOrigins(members) });
      for (const [index, row] of partition.rows.entries())
        (row.values as Value[])[call.slot] = results?.[index] ?? null;
    }
  };
}

function partitionOf(
  rows: readonly SqlRow[],
  peerStarts: readonly number[],
  execution: Execution,
): Partition {
  const peerEnds: number[] = [];
  for (let index = rows.length - 1; index >= 0; index--) {
    peerEnds[index] = peerStarts[index + 1] === peerStarts[index] ? at(peerEnds, index + 1) : index;
  }
  const evaluate = (expression: Expression): Value[] => {
    const valueOfRow = execution.guard((row: SqlRow) => expression.evaluate(row.values));
    return rows.map((row) => valueOfRow(row) ?? null);
  };
  return { rows, peerStarts, peerEnds, evaluate };
}

/** An aggregate over each row's frame. A frame that only grows is added to, not computed again. */
export function overFrame(call: AggregateUse, frame: FrameEdges, execution: Execution): WindowFunction {
  return {
    type: call.aggregate.type,
    compute(partition) {
      const { rows } = partition;
      const [firsts, lasts] = [frame.start(partition), frame.end(partition)];
      const args = argumentRows(call, rows, execution);
      let [accumulator, start, next] = [call.aggregate.start(), 0, 0];
      let result: Value | undefined;
      return rows.map((_, index) => {
        const first = Math.max(at(firsts, index), 0);
        const last = Math.min(at(lasts, index), rows.length - 1);
        if (first !== start)
          [accumulator, start, next, result] = [call.aggregate.start(), first, first, undefined];
        if (result !== undefined && next > last) return result;
        execution.spend(Math.max(last - next, 0));
        for (; next <= last; next++) if (args[next]) accumulator.add(at(args, next) as Value[]);
        result = execution.made(accumulator.result());
        execution.spend(accumulator.resultCost?.() ?? 0);
        return result;
      });
    },
  };
}
