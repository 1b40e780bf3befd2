import { at } from '../../core/collections.ts';
import { CostlyFailure, Overload } from '../../core/errors.ts';
import { canonicalKey, valueText } from '../../core/values/text.ts';
import type { Values } from '../expression.ts';
import type { Sequence } from '../plan/plan.ts';
import type { Step } from '../plan/walker.ts';
import { TOO_MANY_STEPS } from '../sequences/matcher.ts';
import { defaultName } from '../syntax/print.ts';
import { groupByKey } from './alasql.ts';
import { type Execution, RunAbandoned } from './execution.ts';
import { mergeOrigins, NOTHING_CARRIED, type Relation, type SqlRow } from './relation.ts';
import { sorter } from './sort.ts';

export function sequence(plan: Sequence, input: Relation, execution: Execution): Relation {
  const order = sorter(plan.orderBy, execution);
  const keyOf = execution.guard(({ values }: SqlRow) => partitionOf(plan, values));
  return {
    carries: false,
    run: () =>
      groupByKey(input.run(), (row) => keyOf(row) ?? null).flatMap((members) =>
        walk(
          plan,
          order.sort(members).map(({ row }) => row),
          execution,
        ),
      ),
  };
}

/** Null for a row that has no place in the order. */
export function partitionOf({ partitionBy, orderBy }: Sequence, row: Values): string | null {
  return at(orderBy, 0).expression.evaluate(row) === null
    ? null
    : canonicalKey(partitionBy.map(({ evaluate }) => evaluate(row)));
}

function walk(plan: Sequence, members: readonly SqlRow[], execution: Execution): SqlRow[] {
  const [rows, made] = [members.map(({ values }) => values), [] as SqlRow[]];
  for (let [start, since]: [number, string | null] = [0, null]; start < rows.length; ) {
    const step = stepOf(plan, rows, start, since);
    const [culprit = 0, error] = step.failure ?? [];
    if (error === TOO_MANY_STEPS) throw naming(plan, at(rows, start), error);
    if (error) execution.failures.push([at(members, culprit).origin, error]);
    if (error instanceof CostlyFailure) throw new RunAbandoned();
    for (const [place, added] of step.made) {
      const origin = plan.hasAllRows
        ? at(members, place).origin
        : mergeOrigins(members.slice(start, step.end));
      made.push({ values: execution.made(at(rows, place).concat(added)), origin, carried: NOTHING_CARRIED });
    }
    execution.requireRoom(made.length);
    [start, since] = [step.next, step.since ?? null];
  }
  return made;
}

/** @throws Overload that names the partition. */
export function stepOf(plan: Sequence, rows: readonly Values[], start: number, since: string | null): Step {
  try {
    return plan.walker.step(rows, start, since);
  } catch (error) {
    throw error instanceof Overload ? naming(plan, at(rows, start), error) : error;
  }
}

/** The key is a row's value, so it is in the detail, which no log gets. */
function naming({ partitionBy, at: { line, column } }: Sequence, row: Values, { message }: Error): Overload {
  const key = partitionBy.map(({ node, type, evaluate }) => {
    const value = evaluate(row);
    return `${node ? defaultName(node) : 'key'} = ${value === null ? 'null' : valueText(value, type)}`;
  });
  return new Overload(
    TOO_MANY_STEPS.code,
    `The pattern at line ${line}, column ${column} costs too much. ${message}`,
    key.length > 0 ? `It was searching the rows with ${key.join(', ')}.` : undefined,
  );
}
