import { at } from '../../core/collections.ts';
import { splitCondition } from '../plan/join-keys.ts';
import { type AggregateCall, inputsOf, type Plan, type PlanColumn } from '../plan/plan.ts';
import type { Term } from '../plan/term.ts';
import { defaultName } from '../syntax/print.ts';
import type { BoundView } from './bind-view.ts';

/** One node of a view's plan, in words. */
export interface Described {
  readonly operation: string;
  /** Absent if it stores nothing. */
  readonly stores?: string;
  /** What one changed row of its input can cost. */
  readonly cost?: string;
  readonly inputs: readonly Described[];
}

/** How a view keeps an aggregate up to date. */
export type Method = 'running' | 'index' | 'recompute';

export function methodOf({ aggregate: { running, choice }, distinct }: AggregateCall): Method {
  if (running) return 'running';
  return choice && !(distinct && choice.ofEquals) ? 'index' : 'recompute';
}

export function describe({ plan: root, needs }: BoundView): Described {
  const seen = new Set<Plan>();
  const visit = (plan: Plan): Described => {
    if (seen.has(plan) && plan.kind === 'shared') return { operation: 'the shared table above', inputs: [] };
    seen.add(plan);
    const isPlain =
      plan.kind === 'project' && plan.terms.every((term) => term.position !== undefined || !term.node);
    if (isPlain && plan !== root) return visit(plan.input);
    const used = (own: Plan): string =>
      needs(own)
        .map((position) => at(own.columns, position).name)
        .join(', ') || 'no column';
    return { ...wordsFor(plan, used), inputs: inputsOf(plan).map(visit) };
  };
  return visit(root);
}

function wordsFor(plan: Plan, used: (plan: Plan) => string): Omit<Described, 'inputs'> {
  const columns = inputsOf(plan).flatMap((input) => input.columns);
  const list = (terms: readonly Term[], separator = ', '): string =>
    terms.map((term) => textOf(term, columns)).join(separator);
  switch (plan.kind) {
    case 'scan':
      return { operation: `read ${plan.table}: ${used(plan)}` };
    case 'filter':
      return { operation: `filter ${list([plan.condition])}` };
    case 'project':
      return { operation: `select ${used(plan)}` };
    case 'generate':
      return plan.generator.period
        ? { operation: `window(${list(plan.args)})`, cost: `${plan.generator.period.overlap} of its windows` }
        : { operation: plan.name, stores: 'how many rows each row made', cost: 'the rows that it makes' };
    case 'deadline':
      return {
        operation: `wait for ${list([plan.condition])} to turn`,
        stores: `each row for which it has yet to (${used(plan.input)})`,
        cost: 'the row itself, and again when its time comes',
      };
    case 'sequence':
      return {
        operation: `${plan.name} by ${list(plan.orderBy.map(({ expression }) => expression))}${plan.partitionBy.length > 0 ? ` for each ${list(plan.partitionBy)}` : ''}`,
        stores: `each row (${used(plan.input)})`,
        cost:
          plan.name === 'session_window'
            ? 'its neighbours, and the rows whose session it gives another start'
            : `the searches that reach it${plan.walker.spanMs ? ', which "within" bounds' : ''}`,
      };
    case 'join': {
      const { keys, residual, range } = splitCondition(plan);
      const limits = [keys.length > 0 && 'with its key', range && 'in its range']
        .filter(Boolean)
        .join(' and ');
      const partners = limits ? `the other side's rows ${limits}` : 'all the rows of the other side';
      return {
        operation: `${plan.type} join${plan.conditions.length > 0 ? ` on ${list(plan.conditions, ' and ')}` : ''}`,
        stores: `each left row (${used(plan.left)}) and each right row (${used(plan.right)})`,
        cost:
          residual.length > 0 && plan.type !== 'inner' ? `${partners}, and those of its own side` : partners,
      };
    }
    case 'aggregate': {
      const named = (method: Method): string =>
        plan.calls.flatMap((call) => (methodOf(call) === method ? call.name : [])).join(', ');
      const costs = [
        plan.sets ? `${plan.sets.lists.length} groups` : 'one group',
        named('index') && `an index search for ${named('index')}`,
        named('recompute') && `all the group's rows for ${named('recompute')}`,
      ];
      const calls = plan.calls.map(({ name, distinct }) => (distinct ? `${name} distinct` : name)).join(', ');
      return {
        operation: [plan.keys.length > 0 ? `group by ${list(plan.keys)}` : 'total', calls]
          .filter(Boolean)
          .join(': '),
        stores: "each row's arguments, and one row for each group",
        cost: costs.filter(Boolean).join(', and '),
      };
    }
    case 'window': {
      const { partitionBy } = at(plan.calls, 0);
      return {
        operation: `${plan.calls.map(({ name }) => name).join(', ')} ${partitionBy.length > 0 ? `for each ${list(partitionBy)}` : 'over all rows'}`,
        stores: `each row (${used(plan.input)})`,
        cost:
          plan.limit === undefined
            ? 'all the rows of its partition'
            : `the first ${plan.limit} of its partition, from an index`,
      };
    }
    default:
      return {
        operation: { union: 'union all', single: 'one row' }[plan.kind as string] ?? 'a shared table',
      };
  }
}

function textOf(
  { node, position, operator = '', operands = [], isConstant, evaluate }: Term,
  columns: readonly PlanColumn[],
): string {
  if (node?.kind === 'name') return node.parts.filter((part) => !part.startsWith('\0')).join('.');
  if (position !== undefined) return node ? defaultName(node) : (columns[position]?.name ?? '');
  if (node?.kind === 'literal' && typeof node.value === 'string') return `'${node.value}'`;
  if (isConstant) return node ? defaultName(node) : String(evaluate([]));
  const texts = operands.map((operand) => textOf(operand, columns));
  if (operator === 'widen') return at(texts, 0);
  if (operator === 'or') return `(${texts.join(' or ')})`;
  return texts.length > 1 && /^(\W+|and)$/.test(operator)
    ? texts.join(` ${operator} `)
    : `${operator}(${texts.join(', ')})`;
}
