import { type FlowDefinition, isMirror } from '../spec/flow.ts';
import type { FlowShare } from './compiled-flow.ts';
import { CompiledFlow } from './compiled-flow.ts';
import type { FlowPorts } from './flow-ports.ts';
import { Mirror } from './mirror/mirror.ts';
import type { AddressedDelivery } from './route/routing.ts';
import { View } from './views/view.ts';

export function compileFlow(definition: FlowDefinition, revision: string, refusal?: string): CompiledFlow {
  const Kind = definition.flow.view ? View : isMirror(definition.flow) ? Mirror : CompiledFlow;
  return new Kind(definition, revision, refusal);
}

/** The Flows that would run these records, for one who only looks. Nothing is pinned or learnt. */
export async function sharesToLookAt(
  flow: CompiledFlow,
  deliveries: readonly AddressedDelivery[],
  ports: FlowPorts,
): Promise<FlowShare[]> {
  return flow instanceof View
    ? flow.byInput(deliveries)
    : flow.shareOut(deliveries, { ...ports, isReadOnly: true });
}
