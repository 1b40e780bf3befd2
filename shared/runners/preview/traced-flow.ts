import type { Outage } from '../../core/errors.ts';
import { CompiledFlow } from '../../engine/compiled-flow.ts';
import { createStep } from '../../engine/steps/create-step.ts';
import type { BoundStep, Step, StepPorts } from '../../engine/steps/step.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import type { RowSet } from './tables.ts';

interface StepFault {
  /** From 0. */
  readonly step: number;
  readonly error: unknown;
}

/** A Flow that keeps what each of its steps gave or threw. It runs even if it is paused. */
export class TracedFlow extends CompiledFlow {
  readonly outputs: { readonly step: number; readonly rows: RowSet }[] = [];
  readonly #faults: StepFault[] = [];
  #traced: Promise<Step[]> | undefined;

  constructor(definition: FlowDefinition, refusal?: Outage) {
    super({ ...definition, flow: { ...definition.flow, paused: false } }, 'draft', refusal);
  }

  override steps(ports: StepPorts): Promise<readonly Step[]> {
    this.#traced ??= this.#createSteps(ports);
    return this.#traced;
  }

  /** The step behind an error, which the pipeline may have wrapped in others. */
  faultBehind(error: unknown): StepFault | undefined {
    const fault = this.#faults.find((own) => own.error === error);
    return fault ?? (error instanceof Error && error.cause ? this.faultBehind(error.cause) : undefined);
  }

  async #createSteps(ports: StepPorts): Promise<Step[]> {
    const steps: Step[] = [];
    for (const [index, settings] of this.definition.flow.steps.entries()) {
      const step = await this.#watch(index, () => createStep(settings, this.definition, ports));
      steps.push({
        warnings: step.warnings,
        bind: async (input, options) =>
          this.#trace(index, await this.#watch(index, () => step.bind(input, options))),
      });
    }
    return steps;
  }

  #trace(index: number, step: BoundStep): BoundStep {
    let hasRun = false;
    return {
      columns: step.columns,
      narrow: (wanted) => step.narrow(wanted),
      run: async (input, context) => {
        const rows = await this.#watch(index, () => step.run(input, context));
        // An append runs its steps again without the rows that the sink refused, and the rest would show twice.
        if (!hasRun) this.outputs.push({ step: index, rows: [step.columns, rows] });
        hasRun = true;
        return rows;
      },
    };
  }

  async #watch<Result>(step: number, work: () => Result | Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      this.#faults.push({ step, error });
      throw error;
    }
  }
}
