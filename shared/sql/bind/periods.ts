import { at } from '../../core/collections.ts';
import { SqlError } from '../errors.ts';
import type { Values } from '../expression.ts';
import type { Bind, FunctionDefinition } from '../functions/definition.ts';
import { zoneOf } from '../functions/interval-arithmetic.ts';
import { durationOf, periodType, timeIn, windowsOfRow } from '../functions/periods.ts';
import { BUILT_IN_FUNCTIONS } from '../functions/registry.ts';
import { requireCount } from '../functions/signature.ts';
import { reshaped } from '../plan/build.ts';
import { type Aggregation, type Plan, type PlanColumn, type Sequence, withInputs } from '../plan/plan.ts';
import { columnTerm, readsOf, type Term, termOf, widened } from '../plan/term.ts';
import { sessionWalker } from '../sequences/sessions.ts';
import {
  type Call,
  call,
  childrenOf,
  type Name,
  type Node,
  type Ordering,
  replaced,
  type Select,
} from '../syntax/ast.ts';
import { defaultName, fingerprint } from '../syntax/print.ts';
import type { BindContext } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { resolveColumn, sameName } from './scope.ts';
import type { Slots } from './slots.ts';
import type { Alias } from './star.ts';

/** As in Spark, `window(...)` and `session_window(...)` add a column of that name to the rows, and then stand for it. */

/** A select's parts, once its `*` has been spelled out. */
export interface Clauses {
  readonly input: Plan;
  readonly items: readonly Alias[];
  readonly select: Select;
  readonly orderBy: readonly Ordering[];
}

export function withPeriod(clauses: Clauses, context: BindContext): Clauses {
  const { input, items, select, orderBy } = clauses;
  const keys = select.groupBy === 'all' ? [] : select.groupBy;
  const calls = [...keys, ...items.map(({ node }) => node)].flatMap((node) => periodsIn(node, context));
  const [first] = calls;
  if (!first) return clauses;
  const textOf = (node: Node): string =>
    fingerprint(node, (name) =>
      JSON.stringify(resolveColumn(input.columns, name) ?? name.parts).toLowerCase(),
    );
  const other = calls.find((own) => textOf(own) !== textOf(first));
  if (other)
    throw new SqlError('A select has one window over time. Put this one in a select of its own.', other.at);

  const isIt = (node?: Node): boolean =>
    node?.kind === 'call' && node.name === first.name && textOf(node) === textOf(first);
  const named = (node: Node): Node =>
    replaced(node, (own): Name | undefined => {
      const field =
        own.kind === 'call' && own.isField && isIt(own.args[0]) ? [defaultName(at(own.args, 1))] : [];
      return isIt(own) || field.length > 0
        ? { kind: 'name', parts: [first.name, ...field], at: own.at }
        : undefined;
    });
  return {
    input: (first.name === 'window' ? inWindows : inSessions)(input, first, context),
    items: items.map(({ name, node }) => ({
      name: name === defaultName(node) ? defaultName(named(node)) : name,
      node: named(node),
    })),
    select: {
      ...select,
      groupBy: select.groupBy === 'all' ? 'all' : keys.map(named),
      having: select.having && named(select.having),
    },
    orderBy: orderBy.map((ordering) => ({ ...ordering, node: named(ordering.node) })),
  };
}

function periodsIn(node: Node, context: BindContext): Call[] {
  const isPeriod = node.kind === 'call' && context.functions.get(node.name)?.kind === 'period';
  return isPeriod ? [node] : childrenOf(node).flatMap((child) => periodsIn(child, context));
}

function bindCall<Result>(
  input: Plan,
  node: Call,
  context: BindContext,
  bind: Bind<Result>,
): { result: Result; args: Term[] } {
  if (node.over || node.distinct || node.filter)
    throw new SqlError(
      `"${node.name}" is not an aggregate, so "over", "distinct" and "filter" do not apply.`,
      node.at,
    );
  const binder = new ExpressionBinder(input.columns, context);
  const { result, operands } = binder.withParts(() => binder.apply(node, { bind }));
  return { result, args: operands };
}

/** A column of the input that has the same name can then be reached only with its qualifier. */
function withColumn({ columns }: Plan, added: PlanColumn): PlanColumn[] {
  return [
    ...columns.map((column) => (sameName(column.name, added.name) ? { ...column, isHidden: true } : column)),
    added,
  ];
}

function inWindows(input: Plan, node: Call, context: BindContext): Plan {
  const { result: generator, args } = bindCall(input, node, context, windowsOfRow);
  const columns = withColumn(input, at(generator.columns, 0));
  return {
    kind: 'generate',
    name: node.name,
    input,
    generator,
    args,
    reads: readsOf(args),
    outer: false,
    columns,
  };
}

/** Its partitions are the other keys of `group by`, which `groupSessions` fills in. */
function inSessions(input: Plan, node: Call, context: BindContext): Sequence {
  const { result, args } = bindCall(input, node, context, (own, callContext) => {
    requireCount(own, callContext, 2);
    const time = timeIn(at(own, 0), callContext);
    return {
      time,
      walker: sessionWalker(time, durationOf(at(own, 1), "A session's gap"), zoneOf(time.type, callContext)),
    };
  });
  const time = widened(at(args, 0), result.time);
  return {
    ...{ kind: 'sequence', name: 'session_window', input, walker: result.walker, at: node.at },
    ...{ partitionBy: [], copies: [], isDisjoint: true, reads: time.reads },
    orderBy: [{ expression: time, descending: false, nullsFirst: true }],
    columns: withColumn(input, { name: node.name, type: periodType(time.type) }),
  };
}

export function isOfSessions(plan: Plan): plan is Sequence {
  return plan.kind === 'sequence' && plan.name === 'session_window';
}

/** Groups by a session's start alone, and takes its end from its last row. A row that lengthens it then moves no other. */
export function groupSessions(
  sessions: Sequence,
  grouped: Aggregation | undefined,
  slots: Slots,
  context: BindContext,
): Plan {
  const position = sessions.input.columns.length;
  const partitionBy = grouped?.keys.filter((key) => key.position !== position) ?? [];
  const isPlain = partitionBy.every(({ reads }) => [...reads].every((own) => own < position));
  if (!grouped || grouped.sets || !isPlain || partitionBy.length === grouped.keys.length)
    throw new SqlError(
      '"session_window" has to be a key of "group by" by itself, beside plain keys of the same rows.',
      sessions.at,
    );

  const [session, { expression: time }] = [
    columnTerm(position, at(sessions.columns, position).type),
    at(sessions.orderBy, 0),
  ];
  const latest = new ExpressionBinder([], context).apply(call('max_by', [], sessions.at), {
    bind: (_, callContext) =>
      (BUILT_IN_FUNCTIONS.get('max_by') as FunctionDefinition & { kind: 'aggregate' }).bind(
        [session, time],
        callContext,
      ),
  });
  const slot = slots.take('session', session.type);
  const start = termOf({ type: time.type, evaluate: (row) => at(row[position] as Values, 0) }, 'session', [
    session,
  ]);
  const partitioned = { ...sessions, partitionBy, reads: readsOf([sessions, ...partitionBy]) };
  const swap = (plan: Plan): Plan => (plan === sessions ? partitioned : withInputs(plan, swap));
  const end = {
    name: 'session_window',
    aggregate: latest,
    slot,
    distinct: false,
    filter: undefined,
    reads: readsOf([session, time]),
  };
  const keys = grouped.keys.map((key) => (key.position === position ? start : key));
  const whole = columnTerm(slot, session.type);
  return reshaped(
    { ...grouped, input: swap(grouped.input), keys, calls: [...grouped.calls, end] },
    grouped.columns,
    (own) => (own === position ? termOf(whole, 'session', [session, whole]) : undefined),
  );
}
