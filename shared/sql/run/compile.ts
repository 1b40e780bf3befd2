import { getOrCreate } from '../../core/collections.ts';
import { reshaped } from '../plan/build.ts';
import type { Aggregation, Plan, Scan, Sequence, Shared, Windowing } from '../plan/plan.ts';
import { aggregate } from './aggregate.ts';
import type { Execution } from './execution.ts';
import { generate } from './generate.ts';
import { join } from './join.ts';
import { filter, project, SINGLE_ROW, scan } from './project.ts';
import type { Narrowed, Relation, SqlRow } from './relation.ts';
import { sequence } from './sequence.ts';
import { distinct, matchRows, unionAll, type VersionOf } from './sets.ts';
import { slice, sort } from './sort.ts';
import { windowed } from './window.ts';

export interface BatchSource {
  /** By default, every table is the execution's input. */
  rowsOf?(scan: Scan): readonly SqlRow[];
  readonly versionOf?: VersionOf;
}

/** Compiles the plans of one query, and of its subqueries, for a batch. */
export class BatchCompiler {
  readonly #execution: Execution;
  readonly #source: BatchSource;
  readonly #shared = new Map<Plan, Relation>();

  constructor(execution: Execution, source: BatchSource = {}) {
    this.#execution = execution;
    this.#source = source;
  }

  compile(plan: Plan): Relation {
    const [execution, { rowsOf = () => execution.input, versionOf = () => undefined }] = [
      this.#execution,
      this.#source,
    ];
    switch (plan.kind) {
      case 'scan':
        return scan(() => rowsOf(plan));
      case 'single':
        return SINGLE_ROW;
      case 'shared':
        return getOrCreate(this.#shared, plan.input, () => this.#once(plan));
      case 'filter':
        return filter(this.compile(plan.input), plan.condition, execution);
      case 'project':
        return project(plan, this.compile(plan.input), execution);
      case 'generate':
        return generate(plan, this.compile(plan.input), execution);
      case 'join':
        return join(plan, this.compile(plan.left), this.compile(plan.right), execution);
      case 'aggregate':
        return aggregate(plan, inOrderOfTies(plan, this.compile(plan.input), execution), execution);
      case 'window':
        return windowed(inOrderOfTies(plan, this.compile(plan.input), execution), plan.calls, execution);
      case 'sequence':
        return sequence(plan, inOrderOfTies(plan, this.compile(plan.input), execution), execution);
      case 'deadline':
        return this.compile(
          reshaped(plan.input, plan.columns, (position) =>
            position === plan.slot ? plan.condition : undefined,
          ),
        );
      case 'sort':
        return sort(this.compile(plan.input), plan.keys, execution);
      case 'slice':
        return slice(this.compile(plan.input), plan.offset, plan.limit);
      case 'distinct':
        return distinct(this.compile(plan.input), versionOf);
      case 'union':
        return unionAll(this.compile(plan.left), this.compile(plan.right), execution);
      case 'match':
        return matchRows(plan, this.compile(plan.left), this.compile(plan.right));
    }
  }

  #once({ input, isCorrelated }: Shared): Relation {
    const relation = this.compile(input);
    const narrowings = new Map<string, Narrowed | undefined>();
    return {
      ...relation,
      run: () => (isCorrelated ? relation.run() : this.#execution.remember(relation, relation.run)),
      narrow(wanted) {
        const key = [...wanted].sort().join();
        if (!narrowings.has(key)) narrowings.set(key, relation.narrow?.(wanted));
        return narrowings.get(key);
      },
    };
  }
}

export function inOrderOfTies(
  { ties }: Aggregation | Windowing | Sequence,
  input: Relation,
  execution: Execution,
): Relation {
  return ties ? sort(input, [{ expression: ties, descending: false, nullsFirst: true }], execution) : input;
}
