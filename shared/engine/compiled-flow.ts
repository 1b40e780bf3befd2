import { ConfigurationError, Outage } from '../core/errors.ts';
import { TIME_FIELD } from '../core/row.ts';
import type { Column } from '../core/values/types.ts';
import type { FlowDefinition } from '../spec/flow.ts';
import type { MirrorPart } from '../spec/mirror.ts';
import { type FlowPlan, planFlow } from './flow-plan.ts';
import type { FlowPorts, StateSink } from './flow-ports.ts';
import { Reader } from './route/reader.ts';
import type { AddressedDelivery } from './route/routing.ts';
import type { SchemaPorts } from './schemas/schema-finder.ts';
import { createStep } from './steps/create-step.ts';
import type { Step, StepPorts } from './steps/step.ts';

export type FlowShare = readonly [flow: CompiledFlow, deliveries: readonly AddressedDelivery[]];

/** One revision of a Flow. Its steps are compiled when its first rows come, and once per schema. */
export class CompiledFlow extends Reader<FlowDefinition> {
  /** The Flow of the manifest: itself, or the mirror or the view that it is a part of. */
  readonly whole: CompiledFlow;
  /** Why it parks all its rows without trying them, if it does. */
  readonly parksAll: Outage | undefined;
  /** False if the sink's `ums_ts_` stays that of a row's insert, and so says nothing of its last change. */
  readonly updatesEventTime: boolean;
  /** Only an input of a view has one. */
  readonly stateSink?: StateSink;
  #steps: Step[] | undefined;
  // The decoder's cache of schemas is bounded, and that bounds this one.
  readonly #plans = new WeakMap<readonly Column[], FlowPlan>();

  constructor(definition: FlowDefinition, revision: string, refusal?: string | Outage, whole?: CompiledFlow) {
    super(definition, revision);
    this.whole = whole ?? this;
    const paused = definition.flow.paused
      ? new Outage('PAUSED', 'The Flow is paused. Its rows land when it is resumed.')
      : undefined;
    this.updatesEventTime = !String(definition.flow.sink.neverUpdate).toLowerCase().includes(TIME_FIELD);
    this.parksAll = (typeof refusal === 'string' ? new Outage('INVALID_FLOW', refusal) : refusal) ?? paused;
  }

  /** The Flows that are to run what this one was given: itself, unless it has parts. It does not throw. */
  async shareOut(
    deliveries: readonly AddressedDelivery[],
    _ports: SchemaPorts & FlowPorts,
  ): Promise<FlowShare[]> {
    return [[this, deliveries]];
  }

  /** The Flow for one of its tables or inputs, if it has any. */
  part(_part: MirrorPart | undefined): CompiledFlow {
    return this;
  }

  /** The stored name under which a topic's records wait if they cannot be read yet. */
  holderOn(_topic: string): string {
    return this.definition.flow.name;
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
