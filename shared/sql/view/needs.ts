import { getOrCreate } from '../../core/collections.ts';
import { inputsOf, nodesOf, type Plan, withInputs } from '../plan/plan.ts';
import { constantTerm, readsOf } from '../plan/term.ts';

/** Which columns of each node are used above it. A view computes and stores no others. */
export type Needs = (plan: Plan) => readonly number[];

export function needsIn(root: Plan): Needs {
  const needed = new Map([[root, new Set(root.columns.keys())]]);
  const setOf = (plan: Plan): Set<number> => getOrCreate(needed, plan, () => new Set<number>());
  for (const plan of [...nodesOf(root)].reverse()) {
    const wanted = readBy(plan, setOf(plan));
    let first = 0;
    for (const input of inputsOf(plan)) {
      for (const index of input.columns.keys()) if (wanted.has(first + index)) setOf(input).add(index);
      if (plan.kind === 'join') first = input.columns.length;
    }
  }
  return (plan) => [...setOf(plan)].sort((left, right) => left - right);
}

/** The positions in its input's row. Those of a join's two inputs follow each other. */
function readBy(plan: Plan, reads: ReadonlySet<number>): ReadonlySet<number> {
  switch (plan.kind) {
    case 'project':
      return readsOf(plan.terms.filter((_, index) => reads.has(index)));
    case 'filter':
    case 'deadline':
      return readsOf([{ reads }, plan.condition]);
    case 'generate':
      return readsOf([{ reads }, plan]);
    case 'sequence':
      return readsOf([{ reads }, plan, plan.ties]);
    case 'join':
      return readsOf([{ reads }, ...plan.conditions]);
    case 'aggregate':
      return readsOf([{ reads }, ...plan.keys, ...plan.calls, plan.ties]);
    case 'window':
      return readsOf([{ reads }, ...plan.calls, plan.ties]);
    default:
      return reads;
  }
}

/** The same plan, in which what nothing uses is null. It can then neither cost time nor fail. */
export function withoutUnused(root: Plan): Plan {
  const [needs, rebuilt] = [needsIn(root), new Map<Plan, Plan>()];
  for (const plan of nodesOf(root)) {
    const [own, needed] = [withInputs(plan, (input) => rebuilt.get(input) as Plan), needs(plan)];
    rebuilt.set(
      plan,
      own.kind === 'project'
        ? {
            ...own,
            terms: own.terms.map((term, index) =>
              needed.includes(index) ? term : constantTerm(term.type, null),
            ),
          }
        : own,
    );
  }
  return rebuilt.get(root) as Plan;
}
