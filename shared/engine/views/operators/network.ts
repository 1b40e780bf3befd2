import { inputsOf, nodesOf, type Plan, type Scan } from '../../../sql/plan/plan.ts';
import type { Side } from '../../../sql/plan/term.ts';
import { Grouping } from './aggregate.ts';
import { Waiting } from './deadline.ts';
import { Joining } from './join.ts';
import type { Operator, Workspace } from './operator.ts';
import { type Publish, Result } from './result.ts';
import { Concatenating, Exploding, Mapping, OneRow, Passing, Placing } from './row-by-row.ts';
import { Walking } from './sequence.ts';
import { Numbering } from './window.ts';

export interface Network {
  /** Each after its inputs. */
  readonly operators: readonly Operator[];
  readonly scans: readonly (readonly [Scan, Operator])[];
  readonly result: Result;
  operatorOf(plan: Plan): Operator | undefined;
}

/** Compiles a view's plan for one transaction. An operator's name, and so its tables, follow from its place in the plan. */
export function connect(workspace: Workspace, publish: Publish | undefined): Network {
  const operators = new Map<Plan, Operator>();
  const feed = (from: Plan, to: Operator, side: Side): void =>
    void operators.get(from)?.consumers.push((delta) => to.push(delta, side));
  for (const plan of nodesOf(workspace.view.plan)) {
    const operator = operatorFor(plan, workspace, `${plan.kind}${operators.size}`);
    for (const [index, input] of inputsOf(plan).entries())
      feed(input, operator, index === 0 ? 'left' : 'right');
    operators.set(plan, operator);
  }
  const result = new Result(workspace, publish);
  feed(workspace.view.plan, result, 'left');
  const scans = [...operators].flatMap(([plan, operator]) =>
    plan.kind === 'scan' ? [[plan, operator] as const] : [],
  );
  return { operators: [...operators.values()], scans, result, operatorOf: (plan) => operators.get(plan) };
}

function operatorFor(plan: Plan, workspace: Workspace, name: string): Operator {
  switch (plan.kind) {
    case 'shared':
      return new Passing(workspace, name);
    case 'single':
      return new OneRow(workspace, name);
    case 'scan':
    case 'filter':
    case 'project':
      return new Mapping(workspace, name, plan);
    case 'generate':
      return new (plan.generator.period ? Placing : Exploding)(workspace, name, plan);
    case 'deadline':
      return new Waiting(workspace, name, plan);
    case 'sequence':
      return new Walking(workspace, name, plan);
    case 'union':
      return new Concatenating(workspace, name);
    case 'join':
      return new Joining(workspace, name, plan);
    case 'aggregate':
      return new Grouping(workspace, name, plan);
    case 'window':
      return new Numbering(workspace, name, plan);
    default:
      throw new TypeError(`A view's plan has no ${plan.kind} once it is rewritten.`);
  }
}
