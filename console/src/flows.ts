import type { AnyFlow } from './api/types.ts';

/** The namespaces that a Flow reads: its source, or those of a view's inputs. */
export function namespacesRead(flow: AnyFlow): string[] {
  return flow.kind === 'view' ? Object.values(flow.inputs).map(({ source }) => source) : [flow.source];
}
