import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import type { FlowBatch } from '../../engine/flow-batch.ts';
import type { FlowPorts } from '../../engine/flow-ports.ts';
import type { AddressedDelivery } from '../../engine/route/routing.ts';
import { type RunOptions, runFlow } from '../../engine/run-flow.ts';
import type { Session } from '../../engine/views/session.ts';
import { View } from '../../engine/views/view.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import { ACCEPT_ALL, ReadOnlyConnections } from './read-only-connections.ts';

/** A view that starts empty, keeps its state in memory, and reaches no sink. */
export class ScratchView {
  readonly view: View;
  readonly #ports: FlowPorts;

  constructor(definition: FlowDefinition, real: FlowPorts) {
    const { extensions, secrets, clock, deadlineMs, fixedTimeMs } = real;
    this.view = new View(
      { ...definition, flow: { ...definition.flow, paused: false, startFrom: undefined } },
      'draft',
    );
    this.#ports = {
      extensions,
      secrets,
      clock,
      deadlineMs,
      fixedTimeMs,
      connections: new ReadOnlyConnections(real, ACCEPT_ALL),
    };
  }

  /** Gives a batch for each input. */
  async feed(
    deliveries: readonly AddressedDelivery[],
    options?: RunOptions,
  ): Promise<[CompiledFlow, FlowBatch][]> {
    const batches: [CompiledFlow, FlowBatch][] = [];
    for (const [flow, own] of await this.view.shareOut(deliveries, this.#ports))
      batches.push([flow, await runFlow(flow, own, this.#ports, options)]);
    return batches;
  }

  /** Undefined if it has been given nothing. */
  async read<Result>(work: (session: Session) => Promise<Result>): Promise<Result | undefined> {
    return (await this.view.state()).read(this.#ports, work);
  }
}
