import { asOutage } from '../../core/errors.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { View } from '../../engine/views/view.ts';
import { FlowCatalog } from '../../storage/flow-catalog.ts';
import { StreamFlows } from '../stream/stream-flows.ts';
import type { Run, Totals } from './run.ts';

/** What a Job that writes a view's inputs does before and after that. */
export class ViewBackfill {
  readonly #run: Run;
  readonly #ports: PipelinePorts;
  readonly #own: View;

  private constructor(run: Run, ports: PipelinePorts) {
    this.#run = run;
    this.#ports = ports;
    this.#own = new View(run.definition.flow, run.runId);
  }

  static of(run: Run, ports: PipelinePorts): ViewBackfill | undefined {
    return run.definition.flow.flow.view && !run.definition.job.verify
      ? new ViewBackfill(run, ports)
      : undefined;
  }

  /** The run may be the first to come after an edit. */
  async begin(): Promise<void> {
    await (await (await this.#published())?.upkeep(this.#ports))?.adopt();
    await this.renew();
  }

  async renew(): Promise<void> {
    await (await this.#own.upkeep(this.#ports)).hold(this.#run.runId);
  }

  /** Gives the reason if the view could not be rebuilt. A backup without rows of an input is no history of it. */
  async end({ tables = [] }: Totals, isWhole: boolean, deadlineMs: number): Promise<string | undefined> {
    const { job, flow, isHistory } = this.#run.definition;
    const hasRange =
      job.to || job.schedule?.window || job.versions || (job.from && job.from !== flow.flow.startFrom);
    const filled = isWhole && !hasRange ? tables.map(({ table }) => table) : [];
    try {
      await (await this.#own.upkeep(this.#ports)).release(this.#run.runId, filled, !isHistory);
      await (await ((await this.#published()) ?? this.#own).upkeep({ ...this.#ports, deadlineMs })).catchUp();
      return undefined;
    } catch (error) {
      return asOutage(error).message;
    }
  }

  async #published(): Promise<View | undefined> {
    const { project, flow } = this.#run.definition.flow;
    const index = await new StreamFlows(new FlowCatalog(this.#ports.table), flow.stream).current();
    const found = index?.flows.find(
      ({ definition }) => definition.project === project && definition.flow.name === flow.name,
    );
    return found instanceof View ? found : undefined;
  }
}
