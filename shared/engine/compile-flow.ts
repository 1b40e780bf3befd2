import { type FlowDefinition, isMirror } from '../spec/flow.ts';
import { CompiledFlow } from './compiled-flow.ts';
import { Mirror } from './mirror/mirror.ts';
import { View } from './views/view.ts';

export function compileFlow(definition: FlowDefinition, revision: string, refusal?: string): CompiledFlow {
  const Kind = definition.flow.view ? View : isMirror(definition.flow) ? Mirror : CompiledFlow;
  return new Kind(definition, revision, refusal);
}
