import { filter, reshaped } from '../plan/build.ts';
import { splitCondition } from '../plan/join-keys.ts';
import type { Plan } from '../plan/plan.ts';
import { conjuncts, type Term } from '../plan/term.ts';
import type { Node } from '../syntax/ast.ts';
import { Attachments } from './attachments.ts';
import type { BindContext } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { Slots } from './slots.ts';

export function bindWhere(where: Node | undefined, from: Plan, context: BindContext): Plan {
  if (!where) return from;
  const attachments = new Attachments(new Slots(from.columns), context, where);
  const condition = new ExpressionBinder(from.columns, attachments.context).condition(where);
  if (attachments.isEmpty) return filter(withKeysFrom(condition, from), [condition]);
  const isOwn = ({ reads }: Term): boolean => [...reads].every((position) => position < from.columns.length);
  const parts = conjuncts(condition);
  const joined = attachments.attachTo(filter(from, parts.filter(isOwn)));
  return reshaped(
    filter(
      joined,
      parts.filter((part) => !isOwn(part)),
    ),
    from.columns,
  );
}

/** A join that is written with a comma finds its keys in `where`. */
function withKeysFrom(where: Term, from: Plan): Plan {
  if (from.kind !== 'join' || from.type !== 'inner' || from.conditions.length > 0) return from;
  const conditions = conjuncts(where).filter(({ reads }) =>
    [...reads].every((position) => position < from.columns.length),
  );
  const { keys } = splitCondition({ ...from, conditions });
  return {
    ...from,
    left: withKeysFrom(where, from.left),
    conditions: keys.map(({ condition }) => condition),
  };
}
