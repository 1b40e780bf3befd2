import type { Expression } from '../expression.ts';
import { reshaped } from '../plan/build.ts';
import type { Plan } from '../plan/plan.ts';
import { columnTerm, type Term } from '../plan/term.ts';
import type { Node } from '../syntax/ast.ts';
import { BOOLEAN } from '../types/coercion.ts';
import type { BindContext } from './context.ts';
import { type Attachment, JoinedSubqueries } from './joined-subqueries.ts';
import type { Slots } from './slots.ts';

/** A clause's subqueries and comparisons with the clock change while its row does not, so a view gives each a node. A batch has none. */
export class Attachments {
  /** To bind the clause with. */
  readonly context: BindContext;
  readonly #all: Attachment[] = [];

  constructor(slots: Slots, context: BindContext, where?: Node) {
    const subqueries = new JoinedSubqueries(slots, context, where);
    const add = (attachment: Attachment): Expression => {
      this.#all.push(attachment);
      return attachment.answer;
    };
    this.context = context.joinSubquery
      ? {
          ...context,
          joinSubquery: (node, binder) => add(subqueries.add(node, binder)),
          watchClock: (condition) => add(deadline(condition, slots)),
        }
      : context;
  }

  get isEmpty(): boolean {
    return this.#all.length === 0;
  }

  attachTo(input: Plan): Plan {
    return this.#all.reduce((plan, { attachTo }) => attachTo(plan), input);
  }
}

function deadline(condition: Term, slots: Slots): Attachment {
  const slot = slots.take('deadline', BOOLEAN);
  return {
    answer: columnTerm(slot, BOOLEAN),
    attachTo(input) {
      const columns = [...slots.columns];
      return { kind: 'deadline', input: reshaped(input, columns), condition, slot, columns };
    },
  };
}
