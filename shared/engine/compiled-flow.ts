import { ConfigurationError, Outage } from '../core/errors.ts';
import { TIME_FIELD } from '../core/row.ts';
import type { Column } from '../core/values/types.ts';
import type { FlowDefinition } from '../spec/flow.ts';
import { type FlowPlan, planFlow } from './flow-plan.ts';
import { Reader } from './route/reader.ts';
import { createStep } from './steps/create-step.ts';
import type { Step, StepPorts } from './steps/step.ts';

/** One revision of a Flow. Its steps are compiled when its first rows come, and once per schema. */
export class CompiledFlow extends Reader<FlowDefinition> {
  /** Why it parks all its rows without trying them, if it does. */
  readonly parksAll: Outage | undefined;
  /** False if the sink's `ums_ts_` stays that of a row's insert, and so says nothing of its last change. */
  readonly updatesEventTime: boolean;
  #steps: Step[] | undefined;
  // The decoder's cache of schemas is bounded, and that bounds this one.
  readonly #plans = new WeakMap<readonly Column[], FlowPlan>();

  constructor(definition: FlowDefinition, revision: string, refusal?: string) {
    super(definition, revision);
    const paused = definition.flow.paused
      ? new Outage('PAUSED', 'The Flow is paused. Its rows land when it is resumed.')
      : undefined;
    this.updatesEventTime = !String(definition.flow.sink.neverUpdate).toLowerCase().includes(TIME_FIELD);
    this.parksAll = refusal ? new Outage('INVALID_FLOW', refusal) : paused;
  }

  async steps(ports: StepPorts): Promise<readonly Step[]> {
    this.#steps ??= await Promise.all(
      this.definition.flow.steps.map((step) => createStep(step, this.definition, ports)),
    );
    return this.#steps;
  }

  async plan(schema: readonly Column[], ports: StepPorts): Promise<FlowPlan> {
    const { flow } = this.definition;
    const plan = this.#plans.get(schema) ?? (await planFlow(flow, await this.steps(ports), schema));
    // A misfit with a lookup's columns may be mended in the store, without a new revision of the Flow.
    const mayHeal = plan.wholeRows instanceof ConfigurationError && flow.steps.some(({ lookup }) => lookup);
    if (!mayHeal) this.#plans.set(schema, plan);
    return plan;
  }

  forget(schema: readonly Column[]): void {
    this.#plans.delete(schema);
  }
}
