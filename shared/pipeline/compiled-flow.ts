import type { FlowDefinition } from '../config/flow.ts';
import { timeSettingsOf, topicOf } from '../config/source.ts';
import { ConfigurationError } from '../errors.ts';
import type { TimeSettings } from '../formats/ums/datetime.ts';
import { type Namespace, namespaceOf } from '../model/namespace.ts';
import { createStep } from '../steps/create-step.ts';
import type { Step, StepPorts } from '../steps/step.ts';
import type { Column } from '../values/types.ts';
import { type FlowPlan, planFlow } from './flow-plan.ts';

/** One revision of a Flow. Its steps are compiled when its first rows come, and once per schema. */
export class CompiledFlow {
  readonly definition: FlowDefinition;
  readonly revision: string;
  readonly source: Namespace;
  readonly topic: string | undefined;
  readonly time: TimeSettings;
  /** Equal for Flows that read a message in the same way, and so can share one decoding. */
  readonly decodingKey: string;
  #steps: Step[] | undefined;
  // The decoder's cache of schemas is bounded, and that bounds this one.
  readonly #plans = new WeakMap<readonly Column[], FlowPlan>();

  constructor(definition: FlowDefinition, revision: string) {
    const { namespace: _namespace, topic: _topic, ...decoding } = definition.source;
    this.definition = definition;
    this.revision = revision;
    this.source = namespaceOf(definition.flow.source);
    this.topic = topicOf(definition.source);
    this.time = timeSettingsOf(definition.source);
    this.decodingKey = JSON.stringify(decoding);
  }

  async plan(schema: readonly Column[], ports: StepPorts): Promise<FlowPlan> {
    const { flow } = this.definition;
    this.#steps ??= await Promise.all(flow.steps.map((step) => createStep(step, this.definition, ports)));
    const plan = this.#plans.get(schema) ?? (await planFlow(flow, this.#steps, schema));
    // A misfit with a lookup's columns may be mended in the store, without a new revision of the Flow.
    const mayHeal = plan.wholeRows instanceof ConfigurationError && flow.steps.some(({ lookup }) => lookup);
    if (!mayHeal) this.#plans.set(schema, plan);
    return plan;
  }

  forget(schema: readonly Column[]): void {
    this.#plans.delete(schema);
  }
}
